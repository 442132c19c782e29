package verify

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// Rules numbers the rules by which a verdict is given. It belongs in the key of a cached verdict.
// Raise it when a verdict that the old rules gave can no longer be trusted.
const Rules = 2

// The reasons why a run's results may be incomplete.
const (
	doubtMissing    = "the test command left no report, or not all that it should have"
	doubtUnreadable = "a report is empty, malformed or too long, and could not be read"
	doubtLongOutput = "the output is too long for the results to be read"
	doubtStopped    = "the test runner was stopped before its end"
)

// maxSkipReasons keeps the reasons for skipping to one readable sentence.
const maxSkipReasons = 3

// outcome says what one run shows. For an error it also gives the cause.
// A zero exit status is enough only where no report was expected.
func (r *run) outcome() (outcome pb.Outcome, cause string) {
	switch {
	case r.timedOut:
		return pb.Outcome_OUTCOME_TIMED_OUT, r.limit
	case !r.ok() || len(r.failures()) > 0:
		return pb.Outcome_OUTCOME_FAILED, r.limit
	case r.doubt != "":
		return pb.Outcome_OUTCOME_ERROR, r.doubt
	case !r.known || r.count(passed) > 0:
		return pb.Outcome_OUTCOME_PASSED, ""
	case r.count(skipped) > 0:
		return pb.Outcome_OUTCOME_ERROR, "every test was skipped: " + skipReasons(r.cases)
	}
	return pb.Outcome_OUTCOME_NO_TESTS, ""
}

// passed means that the run went to its end with no failure, and passed some tests if it had any.
func (r *run) passed() bool {
	outcome, _ := r.outcome()
	return outcome == pb.Outcome_OUTCOME_PASSED || outcome == pb.Outcome_OUTCOME_NO_TESTS
}

func (r *run) count(status caseStatus) int {
	n := 0
	for _, c := range r.cases {
		if c.status == status {
			n++
		}
	}
	return n
}

func skipReasons(cases []testCase) string {
	var reasons []string
	for _, c := range cases {
		// It is masked later, so it is cut only at the end of a line.
		reason, _, _ := strings.Cut(strings.TrimSpace(c.message), "\n")
		if reason != "" && len(reasons) < maxSkipReasons && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return cmp.Or(strings.Join(reasons, "; "), "the runner gives no reason")
}

// pytestStopped is what pytest prints when a session ends early. Its report then lists only the tests so far.
var pytestStopped = regexp.MustCompile(
	`(?m)^!+ (_pytest\.outcomes\.Exit|KeyboardInterrupt|Interrupted|stopping after)|^INTERNALERROR>`)

// weigh finds what the results of a run leave out. reports is how many were read.
func (r *run) weigh(p *project, reports int) {
	if reports < p.wantReports && !strings.Contains(r.output, noNodeReporter) {
		r.doubt = cmp.Or(r.doubt, doubtMissing)
	}
	if r.known && pytestStopped.MatchString(r.output) {
		r.doubt = cmp.Or(r.doubt, doubtStopped)
	}
	r.weighNodeFiles(p)
	if r.known && r.count(passed)+r.count(failed) == 0 && r.status == p.emptyStatus {
		r.status = 0
	}
	r.partial = r.doubt != "" || r.status != 0 && p.stopsEarly != nil && p.stopsEarly(r.output)
}

var topLevelNodeTest = regexp.MustCompile(`(?m)^(await )?(test|it|describe|suite|require\(.node:test.\))\(`)

// weighNodeFiles corrects Node's runner, which counts a file that reported nothing as one test that passed.
// That is right only for a plain script.
func (r *run) weighNodeFiles(p *project) {
	r.cases = slices.DeleteFunc(r.cases, func(c testCase) bool {
		if !c.whole || c.status != passed {
			return false
		}
		text, ok := p.tree.scan(p.resolve(c.name, ""))
		if topLevelNodeTest.MatchString(text) {
			r.doubt = cmp.Or(r.doubt, doubtStopped)
		}
		return ok && (strings.TrimSpace(text) == "" || strings.Contains(text, "node:test"))
	})
}
