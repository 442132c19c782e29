package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
)

// GitHub's API can lag this far behind its webhooks.
const apiLag = 30 * time.Second

func (d *Dispatcher) onPullRequest(ctx context.Context, event *pb.Event) error {
	// The record is read before GitHub and written even when nothing changed:
	// of two dispatchers, the one with the older view then loses the write.
	stored, read, err := d.Records.Pull(ctx, event.GetRepository().GetId(), event.GetNumber())
	if err != nil {
		return err
	}
	if read == 0 && !startsRun(event) {
		return nil
	}
	repository := event.GetRepository()
	client := d.GitHub.Repo(github.RepoOf(repository), github.PriorityVerdict)
	current, err := client.PullRequest(ctx, int(event.GetNumber()))
	if errors.Is(err, github.ErrNotFound) && time.Since(event.GetReceivedAt().AsTime()) < apiLag {
		return fault.Wait("GitHub to show the pull request", 2*time.Second)
	} else if err != nil {
		return fmt.Errorf("read %s/%s#%d: %w", repository.GetOwner(), repository.GetName(), event.GetNumber(), err)
	}
	observed, err := d.observe(ctx, repository, current, stored)
	if err != nil {
		return err
	}
	pull := advance(stored, observed, time.Now())
	if read, err = d.Records.SavePull(ctx, pull, read); err != nil {
		return err
	}
	if err := d.publishJobs(ctx, pull, read); err != nil {
		return err
	}
	if isAhead(event, current) {
		return fault.Wait("GitHub to show what the event tells", 2*time.Second)
	}
	return nil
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
	return unseen && event.GetUpdatedAt() != nil && !current.UpdatedAt.IsZero() && event.GetUpdatedAt().AsTime().After(current.UpdatedAt) &&
		time.Since(event.GetReceivedAt().AsTime()) < apiLag
}

// publishJobs is safe to repeat, and is repeated until the record says that it went through.
func (d *Dispatcher) publishJobs(ctx context.Context, pull *pb.Pull, read records.Revision) error {
	if pull.GetDispatched() {
		return nil
	}
	whole := &pb.Job{RepositoryId: pull.GetRepository().GetId(), Number: pull.GetNumber(), Generation: pull.GetGeneration()}
	if err := queue.Report.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole); err != nil {
		return err
	}
	if pull.GetOpen() {
		err := errors.Join(
			d.startStage(ctx, queue.Prepare, pull, pull.GetReview()),
			d.startStage(ctx, queue.Verify, pull, pull.GetTests()),
			queue.Watch.PublishOnce(ctx, d.Queue, queue.JobID(whole), whole),
		)
		if err != nil {
			return err
		}
	}
	d.Log.Info("dispatched a pull request",
		zap.String("pull", fmt.Sprintf("%s/%s#%d", pull.GetRepository().GetOwner(), pull.GetRepository().GetName(), pull.GetNumber())),
		zap.String("job", queue.JobID(whole)), zap.String("head", pull.GetHeadSha()), zap.Bool("open", pull.GetOpen()))
	pull.Dispatched = true
	pull.Review.Dispatched, pull.Tests.Dispatched = true, true
	// Whoever wrote meanwhile saw the flags unset, and publishes too.
	if _, err := d.Records.SavePull(ctx, pull, read); !errors.Is(err, records.ErrConflict) {
		return err
	}
	return nil
}

func (d *Dispatcher) startStage(ctx context.Context, topic queue.Topic[*pb.Job], pull *pb.Pull, stage *pb.Stage) error {
	if stage.GetDispatched() || stage.GetHeldBecause() != "" {
		return nil
	}
	job := records.StageJob(pull, stage)
	return topic.PublishOnce(ctx, d.Queue, queue.JobID(job), job)
}
