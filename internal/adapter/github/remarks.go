package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// FindingMarker is the kind of marker on a finding's inline comment. Its value is the finding's id.
const FindingMarker = "finding"

// Remarks are the comments around one on a pull request: the conversation, or its thread on the diff.
type Remarks struct {
	// All is oldest first.
	All []Remark
	// At is the place of the comment that was asked for.
	At int
	// Finding is the id of Assay's finding that the thread starts with, if it does.
	Finding string
}

// Remark is a comment of either kind.
type Remark struct {
	Comment
	// Own is set for what Assay wrote, which with a token is not all that its login wrote.
	Own bool
	// Path and Line are set on the diff.
	Path string
	Line int
}

// Remarks gives ErrNotFound if the target's comment is not there.
func (r *RepoClient) Remarks(ctx context.Context, target *pb.ReplyTarget) (remarks Remarks, err error) {
	if target.GetKind() == pb.ThreadKind_THREAD_KIND_REVIEW_THREAD {
		remarks.All, err = r.threadOf(ctx, int(target.GetNumber()), target.GetCommentId())
	} else {
		var comments []Comment
		comments, err = r.Comments(ctx, int(target.GetNumber()))
		for _, comment := range comments {
			remarks.All = append(remarks.All, Remark{Comment: comment})
		}
	}
	if err != nil {
		return remarks, err
	}
	if remarks.At = slices.IndexFunc(
		remarks.All,
		func(r Remark) bool { return r.ID == target.GetCommentId() },
	); remarks.At < 0 {
		return remarks, fmt.Errorf("comment %d: %w", target.GetCommentId(), ErrNotFound)
	}
	login, err := r.client.Login(ctx)
	for i, remark := range remarks.All {
		remarks.All[i].Own = strings.EqualFold(remark.Author, login) && strings.HasPrefix(remark.Body, "<!-- assay:")
	}
	if first := remarks.All[0]; first.Own {
		remarks.Finding, _ = markdown.FindMarker(first.Body, FindingMarker)
	}
	return remarks, err
}

func (r *RepoClient) threadOf(ctx context.Context, number int, commentID int64) (thread []Remark, err error) {
	comments, err := r.ReviewComments(ctx, number)
	first := commentID
	for _, c := range comments {
		if c.ID == commentID && c.InReplyTo != 0 {
			first = c.InReplyTo
		}
	}
	for _, c := range comments {
		if c.ID == first || c.InReplyTo == first {
			comment := Comment{
				ID:          c.ID,
				Author:      c.Author,
				AuthorIsBot: c.AuthorIsBot,
				Body:        c.Body,
				CreatedAt:   c.CreatedAt,
				URL:         c.URL,
			}
			thread = append(thread, Remark{Comment: comment, Path: c.Path, Line: c.Line})
		}
	}
	return thread, err
}
