package dispatcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/records"
)

// observe describes a pull request as GitHub shows it, without generations.
func (d *Dispatcher) observe(ctx context.Context, client *github.RepoClient, repository *pb.Repository, current github.PullRequest, stored *pb.Pull) (*pb.Pull, error) {
	pull := &pb.Pull{
		Repository: &pb.Repository{
			Id:    repository.GetId(),
			Owner: cmp.Or(current.Repo.Owner, repository.GetOwner()), Name: cmp.Or(current.Repo.Name, repository.GetName()),
			InstallationId: cmp.Or(repository.GetInstallationId(), stored.GetRepository().GetInstallationId()),
		},
		Number: int32(current.Number), Open: current.Open,
		HeadSha: current.HeadSHA, BaseSha: current.BaseSHA, BaseRef: current.BaseRef,
		CloneUrl: current.Repo.CloneURL, RepositoryUrl: current.Repo.HTMLURL,
		Title: current.Title, Description: current.Body,
		Author: current.Author, AuthorIsBot: current.AuthorIsBot, Fork: current.Fork,
	}
	// A deleted repository's name can be taken by another.
	if current.Repo.ID != 0 && current.Repo.ID != repository.GetId() {
		return nil, fmt.Errorf("%s/%s is now another repository: %w", repository.GetOwner(), repository.GetName(), github.ErrNotFound)
	}
	if err := d.resolveSettings(ctx, client, pull); err != nil {
		return nil, err
	}
	resolved, err := records.Settings(pull)
	if err != nil {
		return nil, err
	}
	skip := review.SkipReason(resolved.Review, review.Pull{
		Title: current.Title, Draft: current.Draft, AuthorIsBot: current.AuthorIsBot, Labels: current.Labels,
	})
	pull.Review = newStage(pull, skip, stored.GetReview().GetReruns())
	pull.Tests = newStage(pull, "", stored.GetTests().GetReruns())
	return pull, nil
}

// resolveSettings reads the base branch, so a pull request cannot change the rules for itself.
func (d *Dispatcher) resolveSettings(ctx context.Context, client *github.RepoClient, pull *pb.Pull) error {
	var layers []settings.Layer
	for _, name := range settings.FileNames {
		content, err := client.File(ctx, pull.GetBaseSha(), name, settings.MaxFileBytes)
		if errors.Is(err, github.ErrNotFound) {
			continue
		}
		switch {
		case errors.Is(err, source.ErrTooLarge):
			pull.SettingsProblems = append(pull.SettingsProblems, fmt.Sprintf("%s: the file is over %d bytes", name, settings.MaxFileBytes))
		case err != nil:
			return fmt.Errorf("read %s: %w", name, err)
		default:
			layers = append(layers, settings.Layer{Name: name, Content: content})
		}
		break
	}
	resolved, problems := settings.Resolve(d.Defaults, layers...)
	for _, problem := range problems {
		pull.SettingsProblems = append(pull.SettingsProblems, problem.String())
	}
	var err error
	pull.Settings, err = json.Marshal(resolved)
	return err
}
