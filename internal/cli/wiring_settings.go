package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// newResolver reads from GitHub at the given priority, and keeps no copies.
func (w *wiring) newResolver(priority github.Priority) (*settings.Resolver, error) {
	resolver := &settings.Resolver{Defaults: settings.Defaults()}
	resolver.Defaults.Review.MaxComments = w.config.Review.MaxComments
	resolver.Defaults.Review.SkipMarkers = w.config.Review.SkipMarkers
	var err error
	if resolver.Locked, err = w.lockedSettings(); err != nil {
		return nil, err
	}
	client, err := w.github()
	if err != nil {
		return nil, err
	}
	resolver.Files = func(repository *pb.Repository) settings.ReadFunc {
		return client.Repo(github.RepoOf(repository), priority).File
	}
	return resolver, nil
}

// lockedSettings is the layer over all others. A mistake in it would unlock everything, so it is an error.
func (w *wiring) lockedSettings() (layer settings.Layer, err error) {
	if layer.Name = w.config.LockedSettingsFile; layer.Name == "" {
		return layer, nil
	}
	if layer.Content, err = os.ReadFile(layer.Name); err != nil {
		return layer, usagef("ASSAY_LOCKED_SETTINGS_FILE: %w", err)
	}
	if _, problems := settings.Resolve(settings.Defaults(), layer); len(problems) > 0 {
		return layer, usagef("ASSAY_LOCKED_SETTINGS_FILE: %s", problems[0])
	}
	return layer, nil
}

func (w *wiring) hasCredentials() bool {
	return w.config.GitHub.Token != "" || w.config.GitHub.AppID != 0
}

// commandSettings resolves the settings for a one-shot command, and prints their mistakes.
// It asks GitHub about a checkout only if there are credentials, so that one works with no network.
func (w *wiring) commandSettings(ctx context.Context, request settings.Request) (settings.Resolved, error) {
	resolver, err := w.newResolver(github.PriorityPerson)
	if err != nil {
		return settings.Resolved{}, err
	}
	files, repository := resolver.Files, request.Repository
	resolver.Files = func(repository *pb.Repository) settings.ReadFunc { return withoutWaiting(files(repository)) }
	if repository.GetId() == 0 && (!w.hasCredentials() || withoutOrigin.MatchString(records.FullName(repository))) {
		resolver.Files = nil
	}
	resolved, err := resolver.Resolve(ctx, request)
	for _, detail := range resolved.Details {
		fmt.Fprintln(os.Stderr, "assay:", secret.Mask(detail))
	}
	return resolved, err
}

// withoutWaiting takes a GitHub that is down for one that refuses, since a command cannot come back later.
func withoutWaiting(read settings.ReadFunc) settings.ReadFunc {
	return func(ctx context.Context, revision, path string, limit int64) ([]byte, error) {
		content, err := read(ctx, revision, path, limit)
		if err != nil && ctx.Err() == nil {
			return nil, fault.Permanent(err)
		}
		return content, err
	}
}

// withCheckoutPrivacy adds the privacy.never_send of a checkout's working tree, of its default branch and of a
// revision.
// Whoever runs the command means all of them, and an old branch must not lift one.
func withCheckoutPrivacy(
	ctx context.Context, resolved settings.Resolved, local *git.Local, revision string,
) (settings.Resolved, error) {
	onDisk := func(_ context.Context, _, path string, _ int64) ([]byte, error) {
		return os.ReadFile(filepath.Join(local.Root(), path))
	}
	layer, _, err := settings.Load(ctx, onDisk, "")
	if err != nil {
		return resolved, err
	}
	resolved = resolved.WithPrivacyOf(layer)

	// A checkout need not have a default branch.
	defaultBranch, err := local.DefaultBranch(ctx)
	if err != nil && !errors.Is(err, git.ErrUsage) {
		return resolved, err
	}
	for _, revision := range []string{revision, defaultBranch} {
		if revision == "" {
			continue
		}
		layer, _, err := settings.Load(ctx, local.Files().ReadFile, revision)
		if err != nil {
			return resolved, err
		}
		resolved = resolved.WithPrivacyOf(layer)
	}
	return resolved, nil
}

// serverResolver keeps its copies, and its holds, in the records.
func (p *process) serverResolver(priority github.Priority) (*settings.Resolver, error) {
	resolver, err := p.newResolver(priority)
	if err != nil {
		return nil, err
	}
	resolver.Store = p.records.SettingsFiles
	return resolver, nil
}
