package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/llm"
	"github.com/assaybot/assay/internal/config"
)

func TestMainProvider(t *testing.T) {
	for want, c := range map[string]config.LLM{
		"":       {},
		"openai": {BaseURL: "http://model", GeminiAPIKey: "key"},
		"gemini": {GeminiAPIKey: "key"},
	} {
		provider, err := mainProvider(c)
		require.NoError(t, err)
		assert.Equal(t, want, provider)
	}
	_, err := mainProvider(config.LLM{APIKey: "key"})
	assert.ErrorContains(t, err, "ASSAY_LLM_PROVIDER", "a key with no provider is sent nowhere")
}

func TestTheFallbackGetsTheMainKeyOnlyAtTheMainAddress(t *testing.T) {
	main := llm.Config{Provider: "openai", BaseURL: "http://main", APIKey: "main key"}
	for name, c := range map[string]struct {
		fallback     config.FallbackLLM
		address, key string
	}{
		"only a model":     {config.FallbackLLM{Model: "small"}, "http://main", "main key"},
		"the same address": {config.FallbackLLM{BaseURL: "http://main"}, "http://main", "main key"},
		"its own key":      {config.FallbackLLM{APIKey: "own key"}, "http://main", "own key"},
		"another address":  {config.FallbackLLM{BaseURL: "http://other"}, "http://other", ""},
		"another provider": {config.FallbackLLM{Provider: "gemini"}, "", ""},
	} {
		chosen := fallbackConfig(c.fallback, main)
		assert.Equal(t, c.address, chosen.BaseURL, name)
		assert.Equal(t, c.key, chosen.APIKey, name)
	}
}
