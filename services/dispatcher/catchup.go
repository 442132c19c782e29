package dispatcher

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// With rounds of five minutes, each repository is compared once an hour, and no more than 500 are.
	roundsPerComparison = 12
	comparisonsAtATime  = 500
)

// CatchUp makes up for the webhooks that GitHub could not deliver, and does not retry, until ctx ends.
func (d *Dispatcher) CatchUp(ctx context.Context, every time.Duration) {
	// The first round is soon, but leaves ingress time to start too.
	wasDown, lastTrouble := true, ""
	for wait := every / 100; ; wait = every {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		missed, err := d.redeliver(ctx, every)
		if _, busy := fault.AsWait(err); err != nil && !busy && ctx.Err() == nil && err.Error() != lastTrouble {
			d.Log.Warn("cannot ask for failed deliveries again", zap.Error(err))
			lastTrouble = err.Error()
		}
		if err := d.retryHolds(ctx, func(*pb.Repository) bool { return true }); err != nil && ctx.Err() == nil {
			d.Log.Warn("cannot read the settings of the held repositories again", zap.Error(err))
		}
		if err := d.resumeInterrupted(ctx); err != nil && ctx.Err() == nil {
			d.Log.Warn("cannot take the interrupted runs up again", zap.Error(err))
		}
		if err := d.askToCompare(ctx, every, wasDown || missed); err == nil {
			wasDown = false
		} else if ctx.Err() == nil {
			d.Log.Warn("cannot look for missed pull requests", zap.Error(err))
		}
	}
}

func (d *Dispatcher) askToCompare(ctx context.Context, every time.Duration, all bool) error {
	var known []*pb.RepositoryRecord
	err := d.Repositories.Each(ctx, func(record *pb.RepositoryRecord) error {
		known = append(known, record)
		return nil
	})
	if err != nil {
		return err
	}
	due := time.Now()
	if !all {
		due = due.Add(-roundsPerComparison * every * time.Duration(1+len(known)/comparisonsAtATime))
	}
	for _, record := range known {
		last := latest(record.GetCaughtUpAt(), record.GetModeSince())
		// One that is off is still asked about after a start, when the settings may have changed.
		if record.GetRemoved() || !all && (record.GetMode() == pb.Mode_MODE_OFF || last.After(due)) {
			continue
		}
		id := fmt.Sprintf("compare.%d.%d.%t", record.GetRepository().GetId(), last.UnixNano(), all)
		hint := &pb.IndexHint{Repository: record.GetRepository(), CatchUp: timestamppb.Now()}
		if err := queue.IndexHints.PublishOnce(ctx, d.Queue, id, hint); err != nil {
			return err
		}
	}
	return nil
}

func latest(a, b *timestamppb.Timestamp) time.Time {
	if a.AsTime().After(b.AsTime()) {
		return a.AsTime()
	}
	return b.AsTime()
}

// catchUpPulls makes up an event for each pull request that has changed behind its record's back.
func (d *Dispatcher) catchUpPulls(ctx context.Context, record *pb.RepositoryRecord, asked time.Time) error {
	if record.GetMode() <= pb.Mode_MODE_OFF || record.GetCaughtUpAt().AsTime().After(asked) {
		return nil
	}
	repository, started := record.GetRepository(), timestamppb.Now()
	client := d.GitHub.Repo(github.RepoOf(repository), github.PriorityBackground)
	since := latest(timestamppb.New(record.GetCaughtUpAt().AsTime().Add(-apiLag)), record.GetModeSince())
	// GitHub's times are in whole seconds.
	pulls, err := client.PullRequestsSince(ctx, since.Truncate(time.Second))
	if fault.IsPermanent(err) {
		d.Log.Warn("cannot list a repository's pull requests", zap.Error(err))
		return nil
	} else if err != nil {
		return err
	}
	for _, pr := range pulls {
		event := &pb.Event{
			DeliveryId: fmt.Sprintf("missed.%d.%d.%d", repository.GetId(), pr.Number, started.AsTime().UnixNano()),
			Name:       "pull_request",
			ReceivedAt: timestamppb.Now(),
			Repository: repository,
			Topics:     record.GetTopics(),
			Number:     int32(pr.Number),
			HeadSha:    pr.HeadSHA,
		}
		if event.Action, err = d.missedAction(
			ctx,
			client,
			event,
			pr,
			record.GetModeSince().AsTime().Truncate(time.Second),
		); err == nil &&
			event.GetAction() != "" {
			err = queue.Events.Publish(ctx, d.Queue, event)
		}
		if err != nil {
			return err
		}
	}
	_, err = d.Repositories.Update(ctx, repository.GetId(), func(record *pb.RepositoryRecord) error {
		record.CaughtUpAt = timestamppb.New(latest(started, record.GetCaughtUpAt()))
		return nil
	})
	return err
}

// missedAction is empty if nothing was missed, or if the head is from before the repository was switched on.
func (d *Dispatcher) missedAction(
	ctx context.Context, client *github.RepoClient, event *pb.Event, pr github.PullRequest, switchedOn time.Time,
) (string, error) {
	stored, read, err := d.Pulls.Load(ctx, pullOf(event))
	switch {
	case err != nil:
		return "", err
	case !pr.Open && stored.GetOpen():
		return "closed", nil
	case !pr.Open:
		return "", nil
	case stored.GetHeadSha() == pr.HeadSHA:
		// Whatever held the review may have gone: a draft's state, a marker or a label.
		if !stored.GetOpen() || stored.GetDraft() != pr.Draft || stored.GetBaseRef() != pr.BaseRef ||
			stored.GetReview().GetHeldBecause() != "" {
			return "edited", nil
		}
		return "", nil
	case !pr.CreatedAt.Before(switchedOn), read != 0 && stored.GetHeadSeenAt().AsTime().After(switchedOn):
		return "synchronize", nil
	}
	// A comment alone moves a pull request's time, and GitHub does not say when it was pushed to.
	committed, err := client.CommittedAt(ctx, pr.HeadSHA)
	if fault.IsPermanent(err) || err == nil && committed.Before(switchedOn) {
		return "", nil
	}
	return "synchronize", err
}
