package system

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestTheLifeOfAPullRequest(t *testing.T) {
	s := newStack(t).AsApp()
	s.UseDocker()
	model := s.UseModel(concedes(stack.Oracle()))
	s.Start("up")
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	repo.SetPermission("maintainer", "write")
	code := "def first(x):\n    return bug_1(x)\n\n\ndef second(x):\n    return bug_2(x)\n\n\ndef third(x):\n" +
		"    return bug_3(x)\n"
	pull := repo.OpenPull(
		githubtest.NewPull{Title: "Three steps", Draft: true, Files: githubtest.Files{"steps.py": code}},
	)
	step := func(what string, event githubtest.Event, conclusion string, standing ...string) {
		t.Helper()
		s.Send(event)
		s.Drain()
		var summaries []string
		for _, comment := range pull.Comments() {
			if strings.HasPrefix(comment.Body, "<!-- assay:summary") {
				summaries = append(summaries, comment.Body)
			}
		}
		require.Len(t, summaries, 1, what)
		require.Contains(t, summaries[0], pull.Head()[:7], what)
		var listed []string
		for _, match := range listedFinding.FindAllStringSubmatch(summaries[0], -1) {
			listed = append(listed, match[1])
		}
		require.ElementsMatch(t, standing, listed, what)
		for bug, comments := range stack.CommentsByBug(pull) {
			require.Len(t, comments, 1, "%s: %s", what, bug)
		}
		checks := repo.Checks(pull.Head())
		require.Equal(t, conclusion, checks[len(checks)-1].Conclusion, what)
	}

	step("open as a draft", pull.Event("opened"), "success")
	pull.Update(func(settings *githubtest.PullSettings) { settings.Draft = false })
	step("ready", pull.Event("ready_for_review"), "success", "bug_1", "bug_2", "bug_3")

	code = strings.Replace(code, "bug_1(x)", "x", 1)
	pull.Push(githubtest.Files{"steps.py": code})
	step("push a fix", pull.Event("synchronize"), "success", "bug_2", "bug_3")
	assert.Contains(t, stack.CommentsByBug(pull)["bug_1"][0].Body, "**Fixed**")

	repo.Commit("main", githubtest.Files{"README.md": "A shop.\n"})
	pull.Rewrite(githubtest.Files{"steps.py": code})
	step("rebase", pull.Event("synchronize"), "success", "bug_2", "bug_3")

	code = "import os\n\n\n" + code
	pull.Rewrite(with(breaksTotal, githubtest.Files{"steps.py": code}))
	step("force-push", pull.Event("synchronize"), "failure", "bug_2", "bug_3")

	dispute := pull.Reply(stack.CommentsByBug(pull)["bug_2"][0].ID, "contributor", "That helper takes any value.")
	step("dispute a finding", pull.ReviewCommentEvent("created", dispute), "failure", "bug_3")
	assert.Contains(t, stack.CommentsByBug(pull)["bug_2"][0].Body, "**Withdrawn.**")
	answer := pull.ReviewComments()[len(pull.ReviewComments())-1]
	assert.Equal(t, dispute.InReplyTo, answer.InReplyTo)
	assert.Contains(t, answer.Body, "/blob/"+pull.Head()+"/steps.py")

	step(
		"teach a rule",
		pull.CommentEvent("created", pull.Comment("maintainer", "/assay remember Money is counted in cents.")),
		"failure", "bug_3",
	)

	repo.Commit("release", githubtest.Files{"VERSION": "1\n"})
	pull.Update(func(settings *githubtest.PullSettings) { settings.Base = "release" })
	step("change the base", pull.Event("edited"), "failure", "bug_3")

	pull.Close()
	step("close", pull.Event("closed"), "failure", "bug_3")
	pull.Rewrite(githubtest.Files{"steps.py": code + "\n\nresult = bug_4(1)\n"})
	pull.Reopen()
	before := len(model.Calls())
	step("reopen", pull.Event("reopened"), "success", "bug_3", "bug_4")
	taught := false
	for _, call := range model.Calls()[before:] {
		taught = taught || call.Task == "logic" && strings.Contains(call.Prompt(), "Money is counted in cents.")
	}
	assert.True(t, taught, "the rule reaches later prompts")
	assert.Empty(t, s.DeadLetters())
	githubtest.CheckTraffic(t, s.GitHub)
}
