package verify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/source"
)

// MarksDir is where code under test may leave a sign that it ran. It is empty at the start of each run.
const MarksDir = "/tmp/assay-marks"

// errNoRunner means that a file is in no project whose tests can be run one at a time.
var errNoRunner = cannotRun(errors.New("the file is in no project whose tests Assay can run singly"))

// Test picks one test: by its file, from the repository's root, and by its name.
type Test struct{ Path, Name string }

// single is how a project runs one test.
type single struct {
	// runner is the framework's usual name.
	runner string
	// commands gives what a person would type in the project's folder, and the script that also reports results.
	commands func(file, name string) (typed, script string)
}

var ecosystemOf = map[string]string{
	".py": "python", ".go": "go", ".rs": "rust", ".java": "java",
	".js":  "node",
	".cjs": "node",
	".mjs": "node",
	".jsx": "node",
	".ts":  "node",
	".cts": "node",
	".mts": "node",
	".tsx": "node",
}

// projectOf takes the innermost project of the file's language.
func projectOf(projects []*project, file string) (*project, error) {
	for _, p := range slices.Backward(projects) {
		if within(file, p.dir) && !p.incidental && p.speaks(file) {
			return p, nil
		}
	}
	return nil, errNoRunner
}

// Runner names the framework that would run a test of the file, and the folder of its project.
func Runner(ctx context.Context, repository source.Repository, revision, file string) (runner, dir string, err error) {
	t, err := readTree(ctx, repository, revision)
	if err != nil {
		return "", "", err
	}
	p, err := projectOf(detect(t), file)
	if err = cmp.Or(t.err, err); err != nil {
		return "", "", err
	}
	return p.single.runner, p.dir, nil
}

// Bench is one project of one revision in a sandbox like the verdict's, for runs that decide no verdict.
type Bench struct {
	job   *job
	suite *suite
}

// OpenBench takes the project that holds the file. One for the whole suite obeys the repository's own test command.
func (v *Verifier) OpenBench(
	ctx context.Context, request Request, revision, file string, wholeSuite bool,
) (*Bench, error) {
	if !wholeSuite {
		request.Settings.Test = ""
	}
	j := v.newJob(request)
	t, err := readTree(ctx, request.Change.Repository, revision)
	if err != nil {
		return nil, err
	}
	j.secrets.learn(t)
	projects, err := j.projects(t)
	if err != nil {
		return nil, err
	}
	p, err := projectOf(projects, file)
	if err != nil || !wholeSuite && p.single.commands == nil {
		return nil, errNoRunner
	}
	s, err := j.openSuite(ctx, p)
	if err != nil {
		return nil, err
	}
	return &Bench{j, s}, nil
}

// Close removes the sandbox.
func (b *Bench) Close(ctx context.Context) { b.suite.discard(ctx) }

// Observation is what one run showed. Its text is masked, and otherwise untrusted.
type Observation struct {
	// Limit, if set, completes "the test ..." with the limit that ended the run. The bench is then of no more use.
	Limit string
	// Ran means that the tests built and started, and that nothing hid their results.
	// Passed is never true of a test that was skipped, nor of a run that left no report where one was expected.
	Ran, Passed bool
	// Failures maps the tests that failed to what they reported.
	Failures map[string]string
	// Marks are the names that the run left in MarksDir.
	Marks           []string
	Command, Output string
}

// Run writes the files over the project's, builds, and runs one test, or the whole suite for none.
func (b *Bench) Run(ctx context.Context, files map[string]string, test *Test) (seen Observation, err error) {
	script := "rm -rf " + MarksDir + " && mkdir " + MarksDir
	for _, name := range slices.Sorted(maps.Keys(files)) {
		full := path.Join(sourceDir, name)
		script = lines(
			script, "mkdir -p "+quote(path.Dir(full)), writeFile(full, strings.TrimSuffix(files[name], "\n")),
		)
	}
	if end, err := b.suite.step(ctx, script, choreTimeout); err != nil || !end.ok() {
		return Observation{Limit: cmp.Or(end.limit, "could not be written")}, err
	}
	p := *b.suite.project
	if test != nil {
		seen.Command, script = p.single.commands(relative(test.Path, p.dir), test.Name)
		p.test, p.wantReports = always(script), min(p.wantReports, 1)
		if p.dir != "." {
			seen.Command = "cd " + word(p.dir) + " && " + seen.Command
		}
	}
	r, err := (&suite{box: b.suite.box, project: &p, built: p.build == ""}).run(ctx, nil)
	if err != nil {
		return seen, err
	}
	if seen.Limit, seen.Output = r.limit, b.job.secrets.cleanLog(r.output); r.limit != "" {
		return seen, nil
	}
	seen.Failures = map[string]string{}
	hidden := !r.known || r.partial && test == nil
	for _, c := range r.failures() {
		seen.Failures[b.job.secrets.cleanLine(c.name)] = strings.Join(b.job.secrets.clean(c.reported()), "\n")
		// A panic hides the package's other tests, but is this one's own failure.
		hidden = hidden || c.whole && (test == nil || !strings.Contains(c.trace, "\npanic: "))
	}
	isPass := func(c testCase) bool { return c.status == passed && !c.whole }
	anyPassed := slices.ContainsFunc(r.cases, isPass)
	if test != nil {
		anyPassed = r.passedByName(test.Name)
	}
	seen.Ran = !hidden && (anyPassed || len(seen.Failures) > 0)
	seen.Passed = r.passed() && (anyPassed || test == nil)
	marks := &tail{keep: 1 << 10}
	_, err = b.suite.chore(ctx, "ls "+MarksDir, marks)
	seen.Marks = strings.Fields(marks.String())
	return seen, err
}

// passedByName reports whether the test of that name passed, with no part skipped.
// Runners select by a part of the name, so others may have run beside it.
func (r *run) passedByName(name string) bool {
	found := false
	for _, c := range r.cases {
		if c.whole || !mentions(c.name, name) {
			continue
		}
		if c.status != passed {
			return false
		}
		found = true
	}
	return found
}

// reported leaves out the test's own source, which pytest quotes in its traces.
func (c testCase) reported() string {
	trace := c.trace[:min(len(c.trace), maskedBytes)]
	if named(c.file, "*.py") {
		trace = strings.TrimSpace(c.trace)
		trace = trace[strings.LastIndexByte(trace, '\n')+1:]
	}
	return c.message[:min(len(c.message), maskedBytes)] + "\n" + trace
}
