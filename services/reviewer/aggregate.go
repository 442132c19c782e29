package reviewer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
)

// aggregate is the fan-in. It runs after every part and on every sweep, and
// never waits: the run that finds enough parts stores the review.
func (r *Reviewer) aggregate(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	// Read before the parts, so that an older view of them loses the swap.
	stored := r.Results.Review(job)
	previous, read, err := stored.Load(ctx)
	if err != nil {
		return err
	}
	if previous.GetComplete() {
		if awaits, err := r.awaitsProofs(ctx, job, previous); err != nil {
			return err
		} else if !awaits {
			return r.announce(ctx, job, read)
		}
	}
	parts := map[string]*pb.PartRecord{}
	for _, name := range review.Parts {
		if parts[name], _, err = r.Results.ReviewPart(job, name).Load(ctx); err != nil {
			return err
		}
	}
	state := progressOf(parts, r.Deadline, time.Now())
	ready := state.ready || previous.GetReady()
	if !ready && !state.stalled {
		return nil
	}
	input, err := r.loadInput(ctx, job)
	if err != nil {
		return err
	}
	results := map[string]*pb.AgentResult{}
	for name, record := range parts {
		if record != nil {
			results[name] = record.GetResult()
		}
	}
	next := &pb.ReviewRecord{Review: review.Aggregate(input, results), Ready: ready, Complete: state.complete}
	if next.GetComplete() {
		next.EndedAt = cmp.Or(previous.GetEndedAt(), timestamppb.Now())
	}
	if err := r.addProofs(ctx, job, pr, previous, next); err != nil {
		return err
	}
	// The history comes first, so that the next push knows of every finding that may get posted.
	if ready {
		if err := r.Findings.SaveHistory(ctx, job, review.Remember(input, next.GetReview())); err != nil {
			return err
		}
	}
	if !proto.Equal(next, previous) {
		if read, err = stored.Swap(ctx, next, read); err != nil {
			return err
		}
	}
	if next.GetComplete() && !previous.GetComplete() {
		r.Metrics.StageEnded("review", view.ReviewOutcome(next.GetReview()), pr.GetReview().GetStartedAt().AsTime())
	}
	return r.announce(ctx, job, read)
}

// announce asks for one report of each revision of the review.
func (r *Reviewer) announce(ctx context.Context, job *pb.Job, revision records.Revision) error {
	return queue.Report.PublishOnce(ctx, r.Queue, fmt.Sprintf("%s.reviewed.%d", queue.JobID(job), revision), job)
}

type progress struct {
	complete bool
	// Every part has ended, or the rest have kept a specialist's findings waiting past the deadline.
	ready bool
	// Every part has ended or met an outage, which the summary should say without delay.
	stalled bool
}

// progressOf starts the deadline when there is something to post. After an
// outage, all the specialists thus get their chance to be in the one review.
func progressOf(parts map[string]*pb.PartRecord, deadline time.Duration, now time.Time) progress {
	overdue := func(since *timestamppb.Timestamp) bool { return since != nil && now.Sub(since.AsTime()) >= deadline }
	state := progress{complete: true, stalled: true}
	findingsWait, restOverdue := false, true
	for name, record := range parts {
		if ended(record) {
			done := record.GetResult().GetStatus().GetState() == pb.AgentState_AGENT_STATE_DONE
			findingsWait = findingsWait ||
				done && slices.Contains(review.Specialists, name) && overdue(record.GetEndedAt())
			continue
		}
		state.complete = false
		state.stalled = state.stalled && record.GetResult().GetStatus().GetCause() != ""
		restOverdue = restOverdue && overdue(record.GetStartedAt())
	}
	state.ready = state.complete || findingsWait && restOverdue
	return state
}
