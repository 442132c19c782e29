package reporter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// checkState is the verdict as an App's check run, and as a token's commit status.
type checkState struct {
	Conclusion, State    string
	Title, Summary, Text string
}

func (c checkState) concluded() bool { return c.Conclusion != "" }

func (t *thread) reconcileCheck(ctx context.Context) error {
	generation := t.pr.GetTests().GetGeneration()
	if old := t.posted.GetCheck(); old != nil && old.GetGeneration() != generation {
		if err := t.retireCheck(ctx, old); err != nil {
			return err
		}
	}
	if !t.pr.GetOpen() {
		return nil
	}
	if t.posted.GetCheck() == nil {
		t.posted.Check = &pb.PostedCheck{HeadSha: t.pr.GetHeadSha()}
	}
	posted := t.posted.GetCheck()
	posted.Generation = generation
	wanted := t.wantedCheck()
	if posted.GetConcluded() && !wanted.concluded() {
		return nil // The verdict's record has expired; what was posted stands.
	}
	return t.writeCheck(ctx, posted, wanted)
}

// leaveNothingPending is all that is written in shadow: the end of a check from before it.
func (t *thread) leaveNothingPending(ctx context.Context) error {
	if old := t.posted.GetCheck(); old != nil && !old.GetConcluded() {
		return t.retireCheck(ctx, old)
	}
	return nil
}

// retireCheck leaves nothing pending on a commit that is no longer tested. A
// pending check on the same commit is kept, for the new generation to conclude.
func (t *thread) retireCheck(ctx context.Context, old *pb.PostedCheck) error {
	if t.GitHub.IsApp() {
		if err := t.settleCheckRun(ctx, old); err != nil {
			return err
		}
	}
	pending := !old.GetConcluded() && (old.GetId() != 0 || old.GetDigest() != "" || old.GetUnsureUntil() != nil)
	if pending && t.pr.GetOpen() && !t.pr.GetShadow() && old.GetHeadSha() == t.pr.GetHeadSha() {
		return nil
	}
	if pending {
		why := "Not tested: a newer commit replaced this one"
		switch {
		case t.pr.GetShadow():
			why = "Not reported: Assay was switched off, or to shadow mode"
		case t.pr.GetMergeGroup():
			why = "Not tested: the merge group was dissolved"
		case !t.pr.GetOpen():
			why = "Not tested: the pull request was closed"
		}
		// The old commit may be gone, which must not block the new one's check.
		err := t.writeCheck(
			ctx, old, checkState{Conclusion: "cancelled", State: "error", Title: why, Summary: why + "."},
		)
		if err != nil && !fault.IsPermanent(err) {
			return err
		}
	}
	t.posted.Check = nil
	return t.save(ctx)
}

func (t *thread) writeCheck(ctx context.Context, posted *pb.PostedCheck, wanted checkState) error {
	if t.GitHub.IsApp() {
		return t.writeCheckRun(ctx, posted, wanted)
	}
	return t.writeStatus(ctx, posted, wanted)
}

func (t *thread) writeCheckRun(ctx context.Context, posted *pb.PostedCheck, wanted checkState) error {
	if err := t.settleCheckRun(ctx, posted); err != nil || posted.GetDigest() == digest(wanted) {
		return err
	}
	check := github.Check{
		Name:       github.CheckName,
		HeadSHA:    posted.GetHeadSha(),
		ExternalID: t.externalID(posted),
		DetailsURL: t.detailsURL(posted),
		Conclusion: wanted.Conclusion, Title: wanted.Title, Summary: wanted.Summary, Text: wanted.Text,
	}
	if posted.GetId() != 0 {
		err := t.checks.UpdateCheck(ctx, posted.GetId(), check)
		if err == nil {
			posted.Digest, posted.Concluded = digest(wanted), wanted.concluded()
			return t.save(ctx)
		}
		if !errors.Is(err, github.ErrNotFound) {
			return err
		}
		posted.Id = 0
	}
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) (err error) {
		if posted.Id, err = t.checks.CreateCheck(ctx, check); err == nil {
			posted.Digest, posted.Concluded = digest(wanted), wanted.concluded()
		}
		return err
	})
}

func (t *thread) settleCheckRun(ctx context.Context, posted *pb.PostedCheck) error {
	return t.settle(ctx, &posted.UnsureUntil, func(ctx context.Context) (bool, error) {
		checks, err := t.checks.Checks(ctx, posted.GetHeadSha(), github.CheckName)
		for _, check := range checks {
			if check.ExternalID == t.externalID(posted) {
				posted.Id, posted.Digest, posted.Concluded = check.ID, "", check.Conclusion != ""
				return true, nil
			}
		}
		if fault.IsPermanent(err) {
			return false, nil // The commit is gone.
		}
		return false, err
	})
}

func (t *thread) externalID(posted *pb.PostedCheck) string {
	return fmt.Sprintf("%d.%d", t.number, posted.GetGeneration())
}

// writeStatus may repeat a status, which changes nothing. It must not let an
// earlier one, still on its way, land on top of a different one.
func (t *thread) writeStatus(ctx context.Context, posted *pb.PostedCheck, wanted checkState) error {
	status := github.Status{
		Context: github.CheckName, State: wanted.State, Description: wanted.Title, TargetURL: t.detailsURL(posted),
	}
	content := digest(status)
	if posted.GetUnsureUntil() != nil && posted.GetUnsureDigest() != content {
		if remaining := time.Until(posted.GetUnsureUntil().AsTime()); remaining > 0 {
			return fault.Wait("an earlier status to time out", remaining)
		}
		// Nobody knows what the commit shows now.
		posted.UnsureUntil, posted.Digest, posted.Concluded = nil, "unknown", false
	}
	if posted.GetDigest() == content {
		return nil
	}
	posted.UnsureDigest = content
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) error {
		err := t.checks.SetStatus(ctx, posted.GetHeadSha(), status)
		if err == nil {
			posted.Digest, posted.Concluded = content, wanted.concluded()
		}
		return err
	})
}

func (t *thread) detailsURL(posted *pb.PostedCheck) string {
	if t.PortalURL != "" {
		job := pull.JobOf(t.pr)
		job.Generation = posted.GetGeneration()
		return t.PortalURL + "/runs/" + pull.RunID(job)
	}
	if t.pr.GetRepositoryUrl() == "" || t.pr.GetMergeGroup() {
		return t.pr.GetRepositoryUrl()
	}
	return fmt.Sprintf("%s/pull/%d", t.pr.GetRepositoryUrl(), t.number)
}
