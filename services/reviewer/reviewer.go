// Package reviewer prepares a pull request's change, has the specialists read
// it side by side, and joins what they found.
package reviewer

import (
	"context"
	"time"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/queue"
	"github.com/assaybot/assay/internal/records"
)

// Reviewer is the role and what it needs.
type Reviewer struct {
	Queue   *queue.Queue
	Records *records.Store
	Source  source.PullOpener
	// Where Models gives none, the rule-based checks still run.
	Models model.Chooser
	Budget review.Budget
	// Context finds what else in a repository bears on a change.
	Context func(repositoryID int64) review.ContextSource

	// Slots is how many pull requests each specialist reads at a time.
	Slots int
	// Deadline is how long findings wait for a specialist that has started and not ended.
	Deadline time.Duration
}

// Workers are the role's consumers.
func (r *Reviewer) Workers() []queue.Worker {
	workers := []queue.Worker{
		queue.Prepare.Worker(queue.Handler[*pb.Job]{
			Slots: r.Slots, TimeLimit: 20 * time.Minute, Handle: r.whileCurrent(r.prepare), GiveUp: r.failWhole,
		}),
		queue.Aggregate.Worker(queue.Handler[*pb.Job]{
			Slots: r.Slots, TimeLimit: 2 * time.Minute, Handle: r.whileCurrent(r.aggregate), GiveUp: r.failWhole,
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

func (r *Reviewer) whileCurrent(step func(context.Context, *pb.Job, *pb.Pull) error) func(context.Context, *pb.Job) error {
	return func(ctx context.Context, job *pb.Job) error {
		return r.Records.WhileCurrent(ctx, job, (*pb.Pull).GetReview, func(ctx context.Context, pull *pb.Pull) error {
			return step(ctx, job, pull)
		})
	}
}
