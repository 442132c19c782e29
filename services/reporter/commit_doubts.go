package reporter

import (
	"context"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/report"
)

// clearDoubts asks GitHub about whatever the record cannot know, after a write that got no answer.
func (c *commit) clearDoubts(ctx context.Context) error {
	if !c.GitHub.IsApp() {
		return nil
	}
	if err := c.settle(ctx, &c.record.Posted.UnsureUntil, c.findCheckRun); err != nil {
		return err
	}
	if report.IsUnknown(c.record) {
		return c.observeCheckRuns(ctx)
	}
	return nil
}

func (c *commit) observeCheckRuns(ctx context.Context) error {
	runs, err := c.checkRuns(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		report.Observe(c.record, run.ID, run.Conclusion != "")
	}
	return nil
}

// findCheckRun looks for the run of the stored intent, and notes it in the record if it is there.
func (c *commit) findCheckRun(ctx context.Context) (bool, error) {
	runs, err := c.checkRuns(ctx)
	if err != nil {
		return false, err
	}
	for _, run := range runs {
		if run.ID > c.record.GetPosted().GetId() && run.ExternalID == report.ExternalID(c.record.GetShown()) {
			report.Found(c.record, run.ID, run.Conclusion != "")
			return true, nil
		}
	}
	return false, nil
}

// checkRuns lists Assay's runs on the commit. A commit that is gone has none.
func (c *commit) checkRuns(ctx context.Context) ([]github.PostedCheck, error) {
	runs, err := c.checks.Checks(ctx, c.sha(), github.CheckName)
	if err != nil && !fault.IsPermanent(err) {
		return nil, fmt.Errorf("list the checks: %w", err)
	}
	return runs, nil
}
