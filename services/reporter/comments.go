package reporter

import (
	"context"
	"slices"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

// standing gives this review's findings, without those that were put to rest.
func (t *thread) standing() []*pb.Finding {
	return slices.DeleteFunc(slices.Clone(t.review.GetReview().GetFindings()), func(finding *pb.Finding) bool {
		return review.IsSettled(t.feedback, finding) || t.postedFinding(finding.GetId()).GetWithdrawn()
	})
}

// revision is a comment's new text, and what that text says of its finding.
type revision struct {
	text                       string
	withdrawn, fixed, leftHead bool
}

// reconcileComments edits the inline comments whose findings were fixed, came back or were withdrawn.
func (t *thread) reconcileComments(ctx context.Context) error {
	var own map[string]github.ReviewComment
	for _, posted := range t.posted.GetFindings() {
		next, proof := t.revisionOf(posted), posted.GetProof()
		if next.text == "" {
			next.text, proof = t.withNewProof(posted)
		}
		if next.text == "" {
			continue
		}
		var err error
		if own == nil {
			if own, err = t.ownFindingComments(ctx); err != nil {
				return err
			}
		}
		if comment, ok := own[posted.GetId()]; ok {
			body := markdown.Marker(findingMarker, posted.GetId()) + "\n" + next.text
			err = t.comments.EditReviewComment(ctx, comment.ID, body)
		}
		if err := ignoreNotFound(err); err != nil {
			return err
		}
		posted.Withdrawn, posted.Fixed, posted.LeftHead, posted.Proof = next.withdrawn, next.fixed, next.leftHead, proof
		if err := t.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// revisionOf returns no text if the comment is right as it is.
func (t *thread) revisionOf(posted *pb.PostedFinding) revision {
	passed := t.verdict.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_PASSED &&
		posted.GetHeadSha() == t.pr.GetHeadSha()
	settlement := t.feedback.GetSettled()[posted.GetId()]
	now := review.Recall(t.history, posted.GetId())
	switch {
	case posted.GetWithdrawn():
	case settlement == pb.Settlement_SETTLEMENT_WITHDRAWN:
		return revision{text: withdrawnComment(now), withdrawn: true}
	case posted.GetClaimsBuildFailure() && passed:
		return revision{text: disprovedComment(posted.GetHeadSha()), withdrawn: true}
	case now == nil || settlement == pb.Settlement_SETTLEMENT_DISMISSED:
	case now.GetFixedIn() != "" && now.GetProof().GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED && t.review.GetProving():
		// Its proof is about to say.
	case now.GetFixedIn() != "" && !posted.GetFixed():
		return revision{text: fixedComment(now), fixed: true}
	case now.GetLeftHead() && !posted.GetLeftHead():
		return revision{text: markdown.Blocks(leftHeadText(now), headline(now)), leftHead: true}
	case now.GetFixedIn() == "" && posted.GetFixed(), !now.GetLeftHead() && posted.GetLeftHead():
		return revision{text: markdown.Blocks(findingText(now), proofText(now))}
	}
	return revision{}
}

// withNewProof returns no text unless the finding stands, and has a proof that its comment does not show.
func (t *thread) withNewProof(posted *pb.PostedFinding) (text, proof string) {
	for _, finding := range t.standing() {
		if proof := proofDigest(
			finding,
		); finding.GetId() == posted.GetId() && proof != "" &&
			proof != posted.GetProof() {
			return commentText(finding), proof
		}
	}
	return "", ""
}

// ownFindingComments maps the ids of findings to their comments.
func (t *thread) ownFindingComments(ctx context.Context) (map[string]github.ReviewComment, error) {
	comments, err := t.comments.ReviewComments(ctx, t.number)
	if err != nil {
		return nil, err
	}
	byID := map[string]github.ReviewComment{}
	for _, comment := range comments {
		if id, own, err := t.ownMarker(ctx, comment.Author, comment.Body, findingMarker); err != nil {
			return nil, err
		} else if own && comment.InReplyTo == 0 {
			byID[id] = comment
		}
	}
	return byID, nil
}

// countOutcomes records, once the pull request is closed, what became of each specialist's comments.
func (t *thread) countOutcomes(ctx context.Context) error {
	outcome := &pb.PullOutcome{Number: t.pr.GetNumber(), ByAgent: map[string]*pb.Tally{}}
	for _, posted := range t.posted.GetFindings() {
		if posted.GetAgent() == "" {
			continue // Adopted from an earlier installation.
		}
		if outcome.ByAgent[posted.GetAgent()] == nil {
			outcome.ByAgent[posted.GetAgent()] = &pb.Tally{}
		}
		tally, settlement := outcome.ByAgent[posted.GetAgent()], t.feedback.GetSettled()[posted.GetId()]
		switch {
		case posted.GetWithdrawn() || settlement > pb.Settlement_SETTLEMENT_RESOLVED:
			tally.Dismissed++
		case review.Recall(t.history, posted.GetId()).GetFixedIn() != "":
			tally.Fixed++
		case settlement == pb.Settlement_SETTLEMENT_RESOLVED:
			tally.Dismissed++
		default:
			tally.Ignored++
		}
	}
	if len(outcome.GetByAgent()) == 0 {
		return nil
	}
	return t.Findings.SaveOutcome(ctx, t.pr.GetRepository().GetId(), outcome)
}
