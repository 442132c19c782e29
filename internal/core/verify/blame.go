package verify

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// failure is a test that failed on the head.
type failure struct {
	testCase
	blame pb.Blame
	// altered means that it fails on the merge base too, but reports something else there.
	altered bool
}

// check gives the report on one project of the head.
func (j *job) check(ctx context.Context, p *project) (report, error) {
	if p.unsupported != "" {
		return report{}, cannotRun(errors.New(p.unsupported))
	}
	dependencies, err := j.dependencies(ctx, p)
	if err != nil {
		return j.reportOnInstall(ctx, p, err)
	}
	if dependencies != nil {
		defer dependencies.Close()
	}
	s, err := j.openSuiteWith(ctx, p, dependencies)
	if err != nil {
		return report{}, err
	}
	defer s.discard(ctx)
	j.progress("Running the tests", p)
	first, err := s.run(ctx, nil)
	if err != nil {
		return report{}, err
	}
	r := j.reportOn(p, first)
	if len(r.failures) == 0 || first.limit != "" {
		return r, nil
	}
	if p.tree.has(".gitmodules") || strings.Contains(p.tree.read(".gitattributes"), "filter=lfs") {
		j.notef(
			"The sandbox has neither submodules nor the files of Git LFS, which the tests of %s may need.", p.name(),
		)
	}
	if err := s.CheckServices(ctx); fault.IsPermanent(err) {
		j.notef("While the tests ran, %s.", fault.Public(err))
	}
	s.discard(ctx)

	// The failure is a fact by now, so trouble from here on costs only the blame.
	inquiry, cancel := beforeDeadline(ctx)
	defer cancel()
	j.progress("Running what failed again", p)
	alone, err := j.rerun(inquiry, p, dependencies, &r)
	if err == nil {
		err = j.compareWithBase(inquiry, p, first, r.failures, alone)
	}
	j.noteAltered(r.failures)
	if err != nil {
		j.notef("Not every failure of %s could be traced: %s.", p.name(), err)
	}
	return r, ctx.Err()
}

// beforeDeadline ends early enough that a verdict can still be given.
func beforeDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-min(time.Minute, time.Until(deadline)/10)))
	}
	return context.WithCancel(ctx)
}

// rerun marks the flaky failures, and reports whether the rest fail without their
// neighbours too. A test that passes only when it runs alone is not flaky: the
// change may have made another test spoil it.
func (j *job) rerun(ctx context.Context, p *project, dependencies *os.File, r *report) (alone bool, err error) {
	// Each run starts clean, or a test could pass on what an earlier run left.
	runClean := func(only []testCase) (*run, error) {
		s, err := j.openSuiteWith(ctx, p, dependencies)
		if err != nil {
			return nil, err
		}
		defer s.discard(ctx)
		return s.run(ctx, only)
	}
	only := unblamed(r.failures)
	again, err := runClean(only)
	if err != nil || again.limit != "" {
		return false, err
	}
	alone = !slices.ContainsFunc(only, again.cleared())
	if !alone && p.test != nil && p.test(only) != p.test(nil) {
		again, err = runClean(nil)
		if err != nil || again.limit != "" {
			return false, err
		}
	}
	cleared := again.cleared()
	for i, f := range r.failures {
		if cleared(f.testCase) {
			r.failures[i].blame = pb.Blame_BLAME_FLAKY
		}
	}
	if !alone { // The whole suite ran again, and may have got further this time.
		r.partial = again.partial ||
			slices.ContainsFunc(again.failures(), func(c testCase) bool { return !listed(r.failures, c) })
	}
	return alone, nil
}

// cleared tells whether this run shows an earlier failure to be gone.
func (r *run) cleared() func(testCase) bool {
	outcome, _ := r.outcome()
	statuses, allPassed := r.statuses(), outcome == pb.Outcome_OUTCOME_PASSED
	return func(c testCase) bool {
		status, ran := statuses[c.name]
		return ran && status == passed && !c.whole || c.whole && allPassed
	}
}

func listed(failures []failure, c testCase) bool {
	return slices.ContainsFunc(failures, func(f failure) bool { return f.name == c.name })
}

