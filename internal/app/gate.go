package app

import (
	"context"
	"strings"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
)

// Bindings returns the limits on where repositories' content goes. The gate, the models and the embedder share them.
func (a *App) Bindings() (*rollout.Bindings, error) { return a.bindings() }

func (a *App) newBindings() (*rollout.Bindings, error) {
	bindings := &rollout.Bindings{}
	if err := bindings.Bind(model.LocalModel, a.Config.Bind.Local...); err != nil {
		return nil, Usagef("ASSAY_BIND_LOCAL: %w", err)
	}
	if err := bindings.Bind(model.NoModel, a.Config.Bind.None...); err != nil {
		return nil, Usagef("ASSAY_BIND_NONE: %w", err)
	}
	return bindings, nil
}

// HasBindings reports whether the settings bind any repository.
func (a *App) HasBindings() bool { return len(a.Config.Bind.Local)+len(a.Config.Bind.None) > 0 }

// NewGate builds a gate with the deny list and the bindings. It asks GitHub nothing until its Find is set.
func (a *App) NewGate(allow []string, fallback pb.Mode, store rollout.Store) (*rollout.Gate, error) {
	policy, err := rollout.NewPolicy(allow, a.Config.Rollout.Deny, fallback)
	if err != nil {
		return nil, Usagef("ASSAY_ROLLOUT_ALLOW or ASSAY_ROLLOUT_DENY: %w", err)
	}
	bindings, err := a.Bindings()
	if err != nil {
		return nil, err
	}
	return &rollout.Gate{Policy: policy, Bindings: bindings, Store: store}, nil
}

// FindRepositoryID follows a name on GitHub, even a former one. It returns zero for one that GitHub does not show.
func FindRepositoryID(ctx context.Context, client *github.Client, fullName string) (int64, error) {
	owner, name, _ := strings.Cut(fullName, "/")
	info, err := client.Repo(github.Repo{Owner: owner, Name: name}, github.PriorityVerdict).Info(ctx)
	if fault.IsPermanent(err) {
		return 0, nil
	}
	return info.ID, err
}
