package dispatcher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
)

// observe describes a pull request as GitHub shows it, without generations.
func (d *Dispatcher) observe(ctx context.Context, repository *pb.Repository, current github.PullRequest, stored *pb.Pull) (*pb.Pull, error) {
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
	// From the base branch, so that a pull request cannot change the rules for itself.
	resolved, problems, err := d.resolveSettings(ctx, pull.GetRepository(), current.BaseRef, current.BaseSHA)
	if err != nil {
		return nil, err
	}
	pull.SettingsProblems = problems
	if pull.Settings, err = json.Marshal(resolved); err != nil {
		return nil, err
	}
	skip := review.SkipReason(resolved.Review, review.Pull{
		Title: current.Title, Draft: current.Draft, AuthorIsBot: current.AuthorIsBot, Labels: current.Labels,
	})
	pull.Review = newStage(pull, skip, stored.GetReview().GetReruns())
	pull.Tests = newStage(pull, "", stored.GetTests().GetReruns())
	return pull, nil
}
