package app_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/testkit/apptest"
)

func TestEachAdapterIsBuiltOnce(t *testing.T) {
	// None of these addresses is ever asked.
	const nowhere = "http://127.0.0.1:1"
	a := apptest.New(t,
		"ASSAY_LLM_BASE_URL="+nowhere, "ASSAY_LLM_MODEL=main", "ASSAY_LLM_FALLBACK_MODEL=second",
		"ASSAY_EMBEDDER=openai", "ASSAY_EMBEDDING_BASE_URL="+nowhere, "ASSAY_EMBEDDING_MODEL=vectors",
		"ASSAY_WEB_SEARCH_PROVIDER=searxng", "ASSAY_WEB_SEARCH_URL="+nowhere,
	)
	c := a.Command()
	adapters := map[string]func() (any, error){
		"GitHub":       func() (any, error) { return c.GitHub() },
		"bindings":     func() (any, error) { return c.Bindings() },
		"embedder":     func() (any, error) { return c.Embedder() },
		"index":        func() (any, error) { return c.Knowledge() },
		"sandbox":      func() (any, error) { return c.SandboxBackend() },
		"web search":   func() (any, error) { return c.WebSearch() },
		"web pages":    func() (any, error) { return c.WebPages() },
		"git cache":    func() (any, error) { return c.GitCache() },
		"installation": func() (any, error) { return c.EnsureInstallation(t.Context()) },
		"model": func() (any, error) {
			clients, err := c.ModelClients()
			if err != nil {
				return nil, err
			}
			return clients.Main.Model.(model.ByTask).Rest, nil
		},
	}
	for name, get := range adapters {
		first, err := get()
		require.NoError(t, err, name)
		second, err := get()
		require.NoError(t, err, name)
		assert.Same(t, first, second, name)
	}

	knowledge, err := c.Knowledge()
	require.NoError(t, err)
	alone, err := c.Embedder()
	require.NoError(t, err)
	assert.Same(t, alone, knowledge.Embedder)
}
