package responder

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gotest.tools/v3/golden"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
)

const (
	citesRefund = `{"action": "answer", "answer": "The basket is empty [S1].", "labels": ["bug"], ` +
		`"is_bug_report": true}`
	concedes = `{"action": "answer", "answer": "You are right.", "finding_was_wrong": true, "states_a_rule": true}`
)

// `go test -update` rewrites the golden file.
func TestWording(t *testing.T) {
	f := newFixture(t)
	f.repo.CreateLabel("bug", "")
	var text strings.Builder
	add := func(name string, question *pb.Question) {
		fmt.Fprintf(&text, "== %s\n", name)
		if err := f.responder.respond(t.Context(), question); err != nil {
			fmt.Fprintln(&text, "[the job fails]")
			return
		}
		fmt.Fprintln(&text, cmp.Or(f.stored(question.GetTarget()).GetBody(), "[silence]"))
	}

	_, opening := f.newIssue()
	add("no model, a new issue", opening)
	add("no model, a mention in an issue", f.mention(inIssue))
	add("no model, a mention on a pull request", f.mention(inPull))
	add("no model, a reply to a finding", f.replyToFinding("outsider", "Why?"))

	f.modelSays(citesRefund, nil)
	_, opening = f.newIssue()
	add("a new issue", opening)
	held := f.mention(inIssue)
	held.HeldBecause = "the settings cannot be read"
	add("a held repository", held)

	f.modelSays(concedes, nil)
	add("a maintainer disputes a finding", f.replyToFinding("maintainer", "> Quoted.\n\nBaskets are never empty."))

	f.modelSays("", fault.Plain("the model refused the request"))
	add("a refusal, a mention in an issue", f.mention(inIssue))
	add("a refusal, a mention on a pull request", f.mention(inPull))

	f.model, f.hits = nil, nil
	add("no model and nothing found, a mention in an issue", f.mention(inIssue))

	stable := strings.ReplaceAll(text.String(), f.server.URL, "GITHUB")
	golden.Assert(t, regexp.MustCompile(`\d+\.\d+\.q\d+`).ReplaceAllString(stable, "RUN"), "replies.golden")
}
