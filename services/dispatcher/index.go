package dispatcher

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
)

// Keeps a repository's record small while no indexer runs. Past it, all threads are gone through instead.
const maxChangedThreads = 1000

// indexWorker has a topic of its own, so that waiting for GitHub's background budget holds up no event.
func (d *Dispatcher) indexWorker() queue.Worker {
	return queue.IndexHints.Worker(
		queue.Handler[*pb.IndexHint]{Slots: 4, TimeLimit: 10 * time.Minute, Handle: d.onIndexHint},
	)
}

// withIndexHints tells the index of each event, after dispatch and whatever came of that.
func (d *Dispatcher) withIndexHints(
	dispatch func(context.Context, *pb.Event) error,
) func(context.Context, *pb.Event) error {
	return func(ctx context.Context, event *pb.Event) error {
		err := dispatch(ctx, event)
		if hints := indexHints(event); len(hints) > 0 {
			return errors.Join(err, d.publishHints(ctx, event, hints))
		}
		if repository := event.GetRepository(); repository.GetId() > 0 {
			// This may be the repository's first event. The next would do as well, so none is repeated for it.
			id := fmt.Sprintf("met.%d.%x", repository.GetId(), records.FullName(repository))
			if err := queue.IndexHints.PublishOnce(
				ctx,
				d.Queue,
				id,
				&pb.IndexHint{Repository: repository},
			); err != nil {
				d.Log.Warn("cannot tell the index of a repository", zap.Error(err))
			}
		}
		return err
	}
}

// indexHints is empty for an event that changes nothing in the index.
func indexHints(event *pb.Event) []*pb.IndexHint {
	hint := &pb.IndexHint{Repository: event.GetRepository()}
	switch name, action := event.GetName(), event.GetAction(); {
	case name == "installation", name == "installation_repositories":
		var hints []*pb.IndexHint
		for _, repository := range event.GetRepositories() {
			hints = append(hints, &pb.IndexHint{Repository: repository, Facts: true})
		}
		// The payload does not always list what was gained or lost.
		return append(hints, &pb.IndexHint{})
	case name == "repository":
		if hint.Facts = true; action == "created" {
			hint.CreatedAt = event.GetReceivedAt()
		}
	case name == "push" && event.GetOnDefaultBranch():
		hint.Files = true
	case name == "issues", name == "discussion":
		hint.Thread = &pb.ChangedThread{Number: event.GetNumber(), Discussion: name == "discussion"}
		if action == "opened" || action == "created" {
			hint.Thread.OpenedAt = event.GetReceivedAt()
		}
	case name == "issue_comment" && !event.GetOnPullRequest(), name == "discussion_comment":
		hint.Thread = &pb.ChangedThread{Number: event.GetNumber(), Discussion: name == "discussion_comment"}
	default:
		return nil
	}
	return []*pb.IndexHint{hint}
}

func (d *Dispatcher) publishHints(ctx context.Context, event *pb.Event, hints []*pb.IndexHint) error {
	mayEndAccess := slices.Contains(
		[]string{"privatized", "transferred", "deleted", "removed", "suspend"}, event.GetAction(),
	)
	for i, hint := range hints {
		id := fmt.Sprintf("%s.%d", event.GetDeliveryId(), i)
		if hint.GetFacts() && mayEndAccess {
			if err := d.assumePrivate(ctx, hint.GetRepository().GetId()); err != nil {
				return err
			}
			// A repeat has assumed the worst again, and needs its own correction.
			id = rand.Text()
		}
		if err := queue.IndexHints.PublishOnce(ctx, d.Queue, id, hint); err != nil {
			return err
		}
	}
	return nil
}

// assumePrivate takes an event at its word, because reading the truth may have to wait an hour for the budget.
func (d *Dispatcher) assumePrivate(ctx context.Context, id int64) error {
	_, err := d.Repositories.Update(ctx, id, func(record *pb.RepositoryRecord) error {
		record.Private = true
		record.Observation++
		return nil
	})
	return err
}

