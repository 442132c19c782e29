package cli

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/services/dispatcher"
	"github.com/assaybot/assay/services/ingress"
	"github.com/assaybot/assay/services/reporter"
	"github.com/assaybot/assay/services/reviewer"
	"github.com/assaybot/assay/services/sandbox"
)

type role struct {
	name  string
	needs []*need
	add   func(*process, context.Context) error
}

// need is a group of settings that is checked once, however many roles share it.
type need struct {
	check func(*process, context.Context) error
}

var (
	webhookSecret = &need{func(p *process, _ context.Context) error {
		if p.config.GitHub.WebhookSecret == "" {
			return errors.New("GITHUB_WEBHOOK_SECRET is not set; without it anyone could send events")
		}
		return nil
	}}
	credentials = &need{func(p *process, _ context.Context) error {
		if c := p.config.GitHub; c.Token == "" && c.AppID == 0 && c.AppKey == "" {
			return errors.New("GITHUB_TOKEN is not set, nor are ASSAY_GITHUB_APP_ID and ASSAY_GITHUB_APP_KEY_FILE")
		}
		_, err := p.newGitHub()
		return err
	}}
	modelSettings = &need{func(p *process, ctx context.Context) error {
		_, err := p.models(ctx)
		return err
	}}
	sandboxSettings = &need{func(p *process, _ context.Context) error {
		_, optionsErr := p.verifyOptions()
		_, grantsErr := p.grants()
		return errors.Join(optionsErr, grantsErr)
	}}
	dispatchSettings = &need{func(p *process, _ context.Context) error {
		_, lockedErr := p.lockedSettings()
		_, hookErr := p.hook()
		return errors.Join(lockedErr, hookErr)
	}}
)

func roles() []role {
	return []role{
		{"ingress", []*need{webhookSecret}, (*process).addIngress},
		{"dispatcher", []*need{credentials, dispatchSettings}, (*process).addDispatcher},
		{"indexer", []*need{credentials, dispatchSettings, sharedIndex, embedderSettings}, (*process).addIndexer},
		{"reviewer", []*need{credentials, modelSettings, embedderSettings}, (*process).addReviewer},
		{
			"responder", []*need{credentials, modelSettings, sharedIndex, embedderSettings, webSearchSettings},
			(*process).addResponder,
		},
		{"sandbox", []*need{credentials, sandboxSettings}, (*process).addSandbox},
		{"reporter", []*need{credentials}, (*process).addReporter},
		{
			"portal",
			[]*need{credentials, modelSettings, sharedIndex, embedderSettings, dispatchSettings, portalSettings},
			(*process).addPortal,
		},
	}
}

func roleNames() (names []string) {
	for _, role := range roles() {
		names = append(names, role.name)
	}
	return names
}

func (p *process) addIngress(context.Context) error {
	c := p.config.GitHub
	webhook, err := ingress.New(
		[]string{string(c.WebhookSecret), string(c.WebhookSecretPrevious)}, p.queue, p.log, p.metrics,
	)
	if err != nil {
		return usage(err)
	}
	p.routes.Handle("POST /webhook", webhook)
	// With the portal beside it, another method would otherwise look like a missing page.
	p.routes.HandleFunc("/webhook", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
	})
	return nil
}

func (p *process) addDispatcher(ctx context.Context) error {
	client, err := p.github()
	if err != nil {
		return err
	}
	resolver, err := p.serverResolver(github.PriorityVerdict)
	if err != nil {
		return err
	}
	role := &dispatcher.Dispatcher{
		Deliveries:    p.records.Deliveries,
		Findings:      p.records.Findings,
		Leases:        p.records.Leases,
		Posts:         p.records.Posts,
		Pulls:         p.records.Pulls,
		Replies:       p.records.Replies,
		Repositories:  p.records.Repositories,
		Results:       p.records.Results,
		Rules:         p.records.Rules,
		Runs:          p.records.Runs,
		SettingsFiles: p.records.SettingsFiles,
		Gate:          p.gate,
		Settings:      resolver,
		RunForks:      p.config.Sandbox.Forks == "run",
		Debounce:      p.scaled(p.config.Review.Debounce),
		Queue:         p.queue, GitHub: client, Log: p.log,
		SweepEvery: p.scaled(30 * time.Second), VerdictDeadline: p.config.Check.Deadline,
		Mention: p.config.Answer.Mention, LaneWidth: p.config.LaneWidth,
	}
	if role.Hook, err = p.hook(); err != nil {
		return err
	}
	// Deliveries that fail from now on are asked for again, however soon this process ends.
	if _, err := p.records.Deliveries.Advance(ctx, time.Time{}); err != nil {
		return err
	}
	p.metrics.WatchQueue(p.queue.State)
	p.chores = append(
		p.chores, func(ctx context.Context) { role.CatchUp(ctx, max(p.scaled(5*time.Minute), time.Second)) },
	)
	p.workers = append(p.workers, role.Workers()...)
	p.chores = append(
		p.chores, func(ctx context.Context) { role.SweepRepositories(ctx, max(p.scaled(time.Hour), time.Second)) },
	)
	return nil
}

