package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// maxRememberedFindings keeps the record of a long-lived pull request under its size limit.
const maxRememberedFindings = 2000

// InlineComment is a finding's comment on the diff.
type InlineComment struct {
	Path, Body string
	// StartLine is zero, or equal to Line, for a comment on one line.
	StartLine, Line int
	// OnBase puts it on the old side of the diff, as a deleted file needs.
	OnBase bool
}

// Review is one review to post, with its inline comments.
type Review struct {
	Body     string
	Comments []InlineComment
	// Intent is to be stored as Posted.Review before the review is sent.
	Intent *pb.PostedReview
}

// Review returns the review that is due, and false if none is. Each generation gets at most one, and only with
// findings that have no comment yet. Findings that come too late for it appear in the summary.
func (p Page) Review(now time.Time) (Review, bool) {
	generation := p.pr.GetReview().GetGeneration()
	waitsForProofs := now.Before(p.review.GetInlineAfter().AsTime())
	if !p.review.GetReady() || waitsForProofs || p.posted.GetReview().GetGeneration() == generation {
		return Review{}, false
	}
	head := p.pr.GetHeadSha()
	due := Review{Intent: &pb.PostedReview{HeadSha: head, UnsureGeneration: generation}}
	for _, finding := range p.standing() {
		if !finding.GetInline() || p.postedFinding(finding.GetId()) != nil {
			continue
		}
		due.Comments = append(due.Comments, inlineComment(finding))
		due.Intent.UnsureFindings = append(due.Intent.UnsureFindings, &pb.PostedFinding{
			Id:                 finding.GetId(),
			Agent:              finding.GetAgent(),
			HeadSha:            head,
			ClaimsBuildFailure: finding.GetClaimsBuildFailure(),
			Proof:              proofDigest(finding),
		})
	}
	due.Body = markdown.Marker(ReviewMarker, ReviewID(due.Intent)) + "\n" + reviewBody(head, len(due.Comments))
	return due, len(due.Comments) > 0
}

// ReviewID is the value of the hidden marker in the review that an intent is for.
func ReviewID(intent *pb.PostedReview) string {
	return fmt.Sprintf("%s.%d", intent.GetHeadSha(), intent.GetUnsureGeneration())
}

// ConfirmReview notes that the intended review is on GitHub, so its findings have their comments.
func ConfirmReview(posted *pb.Posted) {
	all := slices.Concat(posted.GetFindings(), posted.GetReview().GetUnsureFindings())
	posted.Findings = all[max(0, len(all)-maxRememberedFindings):]
	GiveUpReview(posted)
}

// GiveUpReview notes that this generation needs no further review. Findings with no comment go into the summary.
func GiveUpReview(posted *pb.Posted) {
	intent := posted.GetReview()
	intent.Generation = intent.GetUnsureGeneration()
	intent.UnsureFindings = nil
}
