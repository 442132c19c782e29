package server

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/testkit/apptest"
)

func TestEachMissingSettingIsNamedOnce(t *testing.T) {
	variables := []string{"ASSAY_NATS_URL", "GITHUB_WEBHOOK_SECRET", "GITHUB_TOKEN", "ASSAY_QDRANT_URL"}
	for name, c := range map[string]struct {
		roles    []string
		mayEmbed bool
		missing  []string
	}{
		"up":       {RoleNames(), true, []string{"GITHUB_WEBHOOK_SECRET", "GITHUB_TOKEN"}},
		"all":      {RoleNames(), false, variables},
		"ingress":  {[]string{"ingress"}, false, []string{"ASSAY_NATS_URL", "GITHUB_WEBHOOK_SECRET"}},
		"reviewer": {[]string{"reviewer"}, false, []string{"ASSAY_NATS_URL", "GITHUB_TOKEN"}},
		"indexer":  {[]string{"indexer"}, false, []string{"ASSAY_NATS_URL", "GITHUB_TOKEN", "ASSAY_QDRANT_URL"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := plan{App: apptest.New(t).App, roles: c.roles, mayEmbed: c.mayEmbed}.checkSettings()
			require.True(t, app.IsUsage(err))
			var named []string
			for line := range strings.Lines(err.Error()) {
				named = append(named, strings.Fields(line)[0])
			}
			assert.ElementsMatch(t, c.missing, named)
		})
	}
}