func (p *process) addReviewer(ctx context.Context) error {
	role := &reviewer.Reviewer{
		Assistants: p.records.Assistants,
		Findings:   p.records.Findings,
		Replies:    p.records.Replies,
		Results:    p.records.Results,
		Rules:      p.records.Rules,
		Queue:      p.queue,
		Guard:      rollout.NewGuard(p.gate, p.records.Pulls, p.config.TimeScale),
		Metrics:    p.metrics, Log: p.log,
		Budget: p.reviewBudget(), Context: p.reviewerContext(),
		Slots:         p.config.Review.Slots,
		Deadline:      p.config.Review.Deadline,
		ProofDeadline: p.config.Review.ProofDeadline,
		Suspects:      p.suspects,
	}
	var err error
	if role.Source, err = p.remoteSource(); err != nil {
		return err
	}
	if role.Models, err = p.models(ctx); err != nil {
		return err
	}
	if m, _ := role.Models.For(nil, 0); m == nil {
		p.log.Warn(
			"no model is set, so only the rule-based checks will review; set GEMINI_API_KEY, or ASSAY_LLM_BASE_URL and ASSAY_LLM_MODEL",
		)
	}
	p.workers = append(p.workers, role.Workers()...)
	return nil
}

func (p *process) addSandbox(context.Context) error {
	source, err := p.remoteSource()
	if err != nil {
		return err
	}
	backend, err := p.sandboxBackend()
	if err != nil {
		return err
	}
	options, err := p.verifyOptions()
	if err != nil {
		return err
	}
	profile, err := json.Marshal([]any{version(), options.Limits, options.Images, options.InstallEnv})
	if err != nil {
		return err
	}
	grants, err := p.grants()
	if err != nil {
		return err
	}
	role := &sandbox.Sandbox{
		Pulls: p.records.Pulls, Results: p.records.Results,
		Credentials: grants.of, Metrics: p.metrics, ProofPause: p.scaled(10 * time.Second),
		Queue:  p.queue,
		Guard:  rollout.NewGuard(p.gate, p.records.Pulls, p.config.TimeScale),
		Source: source, Verifier: verify.New(backend, options), Profile: string(profile),
		// Room for several projects, each run again and on the merge base.
		Slots: p.config.Sandbox.Slots, TimeLimit: 8 * (options.Limits.Timeout + options.Limits.InstallTimeout),
	}
	p.workers = append(p.workers, role.Workers()...)
	p.chores = append(p.chores, func(ctx context.Context) { p.reap(ctx, backend) })
	return nil
}

// reap removes what killed workers left behind.
func (p *process) reap(ctx context.Context, backend sandboxBackend) {
	failing := false
	for ticker := time.Tick(max(p.scaled(time.Minute), time.Second)); ; {
		err := backend.Reap(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("the sandbox is not available, so tests cannot run", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ticker:
		case <-ctx.Done():
			return
		}
	}
}

func (p *process) addReporter(context.Context) error {
	client, err := p.github()
	if err != nil {
		return err
	}
	role := &reporter.Reporter{
		Findings: p.records.Findings,
		Leases:   p.records.Leases,
		Posts:    p.records.Posts,
		Pulls:    p.records.Pulls,
		Replies:  p.records.Replies,
		Queue:    p.queue, Gate: p.gate, GitHub: client, Log: p.log,
		NeutralErrors: p.config.Check.NeutralErrors, PortalURL: p.publicURL(),
	}
	p.workers = append(p.workers, role.Workers()...)
	return nil
}
