package oneshot

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/testkit/apptest"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestAdmit(t *testing.T) {
	hub := githubtest.Start(t)
	secretID := hub.CreateRepo("acme/secret", githubtest.Files{"README.md": "secret\n"}).ID
	hub.CreateRepo("acme/shop", githubtest.Files{"README.md": "shop\n"})
	hub.CreateRepo("acme/old", githubtest.Files{"README.md": "old\n"}).Rename("acme/new")
	bindByID := fmt.Sprint("ASSAY_BIND_NONE=", secretID)

	for name, c := range map[string]struct {
		setting, repository string
		denied              bool
		reach               model.Reach
	}{
		"denied":                     {"ASSAY_ROLLOUT_DENY=acme/shop", "acme/shop", true, model.AnyModel},
		"denied under an old name":   {"ASSAY_ROLLOUT_DENY=acme/old", "acme/new", true, model.AnyModel},
		"outside the allow list":     {"ASSAY_ROLLOUT_ALLOW=others", "acme/shop", false, model.AnyModel},
		"bound under an old name":    {"ASSAY_BIND_NONE=acme/old", "acme/new", false, model.NoModel},
		"bound by id":                {bindByID, "acme/secret", false, model.NoModel},
		"another is bound by id":     {bindByID, "acme/shop", false, model.AnyModel},
		"GitHub does not give an id": {bindByID, "acme/unknown", false, model.NoModel},
		"a checkout with no origin":  {bindByID, "local/work-00ff", false, model.AnyModel},
	} {
		t.Run(name, func(t *testing.T) {
			a := apptest.New(t, "ASSAY_GITHUB_API_URL="+hub.URL, "GITHUB_TOKEN="+hub.Token, c.setting)
			err := New(a.Command()).admit(t.Context(), repositoryNamed(c.repository))
			if c.denied {
				assert.True(t, app.IsUsage(err))
				assert.ErrorContains(t, err, "is in ASSAY_ROLLOUT_DENY")
				return
			}
			require.NoError(t, err)
			bindings, err := a.Bindings()
			require.NoError(t, err)
			assert.Equal(t, c.reach, bindings.Of(repositoryNamed(c.repository)))
		})
	}
}

func TestABoundCheckoutTakesNoFreerName(t *testing.T) {
	r := New(apptest.New(t, "ASSAY_BIND_NONE=acme/secret*").Command())
	assert.ErrorContains(t, r.admitAlias(t.Context(), "acme/secret", "acme/shop"), "bound more strictly")
	assert.NoError(t, r.admitAlias(t.Context(), "acme/secret", "acme/secret-copy"))
	assert.NoError(t, r.admitAlias(t.Context(), "acme/shop", "acme/secret"))
}
