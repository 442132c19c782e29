// Package reviewer prepares a pull request's change, has the specialists read
// it side by side, and joins what they found.
package reviewer

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
)

// Reviewer is the role and what it needs.
type Reviewer struct {
	Assistants records.Assistants
	Findings   records.Findings
	Replies    records.Replies
	Results    records.Results
	Rules      records.Rules

	Queue   *queue.Queue
	Guard   rollout.Guard
	Metrics *telemetry.Metrics
	Log     *zap.Logger
	Source  source.Opener
	// Where Models gives none, the rule-based checks still run.
	Models model.Chooser
	Budget review.Budget
	// Context finds what else in a repository bears on a change.
	Context func(repositoryID int64) review.ContextSource

	// Slots is how many pull requests each specialist reads at a time.
	Slots int
	// Deadline is how long findings wait for a specialist that has started and not ended.
	Deadline time.Duration
	// ProofDeadline is how long inline comments wait for proofs, where only what was reproduced is posted.
	ProofDeadline time.Duration
	// Suspects lists the files that a bug report may be about, as far as the index knows.
	Suspects func(ctx context.Context, repositoryID int64, report string) []string
}

// Workers are the role's consumers.
func (r *Reviewer) Workers() []queue.Worker {
	workers := []queue.Worker{
		queue.ProofWrite.Worker(queue.Handler[*pb.ProofJob]{
			Slots: r.Slots, TimeLimit: 20 * time.Minute, Handle: r.onProof, GiveUp: r.giveUpProof,
		}),
		queue.Prepare.Worker(queue.Handler[*pb.Job]{
			Slots: r.Slots, TimeLimit: 20 * time.Minute, Handle: r.whileCurrent(r.prepare), GiveUp: r.failWhole,
		}),
		queue.Aggregate.Worker(queue.Handler[*pb.Job]{
			Slots:     r.Slots,
			TimeLimit: 2 * time.Minute,
			Handle:    r.whileCurrent(r.aggregateUnlessHeld),
			GiveUp:    r.failWhole,
		}),
	}
	for _, name := range review.Parts {
		p := part{r, name}
		workers = append(workers, queue.ReviewPart(name).Worker(queue.Handler[*pb.Job]{
			Slots: r.Slots, TimeLimit: 30 * time.Minute, Handle: r.whileCurrent(p.run), GiveUp: p.fail,
		}))
	}
	return workers
}

func (r *Reviewer) whileCurrent(
	step func(context.Context, *pb.Job, *pb.Pull) error,
) func(context.Context, *pb.Job) error {
	return func(ctx context.Context, job *pb.Job) error {
		current := false
		err := r.Guard.WhileReviewing(ctx, job,
			func(ctx context.Context, pr *pb.Pull) error {
				err := step(ctx, job, pr)
				current = ctx.Err() == nil
				return err
			},
		)
		// A review that is replaced, or in trouble, must not keep the rest of its lane waiting.
		if _, waits := fault.AsWait(err); !waits && (err != nil || !current) {
			return cmp.Or(r.Queue.LeaveLane(context.WithoutCancel(ctx), queue.Prepare, job), err)
		}
		return err
	}
}
