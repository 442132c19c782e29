package cli

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/telemetry"
	"github.com/assaybot/assay/internal/terminal"
)

// wiring builds adapters from the settings, each when it is first needed, so
// that a command asks only for the settings that it uses.
type wiring struct {
	config *config.Config
	log    *zap.Logger
	// budgets is nil for the one-shot commands, which share no limits.
	budgets github.BudgetStore
	// So are ledger and metrics.
	ledger  spend.Ledger
	metrics *telemetry.Metrics
	closers []func()
	// installation is set once a one-shot command has opened the server's records.
	installation *state

	bindings func() (*rollout.Bindings, error)
	// commandGate is the gate of the one-shot commands.
	commandGate func() (*rollout.Gate, error)
	github      func() (*github.Client, error)
	gitCache    func() (*git.Cache, error)
	// knowledge is shared, so that a process loads one embedding model.
	knowledge func() (*knowledge, error)
}

func wire(command *cobra.Command) (*wiring, error) {
	loaded, err := config.Load(command.Flags())
	if err != nil {
		return nil, usage(err)
	}
	asJSON := loaded.Log.Format == "json" || loaded.Log.Format == "" && !terminal.IsTerminal(os.Stderr)
	log, err := telemetry.NewLogger(os.Stderr, loaded.Log.Level, asJSON)
	if err != nil {
		return nil, usage(err)
	}
	warnOfUnknownVariables(asJSON)
	w := &wiring{config: loaded, log: log}
	w.bindings = sync.OnceValues(w.newBindings)
	w.commandGate = sync.OnceValues(w.newCommandGate)
	w.github = sync.OnceValues(w.newGitHub)
	w.knowledge = sync.OnceValues(w.newKnowledge)
	w.gitCache = sync.OnceValues(func() (*git.Cache, error) {
		if err := w.claimDataDir(); err != nil {
			return nil, err
		}
		cache, err := git.NewCache(filepath.Join(loaded.DataDir, "git"), int64(loaded.GitCacheMB)<<20)
		if err != nil {
			return nil, usagef("ASSAY_DATA_DIR: %w", err)
		}
		return cache, nil
	})
	return w, nil
}

func (w *wiring) onClose(closer func()) { w.closers = append(w.closers, closer) }

func (w *wiring) close() {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
}

func (w *wiring) scaled(d time.Duration) time.Duration {
	return time.Duration(float64(d) * w.config.TimeScale)
}

func (w *wiring) newGitHub() (*github.Client, error) {
	c := w.config.GitHub
	if (c.AppID == 0) != (c.AppKey == "") {
		return nil, usagef("an App needs both ASSAY_GITHUB_APP_ID and ASSAY_GITHUB_APP_KEY_FILE")
	}
	var onQuota func(installation, remaining, limit int64)
	if w.metrics != nil {
		onQuota = w.metrics.QuotaSeen
	}
	client, err := github.New(github.Config{
		OnQuota: onQuota,
		APIURL:  c.APIURL, Token: string(c.Token), AppID: int64(c.AppID), AppKey: []byte(c.AppKey),
		Timeout: c.Timeout, Budgets: w.budgets,
		Limits: github.Limits{
			WriteInterval:      c.WriteInterval,
			CreationsPerMinute: c.CreationsPerMinute,
			CreationsPerHour:   c.CreationsPerHour,
			TimeScale:          w.config.TimeScale,
		},
	})
	if err != nil {
		return nil, usage(err)
	}
	return client, nil
}

func (w *wiring) reviewBudget() review.Budget {
	return review.Budget{BatchTokens: w.config.Review.BatchTokens, TotalTokens: w.config.Review.TotalTokens}
}
