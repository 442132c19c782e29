package reporter

import (
	"context"
	"slices"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
)

// standing leaves out the findings that are fixed, or were put to rest.
func (t *thread) standing(findings []*pb.Finding) []*pb.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(finding *pb.Finding) bool {
		_, settled := t.feedback.GetSettled()[finding.GetId()]
		return settled || finding.GetFixedIn() != "" || t.postedFinding(finding.GetId()).GetWithdrawn()
	})
}

// reconcileComments edits the inline comments whose findings were fixed, came back or were withdrawn.
func (t *thread) reconcileComments(ctx context.Context) error {
	var own map[string]github.ReviewComment
	for _, posted := range t.posted.GetFindings() {
		text, withdrawn, fixed := t.revisionOf(posted)
		proof := posted.GetProof()
		if text == "" {
			text, proof = t.withNewProof(posted)
		}
		if text == "" {
			continue
		}
		var err error
		if own == nil {
			if own, err = t.ownFindingComments(ctx); err != nil {
				return err
			}
		}
		if comment, ok := own[posted.GetId()]; ok {
			err = t.comments.EditReviewComment(ctx, comment.ID, markdown.Marker(findingMarker, posted.GetId())+"\n"+text)
		}
		if err := ignoreNotFound(err); err != nil {
			return err
		}
		posted.Withdrawn, posted.Fixed, posted.Proof = withdrawn, fixed, proof
		if err := t.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// revisionOf returns no text if the comment is right as it is.
func (t *thread) revisionOf(posted *pb.PostedFinding) (text string, withdrawn, fixed bool) {
	passed := t.verdict.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_PASSED && posted.GetHeadSha() == t.pull.GetHeadSha()
	settlement := t.feedback.GetSettled()[posted.GetId()]
	now := review.Recall(t.history, posted.GetId())
	switch {
	case posted.GetWithdrawn():
	case settlement == pb.Settlement_SETTLEMENT_WITHDRAWN:
		return withdrawnComment(now), true, false
	case posted.GetClaimsBuildFailure() && passed:
		return disprovedComment(posted.GetHeadSha()), true, false
	case now == nil || settlement == pb.Settlement_SETTLEMENT_DISMISSED:
	case now.GetFixedIn() != "" && now.GetProof().GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED && t.review.GetProving():
		// Its proof is about to say.
	case now.GetFixedIn() != "" && !posted.GetFixed():
		return fixedComment(now), false, true
	case now.GetFixedIn() == "" && posted.GetFixed():
		return markdown.Blocks(findingText(now), proofText(now)), false, false
	}
	return "", false, false
}

// withNewProof returns no text unless the finding stands, and has a proof that its comment does not show.
func (t *thread) withNewProof(posted *pb.PostedFinding) (text, proof string) {
	for _, finding := range t.review.GetReview().GetFindings() {
		if proof := proofDigest(finding); finding.GetId() == posted.GetId() && proof != "" && proof != posted.GetProof() {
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
	outcome := &pb.PullOutcome{Number: t.pull.GetNumber(), ByAgent: map[string]*pb.Tally{}}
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
	return t.Records.SaveOutcome(ctx, t.pull.GetRepository().GetId(), outcome)
}
