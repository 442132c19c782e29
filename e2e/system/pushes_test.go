package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func bytesSent(calls []modeltest.Call) (total int) {
	for _, call := range calls {
		total += len(call.Prompt())
	}
	return total
}

func TestAOneLinePushCostsLittleAndARebaseNothing(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(stack.Oracle())
	drain := startWithoutSandbox(s)
	files := githubtest.Files{}
	for i := range 20 {
		for f := range 3 {
			files[fmt.Sprintf("shop/part%d.py", i)] += fmt.Sprintf(
				"def step_%d_%d(basket):\n    total = sum(basket)\n    return total + %d\n\n\n", i, f, f,
			)
		}
	}
	files["shop/part0.py"] += "result = bug_1(x)\n"
	pull := openPull(s, files)
	s.Send(pull.Event("opened"))
	drain()
	first := model.Calls()

	files["shop/part7.py"] = strings.Replace(files["shop/part7.py"], "total + 1", "bug_2(total)", 1)
	pull.Push(files)
	s.Send(pull.Event("synchronize"))
	drain()
	second := model.Calls()[len(first):]
	share := float64(bytesSent(second)) / float64(bytesSent(first))
	t.Logf("the push sent %d bytes, %.1f%% of the first review's %d", bytesSent(second), 100*share, bytesSent(first))
	assert.LessOrEqual(t, share, 0.15)
	assert.Len(t, stack.CommentsByBug(pull), 2)

	pull.Repo.Commit("main", githubtest.Files{"README.md": "Moved on.\n"})
	pull.Rewrite(files)
	s.Send(pull.Event("synchronize"))
	drain()
	assert.Len(t, model.Calls(), len(first)+len(second))
	assert.Contains(t, summaryOf(t, pull), pull.Head()[:7])
	assert.Contains(t, summaryOf(t, pull), "2 findings")
}

func TestAFindingIsFixedOnAnotherLineAndComesBack(t *testing.T) {
	s := newStack(t)
	s.UseModel(stack.Oracle())
	drain := startWithoutSandbox(s)
	buggy := githubtest.Files{"new.py": "def f(x):\n    return bug_1(x)\n"}
	pull := openPull(s, buggy)
	first := pull.Head()
	s.Send(pull.Event("opened"))
	drain()
	pull.Push(githubtest.Files{"new.py": "def f(x):\n    guard_bug_1(x)\n    return bug_1(x)\n"})
	s.Send(pull.Event("synchronize"))
	drain()
	require.Len(t, pull.ReviewComments(), 1)
	assert.Contains(t, pull.ReviewComments()[0].Body, "**Fixed** in `"+pull.Head()[:7])
	assert.Contains(t, summaryOf(t, pull), "No findings stand")

	pull.ForcePush(first)
	s.Send(pull.Event("synchronize"))
	drain()
	require.Len(t, pull.ReviewComments(), 1)
	assert.NotContains(t, pull.ReviewComments()[0].Body, "Fixed")
	assert.Contains(t, summaryOf(t, pull), "1 finding")
}

func TestABurstOfPushesMakesOneReview(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(stack.Oracle())
	s.Start("serve", "ingress", "reviewer", "reporter")
	// The wait after a push never ends by itself, so the pushes are one burst however slow the machine is.
	s.Env["ASSAY_REVIEW_DEBOUNCE"] = "1000h"
	dispatcher := s.Start("serve", "dispatcher")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Drain("verify", "watch")
	before := len(model.Calls())
	push := func(i int) {
		pull.Push(githubtest.Files{fmt.Sprintf("n%d.py", i): fmt.Sprintf("result = bug_%d(x)\n", i)})
		s.Send(pull.Event("synchronize"))
		s.Drain("verify", "watch", "review-prepare")
	}
	push(0)
	push(1)
	require.NoError(t, dispatcher.Stop())
	s.Env["ASSAY_REVIEW_DEBOUNCE"] = "0s"
	s.Start("serve", "dispatcher")
	push(2)
	s.Await("the review of the last push", reviewFound(pull, "bug_2"))
	assert.Len(t, pull.Reviews(), 1)
	assert.Len(t, pull.ReviewComments(), 3)
	for _, call := range model.Calls()[before:] {
		assert.Contains(t, call.Prompt(), "bug_2", "only the last head is read")
	}
}

func TestTheSummarySaysWhatALinkedIssueStillLacks(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task == "walkthrough" {
			return modeltest.JSON(
				map[string]any{"summary": "Adds a mean.", "changes": []any{}, "unmet": "It asks for the median too."},
			)
		}
		return finds()(call)
	})
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	issue := repo.OpenIssue(githubtest.NewIssue{Title: "Statistics", Body: "Show the mean and the median."})
	linked := repo.OpenPull(githubtest.NewPull{
		Body: fmt.Sprintf("Fixes #%d, closes #999 and fixes other/secret#1", issue.Number), Files: addsAverage,
	})
	s.Send(linked.Event("opened"))
	drain()
	for _, call := range model.Calls() {
		assert.Contains(t, call.Prompt(), "Show the mean and the median.")
	}
	assert.Contains(t, summaryOf(t, linked), "It asks for the median too.")
	assert.Empty(t, s.GitHub.Matching("", "/other/"))

	unlinked := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	s.Send(unlinked.Event("opened"))
	drain()
	assert.NotContains(t, summaryOf(t, unlinked), "median")
}

func TestPushesDoNotMultiplyTheCapOnComments(t *testing.T) {
	s := newStack(t)
	s.Env["ASSAY_REVIEW_MAX_COMMENTS"] = "1"
	s.UseModel(stack.Oracle())
	drain := startWithoutSandbox(s)
	pull := openPull(s, githubtest.Files{"z.py": "bug_1()\n"})
	s.Send(pull.Event("opened"))
	drain()
	pull.Push(githubtest.Files{"a.py": "bug_2()\n"})
	s.Send(pull.Event("synchronize"))
	drain()
	assert.Len(t, pull.ReviewComments(), 1)
	assert.Contains(t, summaryOf(t, pull), "bug_2")
}
