package dispatcher

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// observe describes a pull request as GitHub shows it, without generations.
func (d *Dispatcher) observe(
	ctx context.Context, event *pb.Event, current github.PullRequest, stored *pb.Pull, order *order,
) (*pb.Pull, error) {
	pr := describe(event.GetRepository(), current, stored)
	// A head stays in the mode that it came in, until a maintainer asks for something.
	if pr.Shadow = event.GetShadow(); stored.GetHeadSha() == current.HeadSHA && order == nil && !startsRun(event) {
		pr.Shadow = stored.GetShadow()
	}
	pr.Topics = event.GetTopics()
	order.applyOnce(pr)
	resolved, err := d.attachSettings(ctx, pr, current.Repo.DefaultBranch, order != nil)
	if err != nil {
		return nil, err
	}
	client := d.GitHub.Repo(github.RepoOf(pr.GetRepository()), github.PriorityVerdict)
	hold, err := d.testsHold(ctx, client, current, pr, stored)
	if err != nil {
		return nil, err
	}
	held := cmp.Or(resolved.HeldBecause, reviewHold(resolved.Review, current, pr.GetOrders()))
	pr.Review = newStage(pr, held, pr.GetOrders().GetReviewReruns())
	pr.Tests = newStage(pr, hold, pr.GetOrders().GetTestsReruns())
	if starts := pr.GetReview().GetInputs() != stored.GetReview().GetInputs(); starts && pr.GetOpen() &&
		pr.GetReview().GetHeldBecause() == "" {
		pr.Issues, err = linkedIssues(ctx, client, pr)
	}
	return pr, err
}

func describe(repository *pb.Repository, current github.PullRequest, stored *pb.Pull) *pb.Pull {
	pr := &pb.Pull{
		Repository: &pb.Repository{
			Id:             repository.GetId(),
			Owner:          cmp.Or(current.Repo.Owner, repository.GetOwner()),
			Name:           cmp.Or(current.Repo.Name, repository.GetName()),
			InstallationId: cmp.Or(repository.GetInstallationId(), stored.GetRepository().GetInstallationId()),
		},
		Number: int32(current.Number), Open: current.Open, Draft: current.Draft,
		HeadSha: current.HeadSHA, BaseSha: current.BaseSHA, BaseRef: current.BaseRef,
		CloneUrl: current.Repo.CloneURL, RepositoryUrl: current.Repo.HTMLURL,
		Title: current.Title, Description: current.Body,
		Author: current.Author, AuthorIsBot: current.AuthorIsBot, Fork: current.Fork,
		Orders:     cmp.Or(proto.CloneOf(stored.GetOrders()), &pb.Orders{}),
		HeadSeenAt: stored.GetHeadSeenAt(),
		Issues:     stored.GetIssues(),
	}
	if stored.GetHeadSha() != current.HeadSHA {
		pr.HeadSeenAt = timestamppb.Now()
	}
	return pr
}

func reviewHold(s settings.Review, current github.PullRequest, orders *pb.Orders) string {
	switch {
	case s.Enabled && orders.GetReviewSha() == current.HeadSHA:
		return ""
	case s.Enabled && orders.GetPaused():
		return "a maintainer paused it, until `/assay resume`"
	}
	return review.SkipReason(
		s,
		review.Pull{
			Title: current.Title, Draft: current.Draft, AuthorIsBot: current.AuthorIsBot, Labels: current.Labels,
		},
	)
}

// testsHold keeps an outsider's code from running until a maintainer has approved that very head.
func (d *Dispatcher) testsHold(
	ctx context.Context, client *github.RepoClient, current github.PullRequest, pr, stored *pb.Pull,
) (string, error) {
	if !current.Fork || !current.Open || d.RunForks || pr.GetOrders().GetApprovedSha() == current.HeadSHA {
		return "", nil
	}
	if stored.GetOpen() && stored.GetHeadSha() == current.HeadSHA && stored.GetTests().GetHeldBecause() == "" {
		return "", nil
	}
	// Whoever owns the fork can push to it, whoever opened the pull request.
	people := []string{current.Author}
	if current.HeadOwner != "" && !strings.EqualFold(current.HeadOwner, current.Author) {
		people = append(people, current.HeadOwner)
	}
	for _, login := range people {
		if trusted, err := d.canWrite(ctx, client, login); err != nil || !trusted {
			const shown = 12
			return fmt.Sprintf(
				"The tests of an outsider's fork wait for a maintainer to approve them: comment `/assay verify %.*s`.",
				shown, current.HeadSHA,
			), err
		}
	}
	return "", nil
}