func (d *Dispatcher) onIndexHint(ctx context.Context, hint *pb.IndexHint) error {
	if hint.GetRollout() {
		return errors.Join(d.applyRollout(ctx), d.resumeInterrupted(ctx))
	} else if hint.GetRepository() == nil {
		return d.compareInstallations(ctx)
	}
	excluded, err := d.Gate.Excludes(ctx, hint.GetRepository())
	if err != nil {
		return err
	}
	id := hint.GetRepository().GetId()
	record, err := d.Repositories.Load(ctx, id)
	if err != nil {
		return err
	}
	if record == nil && excluded {
		return nil
	}
	if hint.GetFacts() || record.GetRemoved() ||
		records.FullName(record.GetRepository()) != records.FullName(hint.GetRepository()) {
		if err := d.refreshRepository(ctx, hint, record); err != nil {
			return err
		}
	}
	record, err = d.Repositories.Update(ctx, id, func(record *pb.RepositoryRecord) error {
		mode, err := d.modeOf(ctx, record)
		if err != nil {
			return err
		}
		setMode(record, mode)
		askFor(record, hint)
		return nil
	})
	if err == nil && record.GetWork().GetQueued() {
		turn, job := records.IndexTurn(record)
		err = queue.Index.PublishOnce(ctx, d.Queue, turn, job)
	}
	if err != nil || hint.GetCatchUp() == nil {
		return err
	}
	return d.catchUpPulls(ctx, record, hint.GetCatchUp().AsTime())
}

func (d *Dispatcher) modeOf(ctx context.Context, record *pb.RepositoryRecord) (pb.Mode, error) {
	if record.GetRemoved() {
		return pb.Mode_MODE_OFF, nil
	}
	return d.Gate.Pass(ctx, record.GetRepository(), record.GetTopics())
}

// applyRollout has each repository looked at whose mode is about to change.
func (d *Dispatcher) applyRollout(ctx context.Context) error {
	return d.Repositories.Each(ctx, func(record *pb.RepositoryRecord) error {
		mode, err := d.modeOf(ctx, record)
		if err != nil {
			return err
		}
		if record.GetMode() == mode {
			return nil
		}
		return queue.IndexHints.Publish(ctx, d.Queue, &pb.IndexHint{Repository: record.GetRepository()})
	})
}

// setMode has a repository that was off read again in full.
func setMode(record *pb.RepositoryRecord, mode pb.Mode) {
	if was := record.GetMode(); was != mode {
		record.Mode, record.ModeSince = mode, timestamppb.Now()
		askFor(record, &pb.IndexHint{Files: was <= pb.Mode_MODE_OFF, AllThreads: was <= pb.Mode_MODE_OFF})
	}
}

// askFor notes the work, and starts a turn unless one is coming: a repository has one job, however busy it is.
func askFor(record *pb.RepositoryRecord, hint *pb.IndexHint) {
	if record.GetRemoved() || record.GetMode() <= pb.Mode_MODE_OFF {
		return
	}
	work := record.GetWork()
	before := work.GetLastStamp()
	if hint.GetFiles() {
		work.Files = records.NextStamp(work)
	}
	thread := hint.GetThread()
	if hint.GetAllThreads() || thread != nil && len(work.GetThreads()) >= maxChangedThreads {
		work.Listing = records.NextStamp(work)
	} else if thread != nil {
		if work.GetThreads() == nil {
			work.Threads = map[int32]*pb.ChangedThread{}
		}
		work.Threads[thread.GetNumber()] = &pb.ChangedThread{
			Number:     thread.GetNumber(),
			Discussion: thread.GetDiscussion(),
			OpenedAt:   thread.GetOpenedAt(),
			Stamp:      records.NextStamp(work),
		}
	}
	// A turn that failed may be paused for an hour, over something that the new work does not need.
	asked := work.GetLastStamp() != before || hint.GetFacts() && records.HasIndexWork(work)
	if asked && (!work.GetQueued() || record.GetIndex().GetFailure() != "") {
		records.StartIndexTurn(work)
	}
}
