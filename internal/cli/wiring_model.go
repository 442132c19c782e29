package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/llm"
	"github.com/assaybot/assay/internal/pb"
)

// models is how every role and command gets its model.
func (w *wiring) models(ctx context.Context) (model.Chooser, error) {
	m, name, err := w.newModel(ctx)
	return model.ChooserFunc(func(*pb.Repository, int32) (model.Model, string) { return m, name }), err
}

// newModel returns nil when no model is set.
func (w *wiring) newModel(ctx context.Context) (_ model.Model, name string, err error) {
	c := w.config.LLM
	key := c.APIKey
	switch {
	case c.Provider != "":
	case c.BaseURL != "":
		c.Provider = "openai"
	case c.GeminiAPIKey != "":
		c.Provider = "gemini"
	case c.Model != "" || key != "":
		return nil, "", usagef("ASSAY_LLM_PROVIDER: set it to gemini or openai")
	default:
		return nil, "", nil
	}
	if c.Provider == "gemini" {
		key = cmp.Or(key, c.GeminiAPIKey)
	}
	client, err := llm.New(ctx, llm.Config{
		Provider: c.Provider, BaseURL: c.BaseURL, Model: c.Model, APIKey: string(key),
		Timeout: c.Timeout, MaxOutputTokens: c.MaxOutputTokens, RetryDelay: w.scaled(time.Second),
	})
	if err != nil {
		return nil, "", usage(err)
	}
	w.onClose(func() { _ = client.Close() })
	return client, fmt.Sprintf("%s %s %s", c.Provider, c.BaseURL, c.Model), nil
}
