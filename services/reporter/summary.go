package reporter

import (
	"context"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// reconcileSummary keeps one comment, and posts another only if someone deleted it.
func (t *thread) reconcileSummary(ctx context.Context) error {
	posted := t.posted.GetSummary()
	err := t.settle(
		ctx, &posted.UnsureUntil, func(ctx context.Context) (bool, error) { return t.findSummary(ctx, posted) },
	)
	if err != nil || !t.hasNews() {
		return err
	}
	// The generation makes each review write, and so notice a summary that was deleted.
	body := markdown.Marker(summaryMarker, fmt.Sprint(t.pr.GetReview().GetGeneration())) + "\n" + t.summary()
	if posted.GetDigest() == digest(body) {
		return nil
	}
	if err := t.stillCurrent(ctx); err != nil {
		return err
	}
	if posted.GetId() != 0 {
		err := t.comments.EditComment(ctx, posted.GetId(), body)
		if err == nil {
			posted.Digest = digest(body)
			return t.save(ctx)
		}
		if !errors.Is(err, github.ErrNotFound) {
			return err
		}
		posted.Id = 0
	}
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) (err error) {
		if posted.Id, err = t.comments.CreateComment(ctx, t.number, body); err == nil {
			posted.Digest = digest(body)
		}
		return err
	})
}

// hasNews spares people a notification that only says that work is under way,
// and the budget an edit that the check already tells.
func (t *thread) hasNews() bool {
	if check := t.posted.GetCheck(); t.verdict == nil && t.pr.GetTests().GetHeldBecause() == "" &&
		check.GetConcluded() && check.GetGeneration() == t.pr.GetTests().GetGeneration() {
		return false // The results have expired, and the summary knows more than the records do.
	}
	// A review that broken settings hold would otherwise look forgotten.
	told := t.posted.GetSummary().GetId() != 0 || len(t.pr.GetSettingsProblems()) > 0
	if told && t.isHeld() {
		return true
	}
	// A held review is news only if its scan found a secret.
	reviewed := t.review != nil && (!t.isHeld() || len(t.review.GetReview().GetFindings()) > 0)
	if reviewed || t.pr.GetTests().GetHeldBecause() != "" {
		return true
	}
	if t.verdict == nil {
		return false
	}
	outcome := t.verdict.GetVerdict().GetOutcome()
	uneventful := outcome == pb.Outcome_OUTCOME_PASSED || outcome == pb.Outcome_OUTCOME_NO_TESTS
	return !uneventful || t.isHeld() || t.posted.GetSummary().GetId() != 0
}

func (t *thread) findSummary(ctx context.Context, into *pb.PostedSummary) (bool, error) {
	comments, err := t.comments.Comments(ctx, t.number)
	if err != nil {
		return false, err
	}
	for _, comment := range comments {
		if _, own, err := t.ownMarker(ctx, comment.Author, comment.Body, summaryMarker); err != nil {
			return false, err
		} else if own {
			into.Id, into.Digest = comment.ID, digest(comment.Body)
			return true, nil
		}
	}
	return false, nil
}
