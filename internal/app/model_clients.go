package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/llm"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/assistant"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/telemetry"
)

// modelTasks are the values of model.Request.Task, so that a misspelt one in the settings is refused.
var modelTasks = slices.Concat(
	review.Specialists, []string{"refute", review.Recheck, review.Walkthrough, prove.Task, assistant.Task, "answer"},
)

// ModelClients are the models that the settings name. They obey no binding and no budget, so repository text must
// reach them through SharedModels or Command.Models. Either may be zero.
type ModelClients struct{ Main, Local model.Named }

// ModelClients returns the clients. It asks no model anything.
func (a *App) ModelClients() (ModelClients, error) { return a.modelClients() }

func (a *App) newModelClients() (ModelClients, error) {
	main, mainErr := a.newMainModel()
	local, localErr := a.newLocalModel()
	if err := errors.Join(mainErr, localErr); err != nil {
		return ModelClients{}, Usage(err)
	}
	return ModelClients{Main: main, Local: local}, nil
}

// mainProvider returns the provider that the settings name or imply, or "" if they ask for no model.
func mainProvider(c config.LLM) (string, error) {
	switch {
	case c.Provider != "":
		return c.Provider, nil
	case c.BaseURL != "":
		return "openai", nil
	case c.GeminiAPIKey != "":
		return "gemini", nil
	case c.Model != "" || c.APIKey != "" || len(c.TaskModels) > 0 || c.Fallback != config.FallbackLLM{}:
		return "", errors.New("ASSAY_LLM_PROVIDER: set it to gemini or openai")
	}
	return "", nil
}

// newMainModel builds the main model, with those of single tasks. Its name is part of the keys of cached replies.
func (a *App) newMainModel() (model.Named, error) {
	c := a.Config.LLM
	provider, err := mainProvider(c)
	if err != nil {
		return model.Named{}, err
	}
	if provider == "" {
		return model.Named{}, nil
	}
	if provider == "openai" && c.Model == "" {
		a.Log.Warn("ASSAY_LLM_MODEL is unset, so no model is asked")
		return model.Named{}, nil
	}
	main := llm.Config{Provider: provider, BaseURL: c.BaseURL, Model: c.Model, APIKey: string(c.APIKey)}
	fallback, err := a.newFallbackModel(main)
	if err != nil {
		return model.Named{}, err
	}
	rest, err := a.newModel(main, fallback)
	if err != nil {
		return model.Named{}, err
	}
	routed := model.ByTask{Tasks: map[string]model.Model{}, Rest: rest}
	name := fmt.Sprintf("%s %s %s", main.Provider, main.BaseURL, main.Model)
	for _, task := range slices.Sorted(maps.Keys(c.TaskModels)) {
		chosen := main
		chosen.Model = strings.TrimSpace(c.TaskModels[task])
		if !slices.Contains(modelTasks, task) || chosen.Model == "" || strings.Contains(chosen.Model, ",") {
			return model.Named{}, fmt.Errorf("ASSAY_LLM_TASK_MODELS: want TASK=MODEL, not %q; the tasks are %s",
				task+"="+chosen.Model, strings.Join(modelTasks, ", "))
		}
		routed.Tasks[task], err = a.newModel(chosen, fallback)
		if err != nil {
			return model.Named{}, err
		}
		name += " " + task + "=" + chosen.Model
	}
	return model.Named{Model: routed, Name: name}, nil
}

// newFallbackModel returns nil if none is set.
func (a *App) newFallbackModel(main llm.Config) (model.Model, error) {
	if a.Config.LLM.Fallback == (config.FallbackLLM{}) {
		return nil, nil
	}
	return a.newModel(fallbackConfig(a.Config.LLM.Fallback, main), nil)
}

// fallbackConfig fills in what is unset from the main model. The main key goes to no other address.
func fallbackConfig(c config.FallbackLLM, main llm.Config) llm.Config {
	chosen := llm.Config{
		Provider: cmp.Or(c.Provider, "openai"),
		BaseURL:  c.BaseURL,
		Model:    c.Model,
		APIKey:   string(c.APIKey),
		Settings: "ASSAY_LLM_FALLBACK_",
	}
	if c.Provider == "" && c.BaseURL == "" {
		chosen.Provider, chosen.BaseURL = main.Provider, main.BaseURL
	}
	if chosen.Provider == main.Provider && chosen.BaseURL == main.BaseURL {
		chosen.APIKey = cmp.Or(chosen.APIKey, main.APIKey)
	}
	return chosen
}

func (a *App) newLocalModel() (model.Named, error) {
	c := a.Config.LLM.Local
	if c == (config.LocalLLM{}) && len(a.Config.Bind.Local) == 0 {
		return model.Named{}, nil
	}
	// Without an address the client would turn to OpenAI's own.
	if c.BaseURL == "" {
		return model.Named{}, errors.New("ASSAY_LLM_LOCAL_BASE_URL is not set; " +
			"the local model, which ASSAY_BIND_LOCAL binds to, has no default address")
	}
	chosen := llm.Config{
		Provider: "openai", BaseURL: c.BaseURL, Model: c.Model, APIKey: string(c.APIKey), Settings: "ASSAY_LLM_LOCAL_",
	}
	local, err := a.newModel(chosen, nil)
	if err != nil {
		return model.Named{}, err
	}
	return model.Named{Model: local, Name: fmt.Sprintf("openai %s %s", c.BaseURL, c.Model)}, nil
}

// newModel builds one client. The fallback may be nil.
func (a *App) newModel(chosen llm.Config, fallback model.Model) (model.Model, error) {
	c := a.Config.LLM
	if chosen.Provider == "gemini" {
		chosen.APIKey = cmp.Or(chosen.APIKey, string(c.GeminiAPIKey))
	}
	chosen.Timeout = c.Timeout
	chosen.MaxOutputTokens = c.MaxOutputTokens
	chosen.RetryDelay = a.Scaled(time.Second)
	// The client lives until Close, and each call brings its own context.
	client, err := llm.New(context.Background(), chosen)
	if err != nil {
		return nil, err
	}
	a.OnClose(func() { _ = client.Close() })
	counted := countedModel{model: client, metrics: a.Metrics}
	if fallback == nil {
		return counted, nil
	}
	warn := func(err error) {
		const message = "a model is down or gone, so the fallback is asked"
		a.Log.Warn(message, zap.String("model", chosen.Model), zap.Error(err))
	}
	return &model.Fallback{First: counted, Second: fallback, Rest: a.Scaled(time.Minute), OnFailure: warn}, nil
}

// countedModel traces each call, and adds its tokens to the metrics.
type countedModel struct {
	model   model.Model
	metrics *telemetry.Metrics
}

func (c countedModel) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	ctx, end := telemetry.StartSpan(ctx, "model "+request.Task)
	reply, err := c.model.Generate(ctx, request)
	end(err)
	if used := reply.Usage; used.GetCalls() > 0 {
		c.metrics.TokensUsed(
			request.Task, used.GetModel(), used.GetInputTokens(), used.GetCachedTokens(), used.GetOutputTokens(),
		)
	}
	return reply, err
}
