package terminal

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
)

// maxMessageLines keeps one stack trace from burying the other failures.
const maxMessageLines = 8

var outcomes = map[string]struct {
	style      style
	mark, text string
}{
	"passed":    {green, "✓", "Tests passed"},
	"failed":    {red, "✗", "Tests failed"},
	"timed_out": {red, "✗", "Tests timed out"},
	"no_tests":  {yellow, "○", "No tests were found"},
	"error":     {red, "!", "The tests could not run"},
}

// blames is in the order of printing, with what the change broke first.
var blames = []struct {
	name  string
	style style
	text  string
}{
	{"new", red, "broken by this change"},
	{"unknown", yellow, "cause unknown"},
	{"flaky", yellow, "flaky"},
	{"preexisting", faint, "fails without this change too"},
}

// Verdict prints the log if something went wrong, then the failures, and last the outcome.
func (p *Printer) Verdict(verdict *pb.Verdict) error {
	name := view.OutcomeName(verdict)
	p.heading("Tests")
	if name != "passed" && name != "no_tests" && strings.TrimSpace(verdict.GetLogTail()) != "" {
		p.space()
		p.line(p.paint(bold, "End of the log"))
		p.code("│", normal, verdict.GetLogTail())
	}
	p.failures(verdict.GetFailures())
	p.notes(verdict.GetNotes())
	outcome := outcomes[name]
	if took := verdict.GetDuration().AsDuration().Round(100 * time.Millisecond); took > 0 {
		outcome.text += " (" + took.String() + ")"
	}
	p.space()
	p.result(outcome.style, outcome.mark, outcome.text+".")
	p.prose("  ", normal, verify.Elaboration(verdict))
	return p.flush()
}

func (p *Printer) failures(failures []*pb.TestFailure) {
	printed := 0
	for _, blame := range blames {
		for _, failure := range failures {
			if view.BlameName(failure) != blame.name || printed == maxListed {
				continue
			}
			printed++
			parts := []string{
				p.place(failure.GetPath(), failure.GetLine()),
				p.paint(bold, cmp.Or(oneLine(failure.GetName()), "a test")), p.paint(blame.style, blame.text),
			}
			p.space()
			p.line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  "))
			message := safeLines(failure.GetMessage())
			if len(message) > maxMessageLines {
				message = append(message[:maxMessageLines], "…")
			}
			p.code("│", normal, strings.Join(message, "\n"))
		}
	}
	p.rest(len(failures))
}
