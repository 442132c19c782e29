package reviewer

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
)

// aggregate is the fan-in. It runs after every part and on every sweep, and
// never waits: the run that finds enough parts stores the review.
func (r *Reviewer) aggregate(ctx context.Context, job *pb.Job, _ *pb.Pull) error {
	// Read before the parts, so that an older view of them loses the swap.
	stored := r.Records.Review(job)
	previous, read, err := stored.Load(ctx)
	if err != nil {
		return err
	}
	if previous.GetComplete() {
		return queue.Report.PublishOnce(ctx, r.Queue, queue.JobID(job)+".reviewed", job)
	}
	records := map[string]*pb.PartRecord{}
	for _, name := range review.Parts {
		if records[name], _, err = r.Records.ReviewPart(job, name).Load(ctx); err != nil {
			return err
		}
	}
	state := progressOf(records, r.Deadline, time.Now())
	ready := state.ready || previous.GetReady()
	if !ready && !state.stalled {
		return nil
	}
	input, err := r.loadInput(ctx, job)
	if err != nil {
		return err
	}
	results := map[string]*pb.AgentResult{}
	for name, record := range records {
		if record != nil {
			results[name] = record.GetResult()
		}
	}
	next := &pb.ReviewRecord{Review: review.Aggregate(input, results), Ready: ready, Complete: state.complete}
	if next.GetComplete() {
		next.EndedAt = timestamppb.Now()
	}
	// The history comes first, so that the next push knows of every finding that may get posted.
	if ready {
		if err := r.Records.SaveHistory(ctx, job, review.Remember(input, next.GetReview())); err != nil {
			return err
		}
	}
	if !proto.Equal(next, previous) {
		if _, err := stored.Swap(ctx, next, read); err != nil {
			return err
		}
	}
	if next.GetComplete() {
		return queue.Report.PublishOnce(ctx, r.Queue, queue.JobID(job)+".reviewed", job)
	}
	return queue.Report.Publish(ctx, r.Queue, job)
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
func progressOf(records map[string]*pb.PartRecord, deadline time.Duration, now time.Time) progress {
	overdue := func(since *timestamppb.Timestamp) bool { return since != nil && now.Sub(since.AsTime()) >= deadline }
	state := progress{complete: true, stalled: true}
	findingsWait, restOverdue := false, true
	for name, record := range records {
		if ended(record) {
			done := record.GetResult().GetStatus().GetState() == pb.AgentState_AGENT_STATE_DONE
			findingsWait = findingsWait || done && slices.Contains(review.Specialists, name) && overdue(record.GetEndedAt())
			continue
		}
		state.complete = false
		state.stalled = state.stalled && record.GetResult().GetStatus().GetCause() != ""
		restOverdue = restOverdue && overdue(record.GetStartedAt())
	}
	state.ready = state.complete || findingsWait && restOverdue
	return state
}
