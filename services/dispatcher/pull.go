package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// GitHub's API can lag this far behind its webhooks.
const apiLag = 30 * time.Second

func pullOf(event *pb.Event) *pb.Job {
	return &pb.Job{RepositoryId: event.GetRepository().GetId(), Number: event.GetNumber()}
}

func (d *Dispatcher) onPullRequest(ctx context.Context, event *pb.Event) error {
	if !startsRun(event) {
		if _, read, err := d.Pulls.Load(ctx, pullOf(event)); err != nil || read == 0 {
			return err
		}
	}
	_, current, err := d.syncPull(ctx, event, nil)
	if err == nil && isAhead(event, current) {
		return fault.Wait("GitHub to show what the event tells", 2*time.Second)
	}
	return err
}

// startsRun is false for housekeeping, which must not wake a pull request from before Assay's time.
func startsRun(event *pb.Event) bool {
	switch event.GetAction() {
	case "opened", "synchronize", "reopened", "ready_for_review":
		return true
	}
	return event.GetBaseChanged()
}

// isAhead reports whether the event tells of something that the API does not show yet.
func isAhead(event *pb.Event, current github.PullRequest) bool {
	unseen := map[string]bool{
		"synchronize": event.GetHeadSha() != current.HeadSHA, "reopened": !current.Open, "closed": current.Open,
		"ready_for_review": current.Draft, "converted_to_draft": !current.Draft, "edited": event.GetBaseChanged(),
	}[event.GetAction()]
	told := event.GetUpdatedAt().AsTime()
	// GitHub's times are in whole seconds, and it may change the time before the head.
	later := told.After(current.UpdatedAt) ||
		told.Equal(current.UpdatedAt) && event.GetPreviousHeadSha() == current.HeadSHA
	return unseen && later && !current.UpdatedAt.IsZero() &&
		time.Since(event.GetReceivedAt().AsTime()) < apiLag
}

// syncPull brings the record up to date with GitHub, after an order if there is one, and publishes what that starts.
func (d *Dispatcher) syncPull(
	ctx context.Context, event *pb.Event, order *order,
) (*pb.Pull, github.PullRequest, error) {
	// The record is read before GitHub and written even when nothing changed:
	// of two dispatchers, the one with the older view then loses the write.
	stored, read, err := d.Pulls.Load(ctx, pullOf(event))
	if err != nil {
		return nil, github.PullRequest{}, err
	}
	current, err := d.readPull(ctx, event)
	if err != nil {
		return nil, current, err
	}
	observed, err := d.observe(ctx, event, current, stored, order)
	if err != nil {
		return nil, current, err
	}
	pr := advance(stored, observed, time.Now(), d.Debounce)
	return pr, current, d.store(ctx, pr, read)
}

func (d *Dispatcher) readPull(ctx context.Context, event *pb.Event) (github.PullRequest, error) {
	repository := event.GetRepository()
	client := d.GitHub.Repo(github.RepoOf(repository), github.PriorityVerdict)
	current, err := client.PullRequest(ctx, int(event.GetNumber()))
	if err == nil && current.Repo.CloneURL == "" {
		current.Repo, err = client.Info(ctx)
	}
	if errors.Is(err, github.ErrNotFound) && time.Since(event.GetReceivedAt().AsTime()) < apiLag {
		return current, fault.Wait("GitHub to show the pull request", 2*time.Second)
	}
	if err != nil {
		err = fmt.Errorf("read %s/%s#%d: %w", repository.GetOwner(), repository.GetName(), event.GetNumber(), err)
	}
	return current, err
}
