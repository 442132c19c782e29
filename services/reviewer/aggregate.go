package reviewer

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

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
	for _, name := range parts() {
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
	// Every part has ended or is overdue. One that is still in the queue is neither.
	ready bool
	// Every part has ended or met an outage, which the summary should say without delay.
	stalled bool
}

func progressOf(records map[string]*pb.PartRecord, deadline time.Duration, now time.Time) progress {
	state := progress{complete: true, ready: true, stalled: true}
	for _, record := range records {
		if ended(record) {
			continue
		}
		state.complete = false
		state.ready = state.ready && record != nil && now.Sub(record.GetStartedAt().AsTime()) >= deadline
		state.stalled = state.stalled && record.GetResult().GetStatus().GetCause() != ""
	}
	return state
}
