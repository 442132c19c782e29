package dispatcher

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

// dismiss takes the finding in whose thread the command stands, or the one that its first word names.
// It makes a rule of the reason, if one is given.
func (r *remark) dismiss(ctx context.Context, reason string) (*pb.Reply, error) {
	job := pullOf(r.event)
	history, err := r.Findings.History(ctx, job)
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	id := r.finding
	if id == "" {
		name, rest, _ := strings.Cut(reason, " ")
		named := review.Named(history.GetFindings(), name)
		if len(named) != 1 {
			return notDone(whichFinding(named)), nil
		}
		id, reason = named[0].GetId(), strings.TrimSpace(rest)
	}
	err = r.Findings.UpdateFeedback(ctx, job, func(record *pb.Feedback) {
		feedback.Settle(record, id, pb.Settlement_SETTLEMENT_DISMISSED, r.Author)
	})
	if err != nil {
		return nil, fmt.Errorf("store the dismissal: %w", err)
	}
	if err := queue.Report.Publish(ctx, r.Queue, job); err != nil {
		return nil, err
	}
	found := review.Recall(history, id)
	// That one secret was revoked is no lesson for later reviews.
	if reason == "" || review.IsSecret(found) {
		return done(""), nil
	}
	return r.remember(ctx, review.RuleFromDismissal(found, reason))
}

func whichFinding(candidates []*pb.Finding) string {
	if len(candidates) == 0 {
		return "Say that in reply to the finding that you dismiss, or name it: `/assay dismiss PATH:LINE`."
	}
	const most = 10
	var ids []string
	for _, found := range candidates[:min(len(candidates), most)] {
		ids = append(ids, fmt.Sprintf("`%s` (line %d)", found.GetId(), found.GetLine()))
	}
	return "Several findings are there. Name one by its id: " + strings.Join(ids, ", ") + "."
}