func unblamed(failures []failure) []testCase {
	var cases []testCase
	for _, f := range failures {
		if f.blame == pb.Blame_BLAME_UNKNOWN {
			cases = append(cases, f.testCase)
		}
	}
	return cases
}

// onBase finds a project on the merge base. It is nil if the change adds the project.
func (j *job) onBase(ctx context.Context, p *project) (*project, error) {
	t, err := readTree(ctx, j.Change.Repository, j.Change.Base)
	if err != nil {
		return nil, err
	}
	return j.counterpart(t, p)
}

func (j *job) compareWithBase(ctx context.Context, p *project, first *run, failures []failure, alone bool) error {
	only := unblamed(failures)
	if j.Change.Base == "" || len(only) == 0 {
		return nil
	}
	if !alone {
		only = nil
	}
	before, err := j.runOnBase(ctx, p, only)
	if err != nil {
		return err
	}
	if before.limit != "" {
		return errors.New("on the merge base the tests " + before.limit)
	}
	statuses, tally := before.statuses(), map[string][failed + 1]int{}
	for _, c := range before.cases {
		counts := tally[c.name]
		counts[c.status]++
		tally[c.name] = counts
	}
	// What is missing from a run that broke off may be there all the same.
	complete := before.passed() ||
		before.known && !before.partial && !slices.ContainsFunc(before.failures(), func(c testCase) bool {
			return c.whole && !listed(failures, c)
		})
	gistsNow, gistsBefore := first.gists(), before.gists()
	for i, f := range failures {
		switch status, ran := statuses[f.name]; {
		case f.blame != pb.Blame_BLAME_UNKNOWN:
		case ran && status == failed:
			failures[i].blame = blameAmongNamesakes(f, tally[f.name])
			isOld := failures[i].blame == pb.Blame_BLAME_PREEXISTING
			failures[i].altered = isOld && !failsAlike(gistsNow[f.name], gistsBefore[f.name])
		case ran || complete:
			failures[i].blame = pb.Blame_BLAME_NEW
		}
	}
	return nil
}

// blameAmongNamesakes takes how the tests of a failure's name ended on the merge base, where at least one failed.
func blameAmongNamesakes(f failure, before [failed + 1]int) pb.Blame {
	switch {
	case f.namesakes+1 > before[failed]:
		return pb.Blame_BLAME_NEW
	case before[passed] > 0:
		return pb.Blame_BLAME_UNKNOWN // It may be another of them that fails now.
	}
	return pb.Blame_BLAME_PREEXISTING
}

func (j *job) runOnBase(ctx context.Context, p *project, only []testCase) (*run, error) {
	base, err := j.onBase(ctx, p)
	if err != nil || base == nil {
		return &run{known: true}, err
	}
	return j.runOnce(ctx, base, only, "Running what failed on the merge base")
}

// reportOnInstall gives the report on a project whose dependencies could not be had.
func (j *job) reportOnInstall(ctx context.Context, p *project, cause error) (report, error) {
	if p.optional {
		return j.reportOnSampleInstall(ctx, p, cause)
	}
	if errors.Is(cause, errInstall) {
		return j.blameInstall(ctx, p, cause)
	}
	return report{}, cause
}

// blameInstall calls a failed install the change's failure if the merge base
// installs. Otherwise the likelier cause is a step that detection missed.
func (j *job) blameInstall(ctx context.Context, p *project, cause error) (report, error) {
	if j.Change.Base == "" {
		return report{}, cause
	}
	base, err := j.onBase(ctx, p)
	if err != nil {
		return report{}, err
	}
	if base == nil || j.cacheKey(base) == j.cacheKey(p) {
		return report{}, cause
	}
	installed, err := j.dependencies(ctx, base)
	if fault.IsPermanent(err) {
		return report{}, cause
	}
	if err != nil {
		return report{}, err
	}
	if installed != nil {
		_ = installed.Close()
	}
	broken := testCase{
		name:    installCase,
		whole:   true,
		message: "The dependencies install on the merge base, and not with this change.",
	}
	failures := []failure{{testCase: broken, blame: pb.Blame_BLAME_NEW}}
	return report{outcome: pb.Outcome_OUTCOME_FAILED, log: logOf(cause), failures: failures}, nil
}
