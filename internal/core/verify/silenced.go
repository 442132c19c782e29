package verify

import (
	"context"
	"regexp"
	"slices"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
)

const silencedCause = "these files have tests that run on the merge base, and no longer do: "

// markSilencedFiles makes an error of each project that would pass, although a test file of it no longer runs.
// A file that does not run on the merge base either, as for want of a database, is not the change's doing.
func (j *job) markSilencedFiles(ctx context.Context, reports []report, notRun []string, changes []diff.File) error {
	if j.Change.Base == "" {
		return nil
	}
	for i, r := range reports {
		if r.seen == nil || r.outcome != pb.Outcome_OUTCOME_PASSED && !j.excused(r) {
			continue
		}
		silenced, err := j.ranOnBase(ctx, r.project, notRun, changes)
		if fault.IsPermanent(err) {
			continue // The files are still named in a note.
		}
		if err != nil {
			return err
		}
		if len(silenced) > 0 {
			reports[i].outcome, reports[i].cause = pb.Outcome_OUTCOME_ERROR, silencedCause+listOf(silenced)
		}
	}
	return nil
}

// ranOnBase picks those of the head's files whose tests a project runs on the merge base.
func (j *job) ranOnBase(ctx context.Context, p *project, files []string, changes []diff.File) ([]string, error) {
	isForeign := func(file string) bool { return !within(file, p.dir) || !p.speaks(file) }
	files = slices.DeleteFunc(slices.Clone(files), isForeign)
	if len(files) == 0 {
		return nil, nil
	}
	old, err := j.onBase(ctx, p)
	if err != nil {
		return nil, err
	}
	if old == nil {
		return nil, nil
	}
	var wanted []testCase
	for _, file := range files {
		for _, name := range old.tree.testsIn(formerPath(file, changes)) {
			wanted = append(wanted, testCase{selector: regexp.QuoteMeta(name)})
		}
	}
	if len(wanted) == 0 {
		return nil, old.tree.err
	}
	if p.ecosystem.name != "go" {
		wanted = nil // Only Go selects a test by its name in the source alone.
	}
	before, err := j.runOnce(ctx, old, wanted, "Looking for tests on the merge base")
	if err != nil {
		return nil, err
	}
	seen := sight(slices.DeleteFunc(before.cases, func(c testCase) bool { return c.status == skipped }))
	return slices.DeleteFunc(files, func(file string) bool { return !seen.shows(old, formerPath(file, changes)) }), nil
}

// formerPath is where a file of the head is on the merge base.
func formerPath(file string, changes []diff.File) string {
	for _, change := range changes {
		if change.Path == file && change.OldPath != "" {
			return change.OldPath
		}
	}
	return file
}
