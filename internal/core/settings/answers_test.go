package settings_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/settings"
)

func TestSharingStaysWithinTheOwner(t *testing.T) {
	for entry, want := range map[string]bool{
		"shop":       true,
		"Acme/Shop":  true,
		"*":          true,
		"acme/*":     true,
		"":           false,
		"shops":      false,
		"rival/shop": false,
		"rival/*":    false,
	} {
		require.Equal(t, want, settings.Answers{ShareWith: []string{entry}}.SharesWith("acme", "shop"), entry)
	}
	require.False(t, settings.Defaults().Answers.SharesWith("acme", "shop"))
}
