package reviewer

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// proofStep does the step that a record is at.
type proofStep func(context.Context, prove.Target, *pb.ProofRecord) prove.Result

func (r *Reviewer) onProof(ctx context.Context, job *pb.ProofJob) error {
	return r.stepProof(ctx, job, r.writeProof)
}

// giveUpProof ends a proof whose job becomes a dead letter.
func (r *Reviewer) giveUpProof(ctx context.Context, job *pb.ProofJob, cause error) error {
	return r.stepProof(ctx, job, func(context.Context, prove.Target, *pb.ProofRecord) prove.Result {
		return prove.Result{Err: fault.Permanent(cause)}
	})
}

// stepProof does a proof's step if that needs the model, and passes the proof on.
func (r *Reviewer) stepProof(ctx context.Context, job *pb.ProofJob, step proofStep) error {
	stored := r.Results.Proof(job)
	record, read, err := stored.Load(ctx)
	if err != nil {
		return fmt.Errorf("read the proof: %w", err)
	}
	if record == nil {
		return nil // It has expired, or was purged.
	}
	return prove.WhileWanted(ctx, r.Guard, job, record, func(ctx context.Context, target prove.Target) error {
		if !prove.NeedsModel(record) {
			return r.passProofOn(ctx, job, record)
		}
		result := step(ctx, target, record)
		if result.IsWorthRetrying() {
			return result.Err
		}
		next := prove.Next(record, result)
		if _, err := stored.Swap(ctx, next, read); err != nil {
			return fmt.Errorf("store the proof: %w", err)
		}
		return r.passProofOn(ctx, job, next)
	})
}

// passProofOn publishes a proof's next step. An ended proof goes to its review, or as a reply to its issue.
func (r *Reviewer) passProofOn(ctx context.Context, job *pb.ProofJob, record *pb.ProofRecord) error {
	if !prove.HasEnded(record) {
		return r.Queue.AdvanceProof(ctx, job, record)
	}
	issue := job.GetIssue()
	if issue == nil {
		return queue.Aggregate.Publish(ctx, r.Queue, job.GetReview())
	}
	reply := &pb.Reply{
		Body:         prove.Evidence(record.GetProof(), false),
		Usage:        record.GetUsage(),
		WrittenAt:    timestamppb.Now(),
		PrivateCause: record.GetProof().GetPrivateCause(),
	}
	_, err := r.Replies.To(issue).Swap(ctx, reply, 0)
	if errors.Is(err, records.ErrConflict) {
		err = nil // An earlier delivery of this job stored it.
	}
	if err != nil {
		return fmt.Errorf("store the reply: %w", err)
	}
	return queue.Reply.Publish(ctx, r.Queue, issue)
}

func (r *Reviewer) writeProof(ctx context.Context, target prove.Target, record *pb.ProofRecord) prove.Result {
	m, _ := r.Models.For(target.Repository, target.Number)
	if m == nil {
		return prove.Result{Err: fault.Plain("no model is set for this repository")}
	}
	resolved, err := settings.Decode(target.Settings)
	if err != nil {
		return prove.Result{Err: err}
	}
	change, release, err := target.Open(ctx, r.Source)
	if err != nil {
		return prove.Result{Err: err}
	}
	defer release()
	claim := prove.Claim{Change: change, Rules: reader.ForReview(resolved)}
	if report := record.GetReport(); report != nil {
		// The result is a reply, so it also obeys what the portal leaves out of answers.
		curation, err := r.Assistants.Curation(ctx, target.Repository.GetId())
		if err != nil {
			return prove.Result{Err: fmt.Errorf("read the paths that are left out: %w", err)}
		}
		claim.Rules = claim.Rules.Excluding(curation.GetExclude())
		claim.Suspects = r.Suspects(ctx, target.Repository.GetId(), prove.ReportText(report))
	}
	return prove.WriteStep(ctx, m, claim, record)
}
