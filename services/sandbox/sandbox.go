// Package sandbox runs a pull request's tests and stores the verdict.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
)

// Sandbox is the role and what it needs.
type Sandbox struct {
	Pulls   records.Pulls
	Results records.Results

	Queue    *queue.Queue
	Gate     *rollout.Gate
	Metrics  *telemetry.Metrics
	Source   source.Opener
	Verifier *verify.Verifier
	// Credentials gives what the operator has granted a repository's install phase.
	Credentials func(*pb.Repository) map[string]string
	// Profile sums up the operator's images and limits. It is part of the cache's keys.
	Profile string

	// Slots is how many pull requests are tested at a time.
	Slots int
	// TimeLimit ends a job whose own limits failed to.
	TimeLimit time.Duration
	// ProofPause is how long a proof steps back when verdicts are waiting.
	ProofPause time.Duration
}

// Workers are the role's consumers.
func (s *Sandbox) Workers() []queue.Worker {
	return []queue.Worker{s.proofWorker(), queue.Verify.Worker(queue.Handler[*pb.Job]{
		Slots: s.Slots, TimeLimit: s.TimeLimit, GiveUp: s.giveUp,
		Handle: func(ctx context.Context, job *pb.Job) error {
			if err := s.Queue.LeaveLane(ctx, queue.Verify, job); err != nil {
				return err
			}
			return s.Pulls.WhileCurrent(
				ctx,
				s.Gate,
				job,
				(*pb.Pull).GetTests,
				func(ctx context.Context, pr *pb.Pull) error {
					return s.handle(ctx, job, pr)
				},
			)
		},
	})}
}

func (s *Sandbox) handle(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	previous, _, err := s.Results.Verdict(job).Load(ctx)
	if err != nil {
		return err
	}
	if previous != nil && !previous.GetProvisional() {
		return s.announce(ctx, job)
	}
	verdict, err := s.verify(ctx, pr)
	if err == nil {
		s.Metrics.StageEnded("tests", view.OutcomeName(verdict), pr.GetTests().GetStartedAt().AsTime())
		return s.store(ctx, job, &pb.VerdictRecord{Verdict: verdict})
	}
	if _, outage := fault.AsOutage(err); outage && verdict != nil && previous == nil {
		s.Metrics.StageEnded("tests", view.OutcomeName(verdict), pr.GetTests().GetStartedAt().AsTime())
		// With no engine the check would stay pending and say nothing.
		return errors.Join(err, s.store(ctx, job, &pb.VerdictRecord{Verdict: verdict, Provisional: true}))
	}
	if verdict != nil {
		return explainedError{err, verdict}
	}
	return err
}

// explainedError carries the log of a failed try to giveUp.
type explainedError struct {
	error
	verdict *pb.Verdict
}

func (e explainedError) Unwrap() error { return e.error }

func (s *Sandbox) giveUp(ctx context.Context, job *pb.Job, cause error) error {
	explained := explainedError{verdict: verify.Failure(cause)}
	errors.As(cause, &explained)
	return s.store(ctx, job, &pb.VerdictRecord{Verdict: explained.verdict})
}

// store never replaces a final verdict: two workers may have run the same job.
func (s *Sandbox) store(ctx context.Context, job *pb.Job, record *pb.VerdictRecord) error {
	stored := s.Results.Verdict(job)
	previous, read, err := stored.Load(ctx)
	if err != nil {
		return err
	}
	if record.EndedAt = timestamppb.Now(); previous == nil || previous.GetProvisional() {
		if _, err := stored.Swap(ctx, record, read); err != nil {
			return err
		}
	}
	return s.announce(ctx, job)
}

// announce tells the reviewer too, whose proofs wait for the verdict.
func (s *Sandbox) announce(ctx context.Context, job *pb.Job) error {
	if err := queue.Report.Publish(ctx, s.Queue, job); err != nil {
		return err
	}
	pr, _, err := s.Pulls.Load(ctx, job)
	if err != nil || pr.GetReview().GetHeldBecause() != "" {
		return err
	}
	return queue.Aggregate.Publish(ctx, s.Queue, pull.ReviewJob(pr))
}

func (s *Sandbox) request(pr *pb.Pull, change source.Change) (verify.Request, error) {
	resolved, err := settings.Decode(pr.GetSettings())
	return verify.Request{
		Change:        change,
		RepositoryKey: strconv.FormatInt(pr.GetRepository().GetId(), 10),
		Settings:      resolved.Tests,
		Fork:          pr.GetFork(),
		Credentials:   s.Credentials(pr.GetRepository()), Posted: true,
	}, err
}

func (s *Sandbox) verify(ctx context.Context, pr *pb.Pull) (*pb.Verdict, error) {

	change, release, err := s.Source.OpenPull(ctx, pr)
	if err != nil {
		return nil, err
	}
	defer release()

	request, err := s.request(pr, change)
	if err != nil {
		return nil, err
	}
	inputs, err := json.Marshal([]any{
		verify.Rules, s.Profile, change.Base, change.Head, request.Settings, pr.GetFork(),
		pr.GetTests().GetReruns(),
	})
	if err != nil {
		return nil, err
	}
	cache := s.Results.CachedVerdict(pr.GetRepository().GetId(), inputs)
	if cached, _, err := cache.Load(ctx); err != nil || cached != nil {
		return cached, err
	}
	verdict, err := s.Verifier.Verify(ctx, request)
	if outcome := verdict.GetOutcome(); err == nil && outcome != pb.Outcome_OUTCOME_ERROR &&
		outcome != pb.Outcome_OUTCOME_TIMED_OUT {
		_ = cache.Save(ctx, verdict) // Only a later job would miss it.
	}
	return verdict, err
}
