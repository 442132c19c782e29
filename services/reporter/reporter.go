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
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
)

// Reporter is the role and what it needs.
type Reporter struct {
	Findings records.Findings
	Leases   records.Leases
	Posts    records.Posts
	Pulls    records.Pulls
	Replies  records.Replies
	Results  records.Results

	Queue  *queue.Queue
	Gate   *rollout.Gate
	GitHub *github.Client
	Log    *zap.Logger

	// NeutralErrors concludes a check whose tests could not run as neutral, which does not block a merge.
	NeutralErrors bool
	// PortalURL, if set, is where checks link to.
	PortalURL string
}

// Workers are the role's consumers.
func (r *Reporter) Workers() []queue.Worker {
	return []queue.Worker{
		queue.Report.Worker(queue.Handler[*pb.Job]{Slots: 8, TimeLimit: 5 * time.Minute, Handle: r.reportFirst}),
		queue.ReportBacklog.Worker(
			queue.Handler[*pb.Job]{
				Slots:     4,
				TimeLimit: 5 * time.Minute,
				Handle: func(ctx context.Context, job *pb.Job) error {
					return r.report(ctx, job, github.PriorityBot)
				},
			},
		),
		r.replyWorker(),
	}
}

// reportFirst passes a bot's pull request on to the backlog, where waiting for the budget holds up no person.
func (r *Reporter) reportFirst(ctx context.Context, job *pb.Job) error {
	pr, _, err := r.Pulls.Load(ctx, job)
	if err != nil {
		return err
	}
	if pr.GetAuthorIsBot() {
		return queue.ReportBacklog.Publish(ctx, r.Queue, job)
	}
	return r.report(ctx, job, github.PriorityVerdict)
}

// report goes by the current records, whichever generation asked. The priority is that of a check which is still
// pending.
func (r *Reporter) report(ctx context.Context, job *pb.Job, pending github.Priority) error {
	return r.Leases.WithThread(ctx, job.GetRepositoryId(), job.GetNumber(), func(ctx context.Context) error {
		t, err := r.load(ctx, job)
		if err != nil || t == nil {
			return err
		}
		if t.pr.GetShadow() {
			return t.leaveNothingPending(ctx)
		}
		if t.verdict == nil {
			t.checks = r.GitHub.Repo(github.RepoOf(t.pr.GetRepository()), pending)
		}
		// One refused write must not keep the others back.
		checkErr := t.reconcileCheck(ctx)
		if t.pr.GetMergeGroup() {
			return checkErr
		}
		if !t.pr.GetOpen() {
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
	pr, read, err := r.Pulls.Load(ctx, job)
	if err != nil || read == 0 {
		return nil, err
	}
	mode, err := r.Gate.Pass(ctx, pr.GetRepository(), pr.GetTopics())
	if err != nil {
		return nil, err
	}
	pr.Shadow = pr.GetShadow() || mode != pb.Mode_MODE_ON
	priority := github.PriorityPerson
	if pr.GetAuthorIsBot() {
		priority = github.PriorityBot
	}
	repo := github.RepoOf(pr.GetRepository())
	t := &thread{
		Reporter: r, pr: pr, number: int(pr.GetNumber()),
		checks: r.GitHub.Repo(repo, github.PriorityVerdict), comments: r.GitHub.Repo(repo, priority),
	}
	t.poster = poster{r.GitHub, t.save}
	if t.posted, t.revision, err = r.Posts.Load(ctx, job); err != nil {
		return nil, err
	}
	if t.verdict, _, err = r.Results.Verdict(pull.TestsJob(pr)).Load(ctx); err != nil {
		return nil, err
	}
	if t.verdict != nil {
		t.verdict.Verdict = verify.ForPublic(t.verdict.GetVerdict())
	}
	if t.review, _, err = r.Results.Review(pull.ReviewJob(pr)).Load(ctx); err != nil {
		return nil, err
	}
	if t.history, err = r.Findings.History(ctx, job); err != nil {
		return nil, err
	}
	if t.feedback, err = r.Findings.Feedback(ctx, job); err != nil {
		return nil, err
	}
	if t.review != nil {
		t.review.Review = review.ApplyVerdict(t.review.GetReview(), t.verdict.GetVerdict())
	}
	return t, nil
}
