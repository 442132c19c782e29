package app

import (
	"os"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// NewResolver builds a resolver of repositories' settings that reads from GitHub at the given priority.
// It keeps no copies until its Store is set.
func (a *App) NewResolver(client *github.Client, priority github.Priority) (*settings.Resolver, error) {
	locked, err := a.LockedSettings()
	if err != nil {
		return nil, err
	}
	defaults := settings.Defaults()
	defaults.Review.MaxComments = a.Config.Review.MaxComments
	defaults.Review.SkipMarkers = a.Config.Review.SkipMarkers
	files := func(repository *pb.Repository) settings.ReadFunc {
		return client.Repo(github.RepoOf(repository), priority).File
	}
	return &settings.Resolver{Defaults: defaults, Locked: locked, Files: files}, nil
}

// LockedSettings reads the layer that no repository can change. A mistake in it would unlock everything, so it is an
// error.
func (a *App) LockedSettings() (settings.Layer, error) { return a.lockedSettings() }

func (a *App) newLockedSettings() (settings.Layer, error) {
	path := a.Config.LockedSettingsFile
	if path == "" {
		return settings.Layer{}, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return settings.Layer{}, Usagef("ASSAY_LOCKED_SETTINGS_FILE: %w", err)
	}
	layer := settings.Layer{Name: path, Content: content}
	if _, problems := settings.Resolve(settings.Defaults(), layer); len(problems) > 0 {
		return settings.Layer{}, Usagef("ASSAY_LOCKED_SETTINGS_FILE: %s", problems[0])
	}
	return layer, nil
}
