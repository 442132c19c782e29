package oneshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// resolveSettings resolves a repository's settings, and tells the user of their mistakes.
// It asks GitHub about a checkout only if there are credentials, so that one works with no network.
func (r *Runner) resolveSettings(ctx context.Context, request settings.Request) (settings.Resolved, error) {
	client, err := r.GitHub()
	if err != nil {
		return settings.Resolved{}, err
	}
	resolver, err := r.NewResolver(client, github.PriorityPerson)
	if err != nil {
		return settings.Resolved{}, err
	}
	files := resolver.Files
	resolver.Files = func(repository *pb.Repository) settings.ReadFunc { return withoutWaiting(files(repository)) }
	if request.Repository.GetId() == 0 && (!r.HasCredentials() || hasNoOrigin(request.Repository)) {
		resolver.Files = nil
	}
	resolved, err := resolver.Resolve(ctx, request)
	for _, detail := range resolved.Details {
		r.Notef("%s", secret.Mask(detail))
	}
	return resolved, err
}

// withoutWaiting makes every failure to read final, since a command cannot come back later.
func withoutWaiting(read settings.ReadFunc) settings.ReadFunc {
	return func(ctx context.Context, revision, path string, limit int64) ([]byte, error) {
		content, err := read(ctx, revision, path, limit)
		if err == nil {
			return content, nil
		}
		if ctx.Err() != nil {
			return nil, err
		}
		return nil, fault.Permanent(err)
	}
}

// withCheckoutPrivacy adds the privacy.never_send of a checkout's working tree, of its default branch and of a
// revision, which may be empty. All of them count, so that checking out an old branch lifts none.
func withCheckoutPrivacy(
	ctx context.Context, resolved settings.Resolved, local *git.Local, revision string,
) (settings.Resolved, error) {
	onDisk := func(_ context.Context, _, path string, _ int64) ([]byte, error) {
		return os.ReadFile(filepath.Join(local.Root(), path))
	}
	layer, _, err := settings.Load(ctx, onDisk, "")
	if err != nil {
		return resolved, fmt.Errorf("read the working tree's settings: %w", err)
	}
	resolved = resolved.WithPrivacyOf(layer)

	defaultBranch, err := local.DefaultBranch(ctx)
	if errors.Is(err, git.ErrUsage) {
		defaultBranch = "" // A checkout need not have one.
	} else if err != nil {
		return resolved, fmt.Errorf("find the default branch: %w", err)
	}
	for _, each := range []string{revision, defaultBranch} {
		if each == "" {
			continue
		}
		layer, _, err := settings.Load(ctx, local.Files().ReadFile, each)
		if err != nil {
			return resolved, fmt.Errorf("read the settings at %s: %w", each, err)
		}
		resolved = resolved.WithPrivacyOf(layer)
	}
	return resolved, nil
}
