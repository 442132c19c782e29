package dispatcher

import (
	"context"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// watch looks after one generation. Its message keeps coming back until the run has ended,
// so finding overdue runs needs no scan.
func (d *Dispatcher) watch(ctx context.Context, job *pb.Job) error {
	subject, err := d.Pulls.Subject(ctx, job)
	if err != nil {
		return err
	}
	if subject.GetGeneration() != job.GetGeneration() {
		return nil
	}
	mode, err := d.Gate.Pass(ctx, subject.GetRepository(), subject.GetTopics())
	if err != nil {
		return err
	}
	progress, _, err := d.Pulls.Progress(ctx, subject)
	if err != nil {
		return fmt.Errorf("read the run's results: %w", err)
	}
	watcher := pull.Watcher{Every: d.SweepEvery, VerdictDeadline: d.VerdictDeadline}
	actions := watcher.Look(progress, mode)

	if actions.Overdue != nil {
		if _, err := d.Results.Verdict(pull.TestsJob(subject)).Swap(ctx, actions.Overdue, 0); err != nil {
			return err
		}
	}
	if actions.Interrupt {
		if err := d.Pulls.NoteInterrupted(ctx, job); err != nil {
			return err
		}
	}
	if actions.Report {
		if err := queue.Report.Publish(ctx, d.Queue, job); err != nil {
			return err
		}
	}
	if actions.Aggregate {
		if err := d.askToAggregate(ctx, pull.ReviewJob(pull.AsPull(subject))); err != nil {
			return err
		}
	}
	if actions.Again > 0 {
		return fault.Wait("the run to end", actions.Again)
	}
	return nil
}

// askToAggregate has the reviewer look at a review's deadline, once the specialists have their input.
func (d *Dispatcher) askToAggregate(ctx context.Context, job *pb.Job) error {
	prepared, err := d.Results.ReviewInput(job).Exists(ctx)
	if err != nil {
		return err
	}
	if !prepared {
		return nil
	}
	return queue.Aggregate.Publish(ctx, d.Queue, job)
}
