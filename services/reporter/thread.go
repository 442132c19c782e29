package reporter

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// The kinds of hidden marker. They are in people's repositories for good.
const (
	summaryMarker = "summary"
	reviewMarker  = "review"
	findingMarker = github.FindingMarker
)

// thread is one pull request while its lease is held.
type thread struct {
	*Reporter
	poster
	pr     *pb.Pull
	number int
	// Each is nil until there is a result.
	review  *pb.ReviewRecord
	verdict *pb.VerdictRecord
	// history is the last review that had a result, which may be this one.
	history  *pb.History
	feedback *pb.Feedback

	posted   *pb.Posted
	revision records.Revision

	checks, comments *github.RepoClient
}

func (t *thread) isHeld() bool { return t.pr.GetReview().GetHeldBecause() != "" }

func (t *thread) save(ctx context.Context) error {
	// What GitHub has done must be recorded even while the worker is stopping.
	written, err := t.Posts.Save(context.WithoutCancel(ctx), pull.JobOf(t.pr), t.posted, t.revision)
	if err == nil {
		t.revision = written
	}
	return err
}

// stillCurrent is the last look before a write that cannot be taken back.
func (t *thread) stillCurrent(ctx context.Context) error {
	pr, _, err := t.Pulls.Load(ctx, pull.JobOf(t.pr))
	if err == nil && pr.GetGeneration() != t.pr.GetGeneration() {
		return records.ErrConflict
	}
	return err
}

// adopt picks up what an earlier installation, whose records are gone, left on the pull request.
func (t *thread) adopt(ctx context.Context) error {
	if t.posted.GetSummary() != nil {
		return nil
	}
	summary := &pb.PostedSummary{}
	found, err := t.findSummary(ctx, summary)
	if err != nil && !fault.IsPermanent(err) {
		return err
	}
	if found {
		own, err := t.ownFindingComments(ctx)
		if err != nil {
			return err
		}
		for id := range own {
			if t.postedFinding(id) == nil {
				t.posted.Findings = append(t.posted.Findings, &pb.PostedFinding{Id: id})
			}
		}
	}
	t.posted.Summary = summary
	return t.save(ctx)
}

func digest(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

func ignoreNotFound(err error) error {
	if errors.Is(err, github.ErrNotFound) {
		return nil
	}
	return err
}
