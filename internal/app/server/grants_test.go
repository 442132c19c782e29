package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/pb"
)

func TestAGrantGoesByIDBeforeName(t *testing.T) {
	granted, err := parseGrants("{Acme/Shop: {TOKEN: by name}, 7: {TOKEN: by id}}")
	require.NoError(t, err)
	assert.Equal(t, "by name", granted.of(&pb.Repository{Id: 1, Owner: "acme", Name: "SHOP"})["TOKEN"])
	assert.Equal(t, "by id", granted.of(&pb.Repository{Id: 7, Owner: "acme", Name: "shop"})["TOKEN"])
	assert.Empty(t, granted.of(&pb.Repository{Id: 2, Owner: "acme", Name: "other"}))
}

func TestAMistakeInTheGrantsQuotesNoSecret(t *testing.T) {
	for _, text := range []config.Secret{"hunter2", "{hunter2: {TOKEN: a}}", "{acme/shop: hunter2}"} {
		_, err := parseGrants(text)
		require.True(t, app.IsUsage(err))
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
