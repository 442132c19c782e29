package oneshot

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/apptest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestAskDrawsOnWhatTheScopeAdmits(t *testing.T) {
	hosted := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Status: http.StatusBadRequest} // Only the prompt matters.
	})
	a := apptest.New(t, "ASSAY_LLM_BASE_URL="+hosted.URL, "ASSAY_LLM_MODEL=main", "ASSAY_BIND_NONE=acme/bound")
	r := New(a.Command())
	for _, name := range []string{"acme/library", "acme/bound", "acme/unlisted", "rival/library"} {
		indexFiles(t, r, name, map[string]string{"README.md": "# Timeout\n\nThe timeout is set in " + name + ".\n"})
	}
	t.Chdir(indexFiles(t, r, "acme/shop", map[string]string{
		"README.md":         "# Timeout\n\nThe timeout is set in acme/shop.\n",
		".github/assay.yml": "answers:\n  draw_on: [library, bound, missing, shop, rival/library]\n",
	}))

	_, err := r.Ask(t.Context(), "acme/shop", "Where is the timeout set?", silent{})
	require.Error(t, err)
	require.NotEmpty(t, hosted.Calls())
	prompt := hosted.Calls()[0].Prompt()
	assert.Equal(t, 1, strings.Count(prompt, "is set in acme/shop"))
	assert.Contains(t, prompt, "is set in acme/library")
	for _, name := range []string{"acme/bound", "acme/unlisted", "rival/library"} {
		assert.NotContains(t, prompt, "is set in "+name)
	}
}
