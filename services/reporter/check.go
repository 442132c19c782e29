package reporter

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/core/report"
	"github.com/assaybot/assay/internal/pb"
)

func (t *thread) writeCheck(ctx context.Context) error {
	if t.isSilent() {
		return t.leaveNothingPending(ctx)
	}
	generation := t.Subject.GetTests().GetGeneration()
	if old := t.Posted.GetCheck(); old != nil && old.GetGeneration() != generation {
		if err := t.retireCheck(ctx, old); err != nil {
			return err
		}
	}
	if !t.Subject.GetOpen() {
		return nil
	}
	if t.Posted.GetCheck() == nil {
		t.Posted.Check = &pb.PostedCheck{HeadSha: t.Subject.GetHeadSha()}
	}
	posted := t.Posted.GetCheck()
	posted.Generation = generation
	wanted := report.CheckOf(t.Subject, t.Verdict, t.NeutralErrors)
	if posted.GetConcluded() && !wanted.Concluded() {
		return nil // The verdict's record has expired; what was posted stands.
	}
	return t.writeOne(ctx, posted, wanted)
}

// leaveNothingPending is all that is written in shadow: the end of a check from before it.
func (t *thread) leaveNothingPending(ctx context.Context) error {
	if old := t.Posted.GetCheck(); old != nil && !old.GetConcluded() {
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
	if pending && t.Subject.GetOpen() && !t.isSilent() && old.GetHeadSha() == t.Subject.GetHeadSha() {
		return nil
	}
	if pending {
		why := "Not tested: a newer commit replaced this one"
		switch {
		case t.isSilent():
			why = "Not reported: Assay was switched off, or to shadow mode"
		case pull.AsPull(t.Subject) == nil:
			why = "Not tested: the merge group was dissolved"
		case !t.Subject.GetOpen():
			why = "Not tested: the pull request was closed"
		}
		// The old commit may be gone, which must not block the new one's check.
		err := t.writeOne(
			ctx, old, report.Check{Conclusion: "cancelled", State: "error", Title: why, Summary: why + "."},
		)
		if err != nil && !fault.IsPermanent(err) {
			return err
		}
	}
	t.Posted.Check = nil
	return t.save(ctx)
}

func (t *thread) writeOne(ctx context.Context, posted *pb.PostedCheck, wanted report.Check) error {
	if t.GitHub.IsApp() {
		return t.writeCheckRun(ctx, posted, wanted)
	}
	return t.writeStatus(ctx, posted, wanted)
}

func (t *thread) writeCheckRun(ctx context.Context, posted *pb.PostedCheck, wanted report.Check) error {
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
			posted.Digest, posted.Concluded = digest(wanted), wanted.Concluded()
			return t.save(ctx)
		}
		if !errors.Is(err, github.ErrNotFound) {
			return err
		}
		posted.Id = 0
	}
	return t.post(ctx, &posted.UnsureUntil, func(ctx context.Context) (err error) {
		if posted.Id, err = t.checks.CreateCheck(ctx, check); err == nil {
			posted.Digest, posted.Concluded = digest(wanted), wanted.Concluded()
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
	return fmt.Sprintf("%d.%d", t.number(), posted.GetGeneration())
}

// writeStatus may repeat a status, which changes nothing. It must not let an
// earlier one, still on its way, land on top of a different one.
func (t *thread) writeStatus(ctx context.Context, posted *pb.PostedCheck, wanted report.Check) error {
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
			posted.Digest, posted.Concluded = content, wanted.Concluded()
		}
		return err
	})
}

func (t *thread) detailsURL(posted *pb.PostedCheck) string {
	if t.PortalURL != "" {
		job := pull.JobOf(t.Subject)
		job.Generation = posted.GetGeneration()
		return t.PortalURL + "/runs/" + pull.RunID(job)
	}
	if t.Subject.GetRepositoryUrl() == "" || pull.AsPull(t.Subject) == nil {
		return t.Subject.GetRepositoryUrl()
	}
	return fmt.Sprintf("%s/pull/%d", t.Subject.GetRepositoryUrl(), t.number())
}

func digest(content any) string {
	data, _ := json.Marshal(content)
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}
