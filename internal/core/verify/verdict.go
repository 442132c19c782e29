package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/phrase"
	"github.com/assaybot/assay/internal/pb"
)

// maxFailures keeps a verdict small enough to store. The detail still counts them all.
const maxFailures = 100

// report is the verdict on one project.
type report struct {
	project *project
	outcome pb.Outcome
	// cause is why the tests could not run, or the limit that ended them.
	cause string
	// details, if set, is the cause as the operator is told it.
	details         string
	log             string
	passed, skipped int
	failures        []failure
	// partial means that there may be more failures than are listed.
	partial bool
	// seen is set when the results list every test that the runner found.
	seen *sightings
	// uninstalled means that a sample's dependencies could not be installed, and that the change is not to blame.
	uninstalled bool
}

func errorReport(err error) report {
	return report{outcome: pb.Outcome_OUTCOME_ERROR, cause: fault.Public(err), details: err.Error(), log: logOf(err)}
}

// loggedError carries the output that explains it.
type loggedError struct {
	error
	log string
}

func (e loggedError) Unwrap() error { return e.error }

func logOf(err error) string {
	var logged loggedError
	errors.As(err, &logged)
	return logged.log
}

const notRun = "The tests could not run: "

// Elaboration is a verdict's detail for a place that has just named its outcome.
func Elaboration(verdict *pb.Verdict) string {
	if cause, cut := strings.CutPrefix(verdict.GetDetail(), notRun); cut && cause != "" {
		return sentence(cause)
	}
	return verdict.GetDetail()
}

func (j *job) couldNotRun(err error) (*pb.Verdict, error) {
	verdict := Failure(err)
	verdict.LogTail, verdict.Notes = logOf(err), j.notes
	if fault.IsPermanent(err) {
		return verdict, nil
	}
	return verdict, err
}

func (j *job) reportOn(p *project, first *run) report {
	r := report{log: first.output, partial: first.partial, passed: first.count(passed), skipped: first.count(skipped)}
	r.outcome, r.cause = first.outcome()
	brokeOff := first.partial || first.limit != ""
	for _, c := range first.failures() {
		r.failures = append(r.failures, failure{testCase: c})
		brokeOff = brokeOff || c.whole
	}
	if first.known && !brokeOff {
		r.seen = sight(first.cases)
	}
	onlyBuildFailed := len(r.failures) == 1 && r.failures[0].whole
	switch {
	case first.timedOut:
		r.cause = fmt.Sprintf("%s of %s", first.limit, j.limits.Timeout)
	case p.offlineMiss != "" && onlyBuildFailed && strings.Contains(first.output, p.offlineMiss):
		r.outcome, r.failures = pb.Outcome_OUTCOME_ERROR, nil
		r.cause = "the build wants a download that the install phase did not foresee; set tests.install in " + settingsFile
	case r.cause == doubtMissing && p.ecosystem.name == ownTests && j.Settings.JUnit != "":
		r.cause = "the test command left no report at " + j.Settings.JUnit + ", which tests.junit names"
	case r.outcome == pb.Outcome_OUTCOME_FAILED && first.doubt != "":
		j.notef("More tests of %s may fail than are listed, because %s.", p.name(), first.doubt)
	}
	return r
}

// Worst first.
var (
	outcomeOrder = []pb.Outcome{
		pb.Outcome_OUTCOME_FAILED, pb.Outcome_OUTCOME_TIMED_OUT, pb.Outcome_OUTCOME_ERROR,
		pb.Outcome_OUTCOME_PASSED, pb.Outcome_OUTCOME_NO_TESTS,
	}
	blameOrder = []pb.Blame{
		pb.Blame_BLAME_NEW, pb.Blame_BLAME_UNKNOWN, pb.Blame_BLAME_FLAKY, pb.Blame_BLAME_PREEXISTING,
	}
)

// rank puts first the project that a reader should see first.
func (r report) rank() int {
	blame := len(blameOrder)
	for _, f := range r.failures {
		blame = min(blame, slices.Index(blameOrder, f.blame))
	}
	return 10*slices.Index(outcomeOrder, r.outcome) + blame
}

