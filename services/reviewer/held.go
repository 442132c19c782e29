package reviewer

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

func isHeld(pr *pb.Pull) bool { return pr.GetReview().GetHeldBecause() != "" }

// aggregateUnlessHeld leaves a held review alone: it has no parts, and starts no proofs.
func (r *Reviewer) aggregateUnlessHeld(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	if isHeld(pr) {
		return nil
	}
	return r.aggregate(ctx, job, pr)
}

// scanOnly is all of a held review: the secret scan, with no part, no proof and no model.
func (r *Reviewer) scanOnly(ctx context.Context, job *pb.Job, pr *pb.Pull) error {
	stored := r.Results.Review(job)
	previous, revision, err := stored.Load(ctx)
	if err != nil {
		return fmt.Errorf("load the review: %w", err)
	}
	if previous.GetEndedAt() == nil {
		input, err := r.readChange(ctx, job, pr)
		if err != nil {
			return err
		}
		scanned := review.Aggregate(input, nil)
		// Nobody described this head, so the summary keeps what the last review said.
		scanned.Walkthrough = nil
		record := &pb.ReviewRecord{Review: scanned, Ready: true, Complete: true, EndedAt: timestamppb.Now()}
		revision, err = stored.Swap(ctx, record, revision)
		if err != nil {
			return fmt.Errorf("store the review: %w", err)
		}
	}
	if err := r.Queue.LeaveLane(ctx, queue.Prepare, job); err != nil {
		return err
	}
	return r.announce(ctx, job, revision)
}

// rememberSecrets stores them as soon as they are found. A force-push may remove one before any model has answered.
func (r *Reviewer) rememberSecrets(ctx context.Context, job *pb.Job, input *pb.ReviewInput) error {
	scanned := review.Aggregate(input, nil)
	err := r.Findings.ReviseFindings(ctx, job, func(history *pb.History) []*pb.Finding {
		return review.RememberSecrets(history, scanned)
	})
	if err != nil {
		return fmt.Errorf("remember the secrets: %w", err)
	}
	return nil
}
