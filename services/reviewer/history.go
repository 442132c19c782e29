package reviewer

import (
	"context"
	"fmt"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

// rememberSecrets stores secrets as soon as they are found. A force-push may remove one before any model has answered.
func (r *Reviewer) rememberSecrets(ctx context.Context, job *pb.Job, input *pb.ReviewInput) error {
	err := r.Findings.UpdateHistory(ctx, job, func(history *pb.History) (*pb.History, error) {
		return review.HistoryAfterScan(history, job.GetGeneration(), input), nil
	})
	if err != nil {
		return fmt.Errorf("remember the secrets: %w", err)
	}
	return nil
}

func (r *Reviewer) rememberReview(
	ctx context.Context, job *pb.Job, input *pb.ReviewInput, next *pb.ReviewRecord,
) error {
	if !next.GetReady() {
		return nil
	}
	err := r.Findings.UpdateHistory(ctx, job, func(history *pb.History) (*pb.History, error) {
		return review.HistoryAfterReview(history, job.GetGeneration(), input, next), nil
	})
	if err != nil {
		return fmt.Errorf("remember the review: %w", err)
	}
	return nil
}
