// Package reporter is the only role that writes to GitHub. It compares what a
// pull request should show with what has been posted, and writes the difference.
package reporter

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
)

// Reporter is the role and what it needs.
type Reporter struct {
	Queue   *queue.Queue
	Records *records.Store
	Gate    *rollout.Gate
	GitHub  *github.Client
	Log     *zap.Logger

	// NeutralErrors concludes a check whose tests could not run as neutral, which does not block a merge.
	NeutralErrors bool
	// PortalURL, if set, is where checks link to.
	PortalURL string
}

// Workers are the role's consumers.
func (r *Reporter) Workers() []queue.Worker {
	return []queue.Worker{
		queue.Report.Worker(queue.Handler[*pb.Job]{Slots: 8, TimeLimit: 5 * time.Minute, Handle: r.reportFirst}),
		queue.ReportBacklog.Worker(queue.Handler[*pb.Job]{Slots: 4, TimeLimit: 5 * time.Minute, Handle: func(ctx context.Context, job *pb.Job) error {
			return r.report(ctx, job, github.PriorityBot)
		}}),
		r.replyWorker(),
	}
}

// reportFirst passes a bot's pull request on to the backlog, where waiting for the budget holds up no person.
func (r *Reporter) reportFirst(ctx context.Context, job *pb.Job) error {
	pull, _, err := r.Records.Pull(ctx, job)
	if err != nil {
		return err
	}
	if pull.GetAuthorIsBot() {
		return queue.ReportBacklog.Publish(ctx, r.Queue, job)
	}
	return r.report(ctx, job, github.PriorityVerdict)
}

// report goes by the current records, whichever generation asked. The priority is that of a check which is still pending.
func (r *Reporter) report(ctx context.Context, job *pb.Job, pending github.Priority) error {
	return r.Records.WithThreadLease(ctx, job.GetRepositoryId(), job.GetNumber(), func(ctx context.Context) error {
		t, err := r.load(ctx, job)
		if err != nil || t == nil {
			return err
		}
		if t.pull.GetShadow() {
			return t.leaveNothingPending(ctx)
		}
		if t.verdict == nil {
			t.checks = r.GitHub.Repo(github.RepoOf(t.pull.GetRepository()), pending)
		}
		// One refused write must not keep the others back.
		checkErr := t.reconcileCheck(ctx)
		if t.pull.GetMergeGroup() {
			return checkErr
		}
		if !t.pull.GetOpen() {
			return mostHopeful(checkErr, t.countOutcomes(ctx))
		}
		if err := t.adopt(ctx); err != nil {
			return mostHopeful(checkErr, err)
		}
		return mostHopeful(checkErr, t.reconcileReview(ctx), t.reconcileComments(ctx), t.reconcileSummary(ctx))
	})
}

// mostHopeful prefers an error that leads to another try.
func mostHopeful(errs ...error) (worst error) {
	for _, err := range errs {
		if err != nil && (worst == nil || fault.IsPermanent(worst)) {
			worst = err
		}
	}
	return worst
}

func (r *Reporter) load(ctx context.Context, job *pb.Job) (*thread, error) {
	pull, read, err := r.Records.Pull(ctx, job)
	if err != nil || read == 0 {
		return nil, err
	}
	mode, err := r.Gate.Pass(ctx, pull.GetRepository(), pull.GetTopics())
	if err != nil {
		return nil, err
	}
	pull.Shadow = pull.GetShadow() || mode != pb.Mode_MODE_ON
	priority := github.PriorityPerson
	if pull.GetAuthorIsBot() {
		priority = github.PriorityBot
	}
	repo := github.RepoOf(pull.GetRepository())
	t := &thread{
		Reporter: r, pull: pull, number: int(pull.GetNumber()),
		checks: r.GitHub.Repo(repo, github.PriorityVerdict), comments: r.GitHub.Repo(repo, priority),
	}
	t.poster = poster{r.GitHub, t.save}
	if t.posted, t.revision, err = r.Records.Posted(ctx, job); err != nil {
		return nil, err
	}
	if t.verdict, _, err = r.Records.Verdict(records.StageJob(pull, pull.GetTests())).Load(ctx); err != nil {
		return nil, err
	}
	if t.verdict != nil {
		t.verdict.Verdict = verify.ForPublic(t.verdict.GetVerdict())
	}
	if t.review, _, err = r.Records.Review(records.StageJob(pull, pull.GetReview())).Load(ctx); err != nil {
		return nil, err
	}
	if t.history, err = r.Records.History(ctx, job); err != nil {
		return nil, err
	}
	if t.feedback, err = r.Records.Feedback(ctx, job); err != nil {
		return nil, err
	}
	if t.review != nil {
		t.review.Review = review.ApplyVerdict(t.review.GetReview(), t.verdict.GetVerdict())
	}
	return t, nil
}
