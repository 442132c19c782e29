package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/github"
)

// defaults are the settings of a repository that has chosen nothing.
func (w *wiring) defaults() settings.Repository {
	defaults := settings.Defaults()
	defaults.Review.MaxComments = w.config.Review.MaxComments
	defaults.Review.SkipMarkers = w.config.Review.SkipMarkers
	return defaults
}

// lockedSettings is the layer over all others. A mistake in it would unlock everything, so it is an error.
func (w *wiring) lockedSettings() (layer settings.Layer, err error) {
	if layer.Name = w.config.LockedSettingsFile; layer.Name == "" {
		return layer, nil
	}
	if layer.Content, err = os.ReadFile(layer.Name); err != nil {
		return layer, usagef("ASSAY_LOCKED_SETTINGS_FILE: %w", err)
	}
	if _, problems := settings.Resolve(w.defaults(), layer); len(problems) > 0 {
		return layer, usagef("ASSAY_LOCKED_SETTINGS_FILE: %s", problems[0])
	}
	return layer, nil
}

// repositorySettings go on without a file that has mistakes, as the server does.
func (w *wiring) repositorySettings(ctx context.Context, change source.Change, organisation settings.Layer) (resolved settings.Repository, err error) {
	var own settings.Layer
	if change.Target != "" {
		if own, _, err = settings.Load(ctx, change.Repository.ReadFile, change.Target); err != nil {
			return resolved, err
		}
	}
	locked, err := w.lockedSettings()
	resolved, problems := settings.Resolve(w.defaults(), organisation, own, locked)
	if err == nil {
		for _, problem := range problems {
			fmt.Fprintf(os.Stderr, "assay: using the default settings: %s\n", problem)
		}
	}
	return resolved, err
}

func organisationSettings(ctx context.Context, client *github.Client, owner string) (settings.Layer, error) {
	repo := github.Repo{Owner: owner, Name: settings.OrganisationRepository}
	layer, _, err := settings.Load(ctx, client.Repo(repo, github.PriorityPerson).File, "")
	if fault.IsPermanent(err) {
		return settings.Layer{}, nil // A token for chosen repositories may not read this one.
	}
	layer.Name = owner + "/" + repo.Name + ": " + layer.Name
	return layer, err
}
