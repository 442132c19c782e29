package cli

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
	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
)

// modelTasks are the values of model.Request.Task, so that a misspelt one in the settings is refused.
var modelTasks = slices.Concat(
	review.Specialists, []string{"refute", review.Recheck, review.Walkthrough, prove.Task, assistant.Task, "answer"},
)

// models is how every role and command gets its model.
func (w *wiring) models(ctx context.Context) (model.Chooser, error) {
	bindings, bindErr := w.bindings()
	main, mainErr := w.mainModel(ctx)
	local, localErr := w.localModel(ctx)
	if err := errors.Join(bindErr, mainErr, localErr); err != nil {
		return nil, usage(err)
	}
	c := w.config.Budget
	budgets := &spend.Budgets{
		Models: model.Routes{Main: model.Described(main), Local: model.Described(local), Reach: bindings.Of},
		Ledger: w.ledger,
		Limits: spend.Limits{
			Thread: int64(c.Pull), RepositoryDay: int64(c.RepositoryDay),
			OrganisationDay: int64(c.OrganisationDay), OrganisationMonth: int64(c.OrganisationMonth),
		},
		ReplyTokens: int64(w.config.LLM.MaxOutputTokens), OnTrouble: w.logBudget,
	}
	if w.ledger == nil {
		budgets.Ledger, budgets.Limits = &spend.Memory{}, spend.Limits{Run: int64(c.Pull)}
	}
	return budgets, nil
}

func (w *wiring) logBudget(repository *pb.Repository, number int32, err error) {
	message := "cannot settle a call, so its estimate counts against the token budget"
	if errors.As(err, new(*spend.ReachedError)) {
		message = "a token budget is reached, so the model was not asked"
	}
	w.log.Warn(
		message, zap.String("repository", repository.GetOwner()+"/"+repository.GetName()), zap.Int32("number", number),
		zap.Error(err),
	)
}

func (w *wiring) mainModel(ctx context.Context) (model.Named, error) {
	c := w.config.LLM
	main := llm.Config{Provider: c.Provider, BaseURL: c.BaseURL, Model: c.Model, APIKey: string(c.APIKey)}
	switch {
	case c.Provider != "":
	case c.BaseURL != "":
		main.Provider = "openai"
	case c.GeminiAPIKey != "":
		main.Provider = "gemini"
	case c.Model != "" || c.APIKey != "" || len(c.TaskModels) > 0 || c.Fallback != config.FallbackLLM{}:
		return model.Named{}, errors.New("ASSAY_LLM_PROVIDER: set it to gemini or openai")
	default:
		return model.Named{}, nil
	}
	if main.Provider == "openai" && main.Model == "" {
		w.log.Warn("ASSAY_LLM_MODEL is unset, so no model is asked")
		return model.Named{}, nil
	}
	fallback, err := w.fallbackModel(ctx, main)
	if err != nil {
		return model.Named{}, err
	}
	name := fmt.Sprintf("%s %s %s", main.Provider, main.BaseURL, main.Model)
	routed := model.ByTask{Tasks: map[string]model.Model{}}
	if routed.Rest, err = w.newModel(ctx, main, fallback); err != nil {
		return model.Named{}, err
	}
	for _, task := range slices.Sorted(maps.Keys(c.TaskModels)) {
		if main.Model = strings.TrimSpace(
			c.TaskModels[task],
		); !slices.Contains(modelTasks, task) || main.Model == "" ||
			strings.Contains(main.Model, ",") {
			return model.Named{}, fmt.Errorf("ASSAY_LLM_TASK_MODELS: want TASK=MODEL, not %q; the tasks are %s",
				task+"="+main.Model, strings.Join(modelTasks, ", "))
		}
		if routed.Tasks[task], err = w.newModel(ctx, main, fallback); err != nil {
			return model.Named{}, err
		}
		name += " " + task + "=" + main.Model
	}
	return model.Named{Model: routed, Name: name}, nil
}

// fallbackModel lends the main key to no other address.
func (w *wiring) fallbackModel(ctx context.Context, main llm.Config) (model.Model, error) {
	c := w.config.LLM.Fallback
	if c == (config.FallbackLLM{}) {
		return nil, nil
	}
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
	return w.newModel(ctx, chosen, nil)
}

func (w *wiring) localModel(ctx context.Context) (model.Named, error) {
	c := w.config.LLM.Local
	if c == (config.LocalLLM{}) && len(w.config.Bind.Local) == 0 {
		return model.Named{}, nil
	}
	// Without an address the client would turn to OpenAI's own.
	if c.BaseURL == "" {
		return model.Named{}, errors.New(
			"ASSAY_LLM_LOCAL_BASE_URL is not set; the local model, which ASSAY_BIND_LOCAL binds to, has no default address",
		)
	}
	local, err := w.newModel(ctx, llm.Config{
		Provider: "openai", BaseURL: c.BaseURL, Model: c.Model, APIKey: string(c.APIKey), Settings: "ASSAY_LLM_LOCAL_",
	}, nil)
	return model.Named{Model: local, Name: fmt.Sprintf("openai %s %s", c.BaseURL, c.Model)}, err
}

// newModel takes a nil fallback for none.
func (w *wiring) newModel(ctx context.Context, chosen llm.Config, fallback model.Model) (model.Model, error) {
	c := w.config.LLM
	if chosen.Provider == "gemini" {
		chosen.APIKey = cmp.Or(chosen.APIKey, string(c.GeminiAPIKey))
	}
	chosen.Timeout, chosen.MaxOutputTokens, chosen.RetryDelay = c.Timeout, c.MaxOutputTokens, w.scaled(time.Second)
	client, err := llm.New(ctx, chosen)
	if err != nil {
		return nil, err
	}
	w.onClose(func() { _ = client.Close() })
	var m model.Model = client
	if w.metrics != nil {
		m = countedModel{client, w.metrics}
	}
	if fallback == nil {
		return m, nil
	}
	return &model.Fallback{First: m, Second: fallback, Rest: w.scaled(time.Minute), OnFailure: func(err error) {
		w.log.Warn(
			"a model is down or gone, so the fallback is asked", zap.String("model", chosen.Model), zap.Error(err),
		)
	}}, nil
}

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
