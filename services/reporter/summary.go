package reporter

import (
	"context"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/report"
	"github.com/assaybot/assay/internal/pb"
)

// writeSummary edits the one summary in place. It posts another only if someone has deleted it.
func (t *thread) writeSummary(ctx context.Context, page report.Page) error {
	posted := t.Posted.GetSummary()
	find := func(ctx context.Context) (bool, error) { return t.findSummary(ctx, posted) }
	if err := t.resolveIntent(ctx, &posted.UnsureUntil, find); err != nil {
		return err
	}
	body, write := page.Summary()
	if !write {
		return nil
	}
	if err := t.stillCurrent(ctx); err != nil {
		return err
	}
	if posted.GetId() != 0 {
		// The edit may take effect with no answer, so until one comes the text is unknown.
		posted.Digest = ""
		if err := t.save(ctx); err != nil {
			return err
		}
		err := t.comments.EditComment(ctx, posted.GetId(), body)
		if err == nil {
			posted.Digest = report.SummaryDigest(body)
			return t.save(ctx)
		}
		if !errors.Is(err, github.ErrNotFound) {
			return fmt.Errorf("edit the summary: %w", err)
		}
		posted.Id = 0
	}
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) error {
		id, err := t.comments.CreateComment(ctx, t.number(), body)
		if err != nil {
			return fmt.Errorf("post the summary: %w", err)
		}
		posted.Id = id
		posted.Digest = report.SummaryDigest(body)
		return nil
	})
}

// findSummary looks for Assay's summary on GitHub, and notes it in into if it is there.
func (t *thread) findSummary(ctx context.Context, into *pb.PostedSummary) (bool, error) {
	comments, err := t.comments.Comments(ctx, t.number())
	if err != nil {
		return false, fmt.Errorf("list the comments: %w", err)
	}
	for _, comment := range comments {
		_, own, err := t.ownMarker(ctx, comment.Author, comment.Body, report.SummaryMarker)
		if err != nil {
			return false, err
		}
		if own {
			into.Id = comment.ID
			into.Digest = report.SummaryDigest(comment.Body)
			return true, nil
		}
	}
	return false, nil
}
