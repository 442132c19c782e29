package dispatcher

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
)

// watch is the sweep. Each generation has one message that keeps coming back
// until its run has ended, so finding overdue runs needs no scan.
func (d *Dispatcher) watch(ctx context.Context, job *pb.Job) error {
	pull, _, err := d.Records.Pull(ctx, job.GetRepositoryId(), job.GetNumber())
	if err != nil || pull.GetGeneration() != job.GetGeneration() {
		return err
	}
	testsEnded, err := d.watchTests(ctx, pull)
	if err != nil {
		return err
	}
	reviewEnded, err := d.watchReview(ctx, pull)
	if err != nil || testsEnded && reviewEnded {
		return err
	}
	return fault.Wait("the run to end", d.SweepEvery)
}

// watchTests concludes an overdue check as an error. The job stays queued, and its verdict replaces this one.
func (d *Dispatcher) watchTests(ctx context.Context, pull *pb.Pull) (ended bool, err error) {
	stage := pull.GetTests()
	if stage.GetHeldBecause() != "" {
		return true, nil
	}
	job := records.StageJob(pull, stage)
	result := d.Records.Verdict(job)
	record, _, err := result.Load(ctx)
	switch {
	case err != nil:
		return false, err
	case record != nil && !record.GetProvisional():
		return true, nil
	case time.Since(stage.GetStartedAt().AsTime()) < d.VerdictDeadline:
		return record != nil, nil
	case record == nil:
		overdue := &pb.Verdict{Detail: fmt.Sprintf("No sandbox worker finished the tests within %s.", d.VerdictDeadline)}
		if _, err := result.Swap(ctx, &pb.VerdictRecord{Verdict: overdue, Provisional: true}, 0); err != nil {
			return false, err
		}
	}
	return true, queue.Report.Publish(ctx, d.Queue, job)
}

// watchReview has the reviewer look at its deadline, once the specialists have their input.
func (d *Dispatcher) watchReview(ctx context.Context, pull *pb.Pull) (ended bool, err error) {
	if pull.GetReview().GetHeldBecause() != "" {
		return true, nil
	}
	job := records.StageJob(pull, pull.GetReview())
	record, _, err := d.Records.Review(job).Load(ctx)
	if err != nil || record.GetReady() {
		return record.GetReady(), err
	}
	if prepared, err := d.Records.ReviewInput(job).Exists(ctx); err != nil || !prepared {
		// A run that outlived its results has nothing left to wait for.
		return time.Since(pull.GetReview().GetStartedAt().AsTime()) > records.ResultRetention, err
	}
	return false, queue.Aggregate.Publish(ctx, d.Queue, job)
}
