package sandbox

import (
	"context"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

// proofWorker has one slot, apart from the verdicts', so no verdict ever waits for a proof.
func (s *Sandbox) proofWorker() queue.Worker {
	return queue.ProofRun.Worker(queue.Handler[*pb.ProofJob]{
		Slots: 1, TimeLimit: s.TimeLimit,
		Handle: func(ctx context.Context, job *pb.ProofJob) error { return s.stepProof(ctx, job, s.runProof) },
		GiveUp: func(ctx context.Context, job *pb.ProofJob, cause error) error {
			return s.stepProof(
				ctx, job, func(context.Context, *pb.ProofRecord, *pb.Pull) error { return fault.Permanent(cause) },
			)
		},
	})
}

func (s *Sandbox) stepProof(
	ctx context.Context, job *pb.ProofJob, run func(context.Context, *pb.ProofRecord, *pb.Pull) error,
) error {
	record, err := s.Results.WhileProving(
		ctx,
		s.Guard,
		job,
		func(ctx context.Context, record *pb.ProofRecord, pr *pb.Pull) error {
			step := record.GetStep()
			if step != pb.ProofRecord_STEP_RUN && step != pb.ProofRecord_STEP_RERUN {
				return nil
			}
			if err := run(ctx, record, pr); err != nil && !fault.IsPermanent(err) {
				return err
			} else if err != nil && step == pb.ProofRecord_STEP_RUN {
				record.Proof = prove.Failed(record.GetProof(), err)
			}
			if record.Step = pb.ProofRecord_STEP_ENDED; record.GetProof().GetNeedsRepair() {
				record.Step = pb.ProofRecord_STEP_WRITE
			}
			return nil
		},
	)
	if err != nil || record == nil {
		return err
	}
	return s.Queue.AdvanceProof(ctx, job, record)
}

func (s *Sandbox) runProof(ctx context.Context, record *pb.ProofRecord, pr *pb.Pull) error {
	if waiting, err := s.Queue.VerdictsWaiting(ctx); err != nil {
		return err
	} else if waiting {
		return fault.Wait("the verdicts, which go first", s.ProofPause)
	}
	change, release, err := source.OpenChange(ctx, s.Source, pr)
	if err != nil {
		return err
	}
	defer release()
	request, err := s.request(pr, change)
	if err != nil {
		return err
	}
	lab := prove.Lab{Verifier: s.Verifier, Request: request}
	if record.GetStep() == pb.ProofRecord_STEP_RERUN {
		return lab.Rerun(ctx, record.GetProof())
	}
	return lab.Run(ctx, record.GetProof())
}
