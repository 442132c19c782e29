package dispatcher

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// watch is the sweep. Each generation has one message that keeps coming back
// until its run has ended, so finding overdue runs needs no scan.
func (d *Dispatcher) watch(ctx context.Context, job *pb.Job) error {
	pr, _, err := d.Pulls.Load(ctx, job)
	if err != nil || pr.GetGeneration() != job.GetGeneration() {
		return err
	}
	age := min(time.Since(pr.GetReview().GetStartedAt().AsTime()), time.Since(pr.GetTests().GetStartedAt().AsTime()))
	if age > records.ResultRetention/2 {
		return nil
	}
	if mode, err := d.Gate.Pass(ctx, pr.GetRepository(), pr.GetTopics()); err != nil {
		return err
	} else if mode != pb.Mode_MODE_ON && !pr.GetShadow() {
		// The reporter ends a check from before the switch.
		return queue.Report.Publish(ctx, d.Queue, job)
	}
	testsEnded, err := d.watchTests(ctx, pr)
	if err != nil {
		return err
	}
	reviewEnded, err := d.watchReview(ctx, pr)
	if err != nil || testsEnded && reviewEnded {
		return err
	}
	// Looks grow rarer with age, so that a check which GitHub keeps refusing costs little.
	return fault.Wait("the run to end", min(max(d.SweepEvery, age/20), 20*d.SweepEvery))
}

// watchTests ends once GitHub shows a concluded check. It concludes an overdue
// one as an error; the job stays queued, and its verdict replaces that.
func (d *Dispatcher) watchTests(ctx context.Context, pr *pb.Pull) (ended bool, err error) {
	stage := pr.GetTests()
	job := pull.TestsJob(pr)
	posted, _, err := d.Posts.Load(ctx, job)
	if check := posted.GetCheck(); err != nil ||
		check.GetGeneration() == stage.GetGeneration() && check.GetConcluded() {
		return true, err
	}
	result := d.Results.Verdict(job)
	known, err := result.Exists(ctx)
	if err != nil || pr.GetShadow() {
		return true, err
	}
	if !known && stage.GetHeldBecause() == "" {
		if time.Since(stage.GetStartedAt().AsTime()) < d.VerdictDeadline {
			return false, nil
		}
		overdue := &pb.Verdict{
			Detail: fmt.Sprintf("No sandbox worker finished the tests within %s.", d.VerdictDeadline),
		}
		overdue.PublicCause = overdue.GetDetail()
		if _, err := result.Swap(
			ctx,
			&pb.VerdictRecord{Verdict: overdue, Provisional: true, EndedAt: timestamppb.Now()},
			0,
		); err != nil {
			return false, err
		}
	}
	// The report that should have shown it may have been refused.
	return false, queue.Report.Publish(ctx, d.Queue, job)
}

// watchReview has the reviewer look at its deadline, once the specialists have their input.
func (d *Dispatcher) watchReview(ctx context.Context, pr *pb.Pull) (ended bool, err error) {
	if pr.GetReview().GetHeldBecause() != "" {
		return true, nil
	}
	job := pull.ReviewJob(pr)
	record, _, err := d.Results.Review(job).Load(ctx)
	if after := record.GetInlineAfter(); after != nil {
		if time.Now().Before(after.AsTime()) {
			return false, nil
		}
		return true, queue.Report.Publish(ctx, d.Queue, job)
	}
	if err != nil || record.GetReady() {
		return record.GetReady(), err
	}
	if prepared, err := d.Results.ReviewInput(job).Exists(ctx); err != nil || !prepared {
		return false, err
	}
	return false, queue.Aggregate.Publish(ctx, d.Queue, job)
}
