package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

const lostCause = "the merge base has tests, and this change leaves none that run"

// markLostTests makes an error of each project that has tests on the merge base and none on the head.
// Otherwise a change could pass by deleting the tests that it breaks.
func (j *job) markLostTests(ctx context.Context, head *tree, projects []*project, reports []report) ([]report, error) {
	if j.Change.Base == "" {
		return reports, nil
	}
	base, err := readTree(ctx, j.Change.Repository, j.Change.Base)
	if err != nil {
		return nil, err
	}
	former, err := j.projects(base)
	if err != nil {
		return nil, fmt.Errorf("find the projects of the merge base: %w", err)
	}
	for _, old := range former {
		if old.incidental {
			continue
		}
		i := slices.IndexFunc(reports, func(r report) bool { return r.project.name() == old.name() })
		if i < 0 {
			if abandoned(old, head, projects, reports) {
				reports = append(reports, report{project: old, outcome: pb.Outcome_OUTCOME_ERROR, cause: lostCause})
			}
			continue
		}
		lost, err := j.lostTests(ctx, old, reports[i])
		if err != nil {
			return nil, err
		}
		if lost {
			reports[i].outcome, reports[i].cause = pb.Outcome_OUTCOME_ERROR, lostCause
		}
	}
	return reports, base.err
}

// lostTests compares the report on a project with that project on the merge base.
func (j *job) lostTests(ctx context.Context, old *project, now report) (bool, error) {
	if now.outcome == pb.Outcome_OUTCOME_PASSED && now.passed == 0 {
		// With no report, only the files can tell.
		return !now.project.definesTests() && old.definesTests(), nil
	}
	if now.outcome != pb.Outcome_OUTCOME_NO_TESTS {
		return false, nil
	}
	if old.unsupported != "" || old.test == nil {
		return old.definesTests(), nil
	}
	// Only the runner knows every kind of test, such as the examples in documentation.
	before, err := j.runOnce(ctx, old, nil, "Looking for tests on the merge base")
	if fault.IsPermanent(err) {
		return old.definesTests(), nil
	}
	if err != nil {
		return false, err
	}
	switch outcome, _ := before.outcome(); outcome {
	case pb.Outcome_OUTCOME_PASSED:
		return true, nil
	case pb.Outcome_OUTCOME_NO_TESTS:
		return false, nil
	default:
		isTest := func(c testCase) bool { return !c.whole }
		return slices.ContainsFunc(before.cases, isTest) || old.definesTests(), nil
	}
}

// abandoned reports whether a project of the merge base had tests, and is no project on the head.
// It may be merged into another, moved or removed whole, as long as other tests pass.
func abandoned(old *project, head *tree, projects []*project, reports []report) bool {
	if slices.ContainsFunc(projects, func(p *project) bool { return p.name() == old.name() && !p.incidental }) {
		return false // The change does not affect it.
	}
	untested := func(file string) bool {
		_, err := projectOf(projects, file)
		return old.speaks(file) && err != nil
	}
	othersRan := slices.ContainsFunc(reports, func(r report) bool { return r.outcome != pb.Outcome_OUTCOME_NO_TESTS })
	if othersRan && !slices.ContainsFunc(head.under(old.dir), untested) {
		return false
	}
	// Of a language that Assay does not know, only the files' names can tell.
	return old.definesTests() || old.tool == "" && hasTestFolder(old.tree, old.dir, "*")
}
