package reporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// The record of a long-lived pull request must stay under its size limit.
const maxRememberedFindings = 2000

// reconcileReview posts at most one review for each generation. Findings that
// come too late for it, or that GitHub refuses, appear in the summary.
func (t *thread) reconcileReview(ctx context.Context) error {
	if err := t.settleReview(ctx); err != nil {
		return err
	}
	generation := t.pr.GetReview().GetGeneration()
	if !t.review.GetReady() || time.Now().Before(t.review.GetInlineAfter().AsTime()) ||
		t.posted.GetReview().GetGeneration() == generation {
		return nil
	}
	posted := &pb.PostedReview{HeadSha: t.pr.GetHeadSha(), UnsureGeneration: generation}
	var comments []github.NewReviewComment
	for _, finding := range t.standing() {
		if finding.GetInline() && t.postedFinding(finding.GetId()) == nil {
			comments = append(comments, inlineComment(finding))
			posted.UnsureFindings = append(posted.UnsureFindings, &pb.PostedFinding{
				Proof:              proofDigest(finding),
				Id:                 finding.GetId(),
				Agent:              finding.GetAgent(),
				HeadSha:            t.pr.GetHeadSha(),
				ClaimsBuildFailure: finding.GetClaimsBuildFailure(),
			})
		}
	}
	if len(comments) == 0 {
		return nil
	}
	if err := t.stillCurrent(ctx); err != nil {
		return err
	}
	t.posted.Review = posted
	body := markdown.Marker(reviewMarker, reviewID(posted)) + "\n" + reviewBody(t.pr.GetHeadSha(), len(comments))
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) error {
		_, err := t.comments.CreateReview(
			ctx, t.number, github.NewReview{CommitID: posted.GetHeadSha(), Body: body, Comments: comments},
		)
		switch {
		case err == nil:
			t.confirmReview()
		case errors.Is(err, github.ErrRejected):
			// GitHub does not say which comment it could not place.
			t.Log.Warn("GitHub refused a review; its findings go into the summary", zap.Error(err))
			posted.Generation, posted.UnsureFindings = generation, nil
			return nil
		}
		return err
	})
}

func reviewID(posted *pb.PostedReview) string {
	return fmt.Sprintf("%s.%d", posted.GetHeadSha(), posted.GetUnsureGeneration())
}

func (t *thread) settleReview(ctx context.Context) error {
	posted := t.posted.GetReview()
	if posted == nil {
		return nil
	}
	return t.settle(ctx, &posted.UnsureUntil, func(ctx context.Context) (bool, error) {
		reviews, err := t.comments.Reviews(ctx, t.number)
		if err != nil {
			return false, err
		}
		for _, review := range reviews {
			if id, own, err := t.ownMarker(ctx, review.Author, review.Body, reviewMarker); err != nil {
				return false, err
			} else if own && id == reviewID(posted) {
				t.confirmReview()
				return true, nil
			}
		}
		return false, nil
	})
}

func (t *thread) confirmReview() {
	posted := t.posted.GetReview()
	all := slices.Concat(t.posted.GetFindings(), posted.GetUnsureFindings())
	t.posted.Findings = all[max(0, len(all)-maxRememberedFindings):]
	posted.Generation, posted.UnsureFindings = posted.GetUnsureGeneration(), nil
}

func (t *thread) postedFinding(id string) *pb.PostedFinding {
	for _, finding := range t.posted.GetFindings() {
		if finding.GetId() == id {
			return finding
		}
	}
	return nil
}
