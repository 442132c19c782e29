package dispatcher

import (
	"context"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/pb"
)

// onThreadResolved settles a finding whose thread was resolved, or brings it back. It checks no permission, because
// GitHub lets only the pull request's author and those who may write resolve a thread.
func (d *Dispatcher) onThreadResolved(ctx context.Context, event *pb.Event) error {
	possible, err := d.hasPostedFindings(ctx, event)
	if err != nil {
		return err
	}
	if !possible {
		return nil
	}
	client := d.GitHub.Repo(github.RepoOf(event.GetRepository()), github.PriorityPerson)
	thread, _, err := readPost(ctx, client, replyTarget(event, pb.ThreadKind_THREAD_KIND_REVIEW_THREAD))
	if err != nil {
		return waitIfMissing(event, err)
	}
	findingID := thread.FindingID()
	if findingID == "" {
		return nil
	}
	err = d.Findings.UpdateFeedback(ctx, pullOf(event), func(record *pb.Feedback) {
		if event.GetAction() == "resolved" {
			feedback.Settle(record, findingID, pb.Settlement_SETTLEMENT_RESOLVED, event.GetSender())
		} else {
			feedback.Unresolve(record, findingID)
		}
	})
	if err != nil {
		return err
	}
	return queue.Report.Publish(ctx, d.Queue, pullOf(event))
}
