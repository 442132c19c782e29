package dispatcher

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// watch is the sweep. Each generation has one message that keeps coming back
// until its run has ended, so finding overdue runs needs no scan.
func (d *Dispatcher) watch(ctx context.Context, job *pb.Job) error {
	pull, _, err := d.Records.Pull(ctx, job)
	if err != nil || pull.GetGeneration() != job.GetGeneration() {
		return err
	}
	age := min(time.Since(pull.GetReview().GetStartedAt().AsTime()), time.Since(pull.GetTests().GetStartedAt().AsTime()))
	if age > records.ResultRetention/2 {
		return nil
	}
	if mode, err := d.Gate.Pass(ctx, pull.GetRepository(), pull.GetTopics()); err != nil {
		return err
	} else if mode != pb.Mode_MODE_ON && !pull.GetShadow() {
		// The reporter ends a check from before the switch.
		return queue.Report.Publish(ctx, d.Queue, job)
	}
	testsEnded, err := d.watchTests(ctx, pull)
	if err != nil {
		return err
	}
	reviewEnded, err := d.watchReview(ctx, pull)
	if err != nil || testsEnded && reviewEnded {
		return err
	}
	// Looks grow rarer with age, so that a check which GitHub keeps refusing costs little.
	return fault.Wait("the run to end", min(max(d.SweepEvery, age/20), 20*d.SweepEvery))
}

// watchTests ends once GitHub shows a concluded check. It concludes an overdue
// one as an error; the job stays queued, and its verdict replaces that.
func (d *Dispatcher) watchTests(ctx context.Context, pull *pb.Pull) (ended bool, err error) {
	stage := pull.GetTests()
	job := records.StageJob(pull, stage)
	posted, _, err := d.Records.Posted(ctx, job)
	if check := posted.GetCheck(); err != nil || check.GetGeneration() == stage.GetGeneration() && check.GetConcluded() {
		return true, err
	}
	result := d.Records.Verdict(job)
	known, err := result.Exists(ctx)
	if err != nil || pull.GetShadow() {
		return true, err
	}
	if !known && stage.GetHeldBecause() == "" {
		if time.Since(stage.GetStartedAt().AsTime()) < d.VerdictDeadline {
			return false, nil
		}
		overdue := &pb.Verdict{Detail: fmt.Sprintf("No sandbox worker finished the tests within %s.", d.VerdictDeadline)}
		overdue.PublicCause = overdue.GetDetail()
		if _, err := result.Swap(ctx, &pb.VerdictRecord{Verdict: overdue, Provisional: true, EndedAt: timestamppb.Now()}, 0); err != nil {
			return false, err
		}
	}
	// The report that should have shown it may have been refused.
	return false, queue.Report.Publish(ctx, d.Queue, job)
}

// watchReview has the reviewer look at its deadline, once the specialists have their input.
func (d *Dispatcher) watchReview(ctx context.Context, pull *pb.Pull) (ended bool, err error) {
	if pull.GetReview().GetHeldBecause() != "" {
		return true, nil
	}
	job := records.StageJob(pull, pull.GetReview())
	record, _, err := d.Records.Review(job).Load(ctx)
	if after := record.GetInlineAfter(); after != nil {
		if time.Now().Before(after.AsTime()) {
			return false, nil
		}
		return true, queue.Report.Publish(ctx, d.Queue, job)
	}
	if err != nil || record.GetReady() {
		return record.GetReady(), err
	}
	if prepared, err := d.Records.ReviewInput(job).Exists(ctx); err != nil || !prepared {
		return false, err
	}
	return false, queue.Aggregate.Publish(ctx, d.Queue, job)
}
