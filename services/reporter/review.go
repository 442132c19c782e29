package reporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/report"
)

// writeReview posts the generation's one review, if it is due.
func (t *thread) writeReview(ctx context.Context, page report.Page) error {
	if earlier := t.Posted.GetReview(); earlier != nil {
		if err := t.resolveIntent(ctx, &earlier.UnsureUntil, t.findReview); err != nil {
			return err
		}
	}
	due, isDue := page.Review(time.Now())
	if !isDue {
		return nil
	}
	if err := t.stillCurrent(ctx); err != nil {
		return err
	}
	review := github.NewReview{CommitID: due.Intent.GetHeadSha(), Body: due.Body}
	for _, comment := range due.Comments {
		review.Comments = append(review.Comments, github.NewReviewComment(comment))
	}
	t.Posted.Review = due.Intent
	err := t.post(ctx, &due.Intent.UnsureUntil, func(ctx context.Context) error {
		if _, err := t.comments.CreateReview(ctx, t.number(), review); err != nil {
			return fmt.Errorf("post the review: %w", err)
		}
		report.ConfirmReview(t.Posted)
		return nil
	})
	if errors.Is(err, github.ErrRejected) {
		return t.onRejectedReview(ctx, err)
	}
	return err
}

// onRejectedReview moves a review's findings to the summary, since GitHub does not say which comment it could not
// place. A lock gets the same answer from GitHub, but it may be lifted, so then the review stays due.
func (t *thread) onRejectedReview(ctx context.Context, rejection error) error {
	locked, err := t.isLocked(ctx)
	if err != nil {
		return err
	}
	if locked {
		return rejection
	}
	t.Log.Warn("GitHub refused a review; its findings go into the summary", zap.Error(rejection))
	report.GiveUpReview(t.Posted)
	return t.save(ctx)
}

// findReview looks for the review of the stored intent, and notes it as posted if it is there.
func (t *thread) findReview(ctx context.Context) (bool, error) {
	reviews, err := t.comments.Reviews(ctx, t.number())
	if err != nil {
		return false, fmt.Errorf("list the reviews: %w", err)
	}
	for _, review := range reviews {
		id, own, err := t.ownMarker(ctx, review.Author, review.Body, report.ReviewMarker)
		if err != nil {
			return false, err
		}
		if own && id == report.ReviewID(t.Posted.GetReview()) {
			report.ConfirmReview(t.Posted)
			return true, nil
		}
	}
	return false, nil
}
