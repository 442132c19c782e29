package prove

import (
	"context"
	"fmt"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// StepFunc does the step that a record is at.
type StepFunc func(context.Context, Target, *pb.ProofRecord) Result

// GiveUp returns a step that ends a proof with the given cause.
func GiveUp(cause error) StepFunc {
	return func(context.Context, Target, *pb.ProofRecord) Result { return Result{Err: fault.Permanent(cause)} }
}

// Stepper is one role's share in a queued proof.
type Stepper struct {
	Guard Guard
	// Handles reports whether the record's step is for this role.
	Handles func(*pb.ProofRecord) bool
	Step    StepFunc
	// Store replaces the record, and fails if that has changed since it was read.
	Store func(context.Context, *pb.ProofRecord) error
	// PassOn publishes the job that follows a record.
	PassOn func(context.Context, *pb.ProofJob, *pb.ProofRecord) error
}

// Run does the record's step while the proof is wanted, stores the result and passes the proof on.
// A record at another role's step is only passed on, because an earlier delivery may have stopped before that.
func (s Stepper) Run(ctx context.Context, job *pb.ProofJob, record *pb.ProofRecord) error {
	return WhileWanted(ctx, s.Guard, job, record, func(ctx context.Context, target Target) error {
		if !s.Handles(record) {
			return s.PassOn(ctx, job, record)
		}
		result := s.Step(ctx, target, record)
		if result.IsWorthRetrying() {
			return result.Err
		}
		next := Next(record, result)
		if err := s.Store(ctx, next); err != nil {
			return fmt.Errorf("store the proof: %w", err)
		}
		return s.PassOn(ctx, job, next)
	})
}
