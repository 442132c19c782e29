package verify

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These keep a hostile report from exhausting the worker's memory.
const (
	maxReportBytes = 32 << 20
	maxCases       = 500_000
)

// The names of failures that belong to no test.
const (
	installCase = "install"
	buildCase   = "build"
	commandCase = "test command"
	suiteCase   = "test suite"
)

type caseStatus int

const (
	passed caseStatus = iota
	skipped
	failed
)

// testCase is one test's result. All of it is untrusted.
type testCase struct {
	// name is the same on every revision.
	name   string
	status caseStatus
	// selector, class and group, its package, are what the runner needs to run it
	// again. With no selector, everything is run.
	selector, class, group string
	// whole marks the failure of a build, a file or a process, which may hide any number of others.
	whole bool
	// namesakes counts the other failures of this name.
	namesakes int
	// file and line are where the runner says that the test is; trace is searched for a better place.
	file string
	line int
	// message is what a failure reported, or why the test was skipped.
	message, trace string
	// output is what a command printed, for a failure of which nothing else is known but its exit status.
	output string
}

// run is one execution of a project's tests.
type run struct {
	ending
	cases []testCase
	// known means that cases lists every test that ran.
	known bool
	// doubt, if set, is why results that were expected are missing. Such a run never passes.
	doubt string
	// partial means that a failure may have kept other tests from running.
	partial bool
}

func (r *run) failures() []testCase {
	var failures []testCase
	places := map[string]int{}
	for _, c := range r.cases {
		if at, seen := places[c.name]; c.status == failed && seen {
			failures[at].namesakes++
		} else if c.status == failed {
			places[c.name], failures = len(failures), append(failures, c)
		}
	}
	return failures
}

// statuses keeps the worst result of tests that share a name.
func (r *run) statuses() map[string]caseStatus {
	statuses := map[string]caseStatus{}
	for _, c := range r.cases {
		statuses[c.name] = max(statuses[c.name], c.status)
	}
	return statuses
}

// explained gives a failed run a failure of that name if its tests do not account for it.
func (r *run) explained(p *project, name string) *run {
	if r.status != 0 && r.limit == "" && (!r.known || len(r.failures()) == 0) {
		c := testCase{name: name, status: failed, whole: true, message: "exit status " + strconv.Itoa(r.status)}
		c.output = r.output
		if name == buildCase {
			c.trace = r.output
		}
		if p.dir != "." {
			c.name += " of " + p.dir
		}
		r.cases = append(r.cases, c)
	}
	return r
}

// maxSelected keeps a rerun's command line within the kernel's limit.
const maxSelected = 200

// selectors lists what to pass to a runner, or nothing if everything has to run.
func selectors(cases []testCase) []string {
	var all []string
	for _, c := range cases {
		if c.selector == "" || len(c.selector) > 300 || len(cases) > maxSelected {
			return nil
		}
		all = append(all, c.selector)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// As in "a/b.go:12", "B.java:[12,3]", "b.ts(12,3)" and Python's `"b.py", line 12`.
var filePosition = regexp.MustCompile(`([^\s:()"'<>\[\]]+\.\w+)(?::\[?|\(|", line )(\d{1,9})\b`)

// locate finds where a test failed: the first place in its trace that is a file of the repository.
func (p *project) locate(c testCase) (string, int) {
	trace := plain(c.trace[max(0, len(c.trace)-maskedBytes):])
	for _, match := range filePosition.FindAllStringSubmatch(trace, 100) {
		if file := p.resolve(match[1], c.group); file != "" {
			line, _ := strconv.Atoi(match[2])
			return file, line
		}
	}
	if file := p.resolve(c.file, c.group); file != "" {
		return file, c.line
	}
	return "", 0
}

// resolve turns a runner's name for a file into its path in the repository.
func (p *project) resolve(name, group string) string {
	if name == "" {
		return ""
	}
	if _, inSource, ok := strings.Cut(name, sourceDir+"/"); ok && p.tree.has(inSource) {
		return path.Clean(inSource)
	}
	// Go and Java give a bare name. The likeliest file is the one whose folder ends as its package does.
	best, bestScore, tied := "", -1, false
	if strings.Contains(name, "/") && p.tree.has(p.dir, name) {
		return path.Join(p.dir, name)
	}
	for _, file := range p.tree.under(p.dir) {
		if file != name && !strings.HasSuffix(file, "/"+name) {
			continue
		}
		score := 2 * sharedEnd(path.Dir(file), group)
		if path.Dir(file) == p.dir {
			score++
		}
		if score >= bestScore {
			best, bestScore, tied = file, score, score == bestScore
		}
	}
	if tied {
		return ""
	}
	return best
}

// sharedEnd counts the last elements that two paths have in common.
func sharedEnd(a, b string) int {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	n := 0
	for n < min(len(as), len(bs)) && as[len(as)-1-n] == bs[len(bs)-1-n] {
		n++
	}
	return n
}
