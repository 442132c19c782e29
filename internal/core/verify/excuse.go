package verify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// excused reports whether the settings forgive every failure of a project. They never forgive a failure
// that kept other tests from running, nor a project in which no test passed.
func (j *job) excused(r report) bool {
	if len(r.failures) == 0 || r.cause != "" || r.partial {
		return false
	}
	anyPassed := r.passed > 0
	for _, f := range r.failures {
		switch {
		case f.blame == pb.Blame_BLAME_FLAKY && slices.Contains(j.Settings.Excuse, "flaky"):
			anyPassed = true
		case f.blame == pb.Blame_BLAME_PREEXISTING && j.excusesOld() && !f.whole && !f.altered:
		default:
			return false
		}
	}
	return anyPassed
}

func (j *job) excusesOld() bool { return slices.Contains(j.Settings.Excuse, "preexisting") }

// noteAltered explains why an old failure stands although the settings excuse those.
func (j *job) noteAltered(failures []failure) {
	var names []string
	for _, f := range failures {
		if f.altered && !f.whole {
			names = append(names, f.name)
		}
	}
	if len(names) > 0 && j.excusesOld() {
		j.notef("Not excused, because they fail in another way on the merge base: %s.", listOf(names))
	}
}

// volatile matches what may differ between two runs of one failure.
var volatile = regexp.MustCompile(strings.Join([]string{
	`(?m)^\s+at .*`,                              // a frame of a stack
	`\.\w+(:\d+)+|\bline \d+`,                    // a place in a file, which moves with any edit above it
	`0x[0-9a-f]+|@[0-9a-f]{5,8}\b`,               // an address
	`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]+\b`, // a UUID
	`/tmp/[^\s'"]+`,
	`/_logs/\S+`,                             // npm's log, which is named by the time
	`(127\.0\.0\.1|localhost|\[::1\]):\d{5}`, // a port that the kernel chose
	`\b\d+(\.\d+)?(ns|µs|ms|s)\b`,
	`\b\d\d:\d\d:\d\d(\.\d+)?|T\d\d:\d\d:\d\d(\.\d+)?`,
	`\(\d+\) panicked`, // Rust's number for a thread
}, "|"))

// gist is what a failure reported, in a form that is equal for two runs of the same failure.
func (c testCase) gist() string {
	message := c.message[:min(len(c.message), maskedBytes)] + "\n" + c.output
	return strings.Join(strings.Fields(volatile.ReplaceAllString(message, "")), " ")
}

// gists maps the name of each failing test to what it reported. Tests may share a name.
func (r *run) gists() map[string][]string {
	gists := map[string][]string{}
	for _, c := range r.cases {
		if c.status == failed {
			gists[c.name] = append(gists[c.name], c.gist())
		}
	}
	return gists
}

// failsAlike reports whether every way in which a test fails now is one in which it failed before.
func failsAlike(now, before []string) bool {
	known := map[string]bool{}
	for _, gist := range before {
		known[gist] = true
	}
	return !slices.ContainsFunc(now, func(gist string) bool { return !known[gist] })
}
