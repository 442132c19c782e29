package dispatcher

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gotest.tools/v3/golden"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// transcript records comments and what the dispatcher makes of them. `go test -update` rewrites the golden files.
type transcript struct {
	*forum
	text strings.Builder
}

func (s *transcript) add(kind pb.ThreadKind, author, comment string) {
	reply, question := s.say(kind, author, comment)
	place := strings.ToLower(strings.TrimPrefix(kind.String(), "THREAD_KIND_"))
	fmt.Fprintf(&s.text, "== %s, %s: %.60s\n", place, author, comment)
	switch {
	case reply != nil:
		fmt.Fprintln(&s.text, strings.TrimSpace("["+reply.GetReaction()+"]\n"+reply.GetBody()))
	case question.GetNotice() != "":
		fmt.Fprintln(&s.text, "[notice]", question.GetNotice())
	case question != nil:
		fmt.Fprintln(&s.text, "[for the responder]")
	default:
		fmt.Fprintln(&s.text, "[nothing]")
	}
}

func (s *transcript) check(file string) {
	head := s.pull.Head()
	text := strings.NewReplacer(s.server.URL, "GITHUB", head, "HEAD", head[:12], "SHORT").Replace(s.text.String())
	golden.Assert(s.t, regexp.MustCompile(`(#\D+)\d+>`).ReplaceAllString(text, "${1}ID>"), file)
}

func TestWordingOfHelpAndRefusals(t *testing.T) {
	s := &transcript{forum: newForum(t, "proofs: {mode: 'off'}\n")}
	s.add(inPull, "outsider", "/assay help")
	s.add(inPull, "outsider", "/assay pause")
	s.add(inPull, "maintainer", "/assay dance")
	s.add(inPull, "maintainer", "/assay reproduce")
	s.add(inIssue, "maintainer", "/assay reproduce")
	s.add(inIssue, "outsider", "/assay reproduce")
	s.add(inDiscussion, "maintainer", "/assay reproduce")
	s.add(inIssue, "maintainer", "/assay review")
	s.add(inDiscussion, "maintainer", "/assay prove")
	s.check("commands_refused.golden")
}

func TestWordingOfRulesAndStats(t *testing.T) {
	s := &transcript{forum: newForum(t, "")}
	for _, comment := range []string{
		"rules", "remember", "remember Ping @acme/everyone | always.", "remember " + strings.Repeat("long ", 200),
		"remember Tabs are fine.", "rules", "forget 9", "forget rule #1.", "stats",
	} {
		s.add(inPull, "maintainer", "/assay "+comment)
	}
	outcome := &pb.PullOutcome{Number: 9, ByAgent: map[string]*pb.Tally{
		"logic": {Fixed: 1, Dismissed: 2, Ignored: 1}, "style": {Fixed: 2, Ignored: 1},
	}}
	require.NoError(t, s.store.Findings.SaveOutcome(t.Context(), s.repo.ID, outcome))
	s.add(inPull, "maintainer", "/assay stats")
	s.add(inPull, "maintainer", "/assay forget tabs")
	s.check("commands_rules.golden")
}

func TestWordingOfOrdersAndFindings(t *testing.T) {
	s := &transcript{forum: newForum(t, "")}
	s.add(inReviewThread, "maintainer", "/assay prove")
	s.add(inPull, "maintainer", "/assay verify 0123456789ab")

	record, _, err := s.store.Pulls.Load(t.Context(), s.job())
	require.NoError(t, err)
	review := &pb.ReviewRecord{Review: &pb.Review{Findings: forumFindings()}}
	require.NoError(t, s.store.Results.Review(pull.ReviewJob(record)).Save(t.Context(), review))
	s.add(inPull, "maintainer", "/assay prove")
	s.add(inPull, "maintainer", "/assay prove a.py:1")
	s.add(inPull, "maintainer", "/assay verify")
	s.add(inReviewThread, "maintainer", "/assay prove")

	s.add(inPull, "maintainer", "/assay dismiss")
	s.add(inPull, "maintainer", "/assay dismiss a.py:1")
	s.add(inPull, "maintainer", "/assay dismiss f2")
	s.add(inReviewThread, "maintainer", "/assay dismiss Callers check it.")
	s.add(inReviewThread, "maintainer", "/assay prove")
	s.pull.Close()
	s.add(inPull, "maintainer", "/assay review")
	s.check("commands_findings.golden")
}

func TestWordingOfNotices(t *testing.T) {
	s := &transcript{forum: newForum(t, "answers: {max_per_thread: 1, max_per_person: 3}\n")}
	for range 3 {
		s.add(inIssue, "outsider", "@assay-bot why?")
	}
	s.add(inIssue, "maintainer", "/assay ask why?")
	s.add(inPull, "maintainer", "/assay ask why?")
	for range 2 {
		s.add(inReviewThread, "outsider", "Why?")
	}
	s.check("notices.golden")
}
