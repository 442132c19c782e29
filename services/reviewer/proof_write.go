package reviewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

func (r *Reviewer) proofWorker() queue.Worker {
	return queue.ProofWrite.Worker(queue.Handler[*pb.ProofJob]{
		Slots: r.Slots, TimeLimit: 20 * time.Minute,
		Handle: func(ctx context.Context, job *pb.ProofJob) error { return r.stepProof(ctx, job, r.writeProof) },
		GiveUp: func(ctx context.Context, job *pb.ProofJob, cause error) error {
			return r.stepProof(
				ctx, job,
				func(context.Context, *pb.ProofJob, *pb.ProofRecord, *pb.Pull) error { return fault.Permanent(cause) },
			)
		},
	})
}

func (r *Reviewer) stepProof(
	ctx context.Context, job *pb.ProofJob, write func(context.Context, *pb.ProofJob, *pb.ProofRecord, *pb.Pull) error,
) error {
	record, err := r.Results.WhileProving(
		ctx,
		r.Guard,
		job,
		func(ctx context.Context, record *pb.ProofRecord, pr *pb.Pull) error {
			if record.GetStep() != pb.ProofRecord_STEP_WRITE {
				return nil
			}
			if err := write(ctx, job, record, pr); fault.IsPermanent(err) {
				record.Proof = prove.Failed(record.GetProof(), err)
			} else if err != nil {
				return err
			}
			if prove.IsRunnable(record.GetProof()) {
				record.Step = pb.ProofRecord_STEP_RUN
			} else if !record.GetProof().GetNeedsRepair() {
				record.Step = pb.ProofRecord_STEP_ENDED
			}
			return nil
		},
	)
	switch {
	case err != nil || record == nil:
		return err
	case record.GetStep() != pb.ProofRecord_STEP_ENDED:
		return r.Queue.AdvanceProof(ctx, job, record)
	case job.GetIssue() == nil:
		return queue.Aggregate.Publish(ctx, r.Queue, job.GetReview())
	}
	reply := &pb.Reply{
		Body: prove.Evidence(record.GetProof(), false), Usage: record.GetUsage(), WrittenAt: timestamppb.Now(),
		PrivateCause: record.GetProof().GetPrivateCause(),
	}
	if _, err := r.Replies.To(job.GetIssue()).Swap(ctx, reply, 0); err != nil && !errors.Is(err, records.ErrConflict) {
		return err
	}
	return queue.Reply.Publish(ctx, r.Queue, job.GetIssue())
}

func (r *Reviewer) writeProof(ctx context.Context, job *pb.ProofJob, record *pb.ProofRecord, pr *pb.Pull) error {
	m, _ := r.Models.For(pr.GetRepository(), cmp.Or(pr.GetNumber(), job.GetIssue().GetNumber()))
	if m == nil {
		return fault.Plain("no model is set for this repository")
	}
	rules, err := r.proofRules(ctx, job, pr)
	if err != nil {
		return err
	}
	change, release, err := source.OpenChange(ctx, r.Source, pr)
	if err != nil {
		return err
	}
	defer release()
	claim := prove.Claim{Change: change, Rules: rules, Finding: record.GetFinding()}
	if report := record.GetReport(); report != nil {
		report.HeadSha, claim.Report = change.Head, report.GetTitle()+"\n\n"+report.GetDescription()
		claim.Suspects = r.Suspects(ctx, job.GetRepositoryId(), claim.Report)
	}
	record.Usage = cmp.Or(record.GetUsage(), &pb.Usage{})
	record.Proof, err = prove.Write(ctx, m, claim, record.GetProof(), record.GetUsage())
	return err
}

// proofRules are the review's. An issue's proof also obeys what the portal leaves out of answers.
func (r *Reviewer) proofRules(ctx context.Context, job *pb.ProofJob, pr *pb.Pull) (reader.Rules, error) {
	resolved, err := settings.Decode(pr.GetSettings())
	if err != nil {
		return reader.Rules{}, err
	}
	if job.GetIssue() == nil {
		return reader.ForReview(resolved), nil
	}
	curation, err := r.Assistants.Curation(ctx, job.GetRepositoryId())
	if err != nil {
		return reader.Rules{}, fmt.Errorf("read the paths that are left out: %w", err)
	}
	return reader.ForReview(resolved).Excluding(curation.GetExclude()), nil
}
