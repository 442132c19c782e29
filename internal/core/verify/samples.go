package verify

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

// isBorrowed tells the folders that hold other people's code, or the input of tests. Their tests never run.
func isBorrowed(dir string) bool {
	return slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool {
		switch part {
		case "node_modules",
			"vendor",
			"_vendor",
			"third_party",
			"site-packages",
			"testdata",
			"fixtures",
			"__fixtures__":
			return true
		}
		return false
	})
}

// isIncidental tells the folders that usually hold samples or other people's projects, and not the repository's own.
func isIncidental(dir, ecosystem string) bool {
	return dir != "." && (isBorrowed(dir) || slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool {
		switch part {
		case "example", "examples", "samples", "doc", "docs", "fuzz", "bench", "benchmark", "benchmarks":
			return true
		case "test", "tests":
			return ecosystem != "go" // Go keeps samples in testdata, so a module here holds real tests.
		}
		return strings.HasPrefix(part, ".") || strings.HasPrefix(part, "_")
	}))
}

// withTestedSamples makes an optional project of each sample that has tests: a folder's name is only a hint.
func withTestedSamples(t *tree, found []*project) []*project {
	for i, sample := range found {
		if !sample.incidental || !hasOwnTests(sample, found) {
			continue
		}
		p := sample.plan(t, sample.dir)
		if p == nil {
			continue
		}
		p.ecosystem, p.tree, p.dir, p.optional = sample.ecosystem, t, sample.dir, true
		if isPartOfPython(sample, found) {
			// It may not work without the project around it, so it runs only when it is changed.
			p.outlook = &outlook{}
		}
		found[i] = p
	}
	// Python's tests need no manifest.
	for _, file := range t.paths {
		dir := sampleDir(file)
		if dir == "" || !t.isRunByPytest(file) || len(t.testsIn(file)) == 0 {
			continue
		}
		if _, err := projectOf(found, file); err == nil {
			continue
		}
		if p := planPython(t, dir); p != nil {
			p.ecosystem, p.tree, p.dir, p.optional = python(), t, dir, true
			// With no manifest its needs are unknown, so it runs only when its own code is changed.
			p.outlook, p.onlyFor = &outlook{}, "*.py"
			found = append(found, p)
		}
	}
	return found
}

func hasOwnTests(sample *project, all []*project) bool {
	t, dir := sample.tree, sample.dir
	if isBorrowed(dir) {
		return false
	}
	switch sample.ecosystem.name {
	case "node":
		manifest, _ := readPackageJSON(t, dir)
		return runsSomething(manifest.Scripts["test"])
	case "python":
		// Requirements in a folder of tests are those of the project around it.
		if isPartOfPython(sample, all) && !isIncidental(dir, "go") {
			return false
		}
	}
	return sample.definesTests()
}

// isPartOfPython reports whether a sample lies in a Python project, and is no package of its own.
func isPartOfPython(sample *project, all []*project) bool {
	t, dir := sample.tree, sample.dir
	_, err := projectOf(all, path.Join(dir, "any.py"))
	return sample.ecosystem.name == "python" && err == nil && !t.has(dir, "pyproject.toml") && !t.has(dir, "setup.py")
}

// sampleDir gives the outermost folder of samples that holds a Python file, if there is one.
func sampleDir(file string) string {
	if !named(file, "*.py") || isBorrowed(path.Dir(file)) {
		return ""
	}
	for _, dir := range slices.Backward(ancestors(file)) {
		if isIncidental(dir, "go") {
			return dir
		}
	}
	return ""
}

// hasTestFolder reports whether a folder has files of the given names in a folder of tests.
func hasTestFolder(t *tree, dir string, sources ...string) bool {
	return slices.ContainsFunc(t.under(dir), func(file string) bool {
		isTests := func(above string) bool { return named(above, "test", "tests", "spec", "Tests") }
		return named(file, sources...) && slices.ContainsFunc(ancestors(relative(file, dir)), isTests)
	})
}

// reportOnSampleInstall tells a sample that the change keeps from installing from one that did not install before.
func (j *job) reportOnSampleInstall(ctx context.Context, p *project, cause error) (report, error) {
	if !fault.IsPermanent(cause) {
		return report{}, cause
	}
	r, err := j.blameInstall(ctx, p, cause)
	if !fault.IsPermanent(err) {
		return r, err
	}
	r = errorReport(err)
	r.uninstalled = true
	return r, nil
}

// withoutBrokenSamples makes a note of each sample that does not work here with or without the change.
// One that holds the only tests stays, or the verdict would be that there are none.
func (j *job) withoutBrokenSamples(reports []report) []report {
	othersRan := slices.ContainsFunc(reports, func(r report) bool {
		return r.sampleFault() == "" && r.outcome != pb.Outcome_OUTCOME_NO_TESTS
	})
	var kept []report
	for _, r := range reports {
		reason := r.sampleFault()
		if reason == "" || !othersRan && r.project.definesTests() {
			kept = append(kept, r)
			continue
		}
		j.notef("Not counted: %s looks like a sample, and %s.", r.project.name(), reason)
	}
	return kept
}

// sampleFault says why the report on a sample shows nothing about the change. It is empty for any other report.
func (r report) sampleFault() string {
	if r.uninstalled {
		return "its dependencies could not be installed"
	}
	if !r.project.optional || len(r.failures) == 0 || r.cause != "" {
		return ""
	}
	for _, f := range r.failures {
		wholly := f.whole || r.passed == 0
		if !wholly || f.blame != pb.Blame_BLAME_PREEXISTING || f.altered {
			return ""
		}
	}
	return "it fails in the same way on the merge base"
}