func (j *job) summarise(reports []report) *pb.Verdict {
	if len(reports) == 0 {
		return &pb.Verdict{Outcome: pb.Outcome_OUTCOME_NO_TESTS, Detail: "No tests were found.", Notes: j.notes}
	}
	var total report
	for i, r := range reports {
		if j.excused(r) {
			reports[i].outcome = pb.Outcome_OUTCOME_PASSED
			j.notef("The settings excuse %s of %s.", phrase.Count(len(r.failures), "failure"), r.project.name())
		}
		total.passed, total.skipped = total.passed+r.passed, total.skipped+r.skipped
		total.failures = append(total.failures, r.failures...)
	}
	slices.SortStableFunc(reports, func(a, b report) int { return a.rank() - b.rank() })
	worst := reports[0]
	total.outcome = worst.outcome
	verdict := &pb.Verdict{
		Outcome: worst.outcome, Detail: sentence(total.counts()), LogTail: worst.log, Failures: failuresOf(reports),
	}
	if worst.cause != "" {
		naming := len(reports) > 1 || worst.project.unsupported != ""
		verdict.PublicCause = worst.explanation(naming)
		worst.cause = cmp.Or(worst.details, worst.cause)
		verdict.Detail = worst.explanation(naming)
	}
	var ran []string
	for i, r := range reports {
		if r.outcome != pb.Outcome_OUTCOME_ERROR {
			ran = append(ran, r.project.name())
		}
		if i > 0 && r.cause != "" {
			j.notes = append(j.notes, r.explanation(true))
		}
	}
	if len(ran) > 0 && (len(reports) > 1 || worst.project.dir != ".") {
		j.notef("Ran %s.", listOf(ran))
	}
	if worst.outcome == pb.Outcome_OUTCOME_FAILED && len(verdict.Failures) > 0 &&
		verdict.Failures[0].GetBlame() == pb.Blame_BLAME_PREEXISTING {
		j.notef(
			"Tests that fail only here may need the network, or a program that the image lacks; tests.image in %s names another.",
			settingsFile,
		)
	}
	if len(total.failures) > maxFailures {
		j.notef("Only %d of the %d failures are listed.", maxFailures, len(total.failures))
	}
	verdict.Notes = j.notes
	return verdict
}

func (r report) explanation(naming bool) string {
	subject := "the tests"
	if naming && r.project.ecosystem.name != "unknown" {
		subject += " of " + r.project.name()
	}
	if r.outcome == pb.Outcome_OUTCOME_ERROR {
		return sentence(subject + " could not run: " + r.cause)
	}
	return sentence(subject + " " + r.cause)
}

// counts leads with what the change broke.
func (r report) counts() string {
	blamed := map[pb.Blame]int{}
	for _, f := range r.failures {
		blamed[f.blame]++
	}
	var parts []string
	add := func(n int, noun, rest string) {
		if n > 0 {
			parts = append(parts, phrase.Count(n, noun)+rest)
		}
	}
	add(blamed[pb.Blame_BLAME_NEW], "new failure", "")
	add(blamed[pb.Blame_BLAME_UNKNOWN], "failure", "")
	add(blamed[pb.Blame_BLAME_FLAKY], "flaky failure", "")
	add(blamed[pb.Blame_BLAME_PREEXISTING], "pre-existing failure", "")
	add(r.passed, "test", " passed")
	add(r.skipped, "test", " skipped")
	if r.outcome == pb.Outcome_OUTCOME_NO_TESTS {
		return "no tests were found"
	}
	return cmp.Or(strings.Join(parts, ", "), "the test command succeeded")
}

func failuresOf(reports []report) []*pb.TestFailure {
	var failures []*pb.TestFailure
	for _, blame := range blameOrder {
		for _, r := range reports {
			for _, f := range r.failures {
				if f.blame == blame && len(failures) < maxFailures {
					file, line := r.project.locate(f.testCase)
					failures = append(
						failures,
						&pb.TestFailure{Name: f.name, Blame: blame, Path: file, Line: int32(line), Message: f.message},
					)
				}
			}
		}
	}
	return failures
}

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	text = string(unicode.ToUpper(first)) + strings.TrimRight(text[size:], ".\n ")
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, "!") {
		return text
	}
	return text + "."
}

// listOf keeps a note to one readable sentence.
func listOf(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
