// Package system tests the whole product through its binary.
package system

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestMain(m *testing.M) { stack.Main(m) }

var (
	baseFiles = githubtest.Files{
		"shop.py":      "def total(prices):\n    return sum(prices)\n",
		"test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
	}
	addsAverage = githubtest.Files{
		"shop.py": baseFiles["shop.py"] + "\n\ndef average(prices):\n    return total(prices) / len(prices)\n",
	}
	breaksTotal = githubtest.Files{"shop.py": "def total(prices):\n    return sum(prices) + 1\n"}
)

type finding map[string]any

var division = finding{
	"path": "shop.py", "line": 6, "evidence": "return total(prices) / len(prices)", "severity": "major",
	"title": "Division by zero for an empty basket", "body": "An empty list raises `ZeroDivisionError`.",
}

func (f finding) with(changes finding) finding {
	changed := maps.Clone(f)
	maps.Copy(changed, changes)
	return changed
}

// finds is a model whose logic specialist reports the findings, and which refutes none.
func finds(findings ...finding) modeltest.Script {
	return func(call modeltest.Call) modeltest.Response {
		switch call.Task {
		case "logic":
			return modeltest.JSON(map[string]any{"findings": append([]finding{}, findings...)})
		case "refute":
			var verdicts []any
			for i := range findings {
				verdicts = append(verdicts, map[string]any{"finding": i + 1, "reason": "It holds.", "refuted": false})
			}
			return modeltest.JSON(map[string]any{"verdicts": verdicts})
		case "walkthrough":
			return modeltest.JSON(map[string]any{"summary": "Adds an average price.", "changes": []any{}})
		}
		return modeltest.Response{Text: modeltest.Blank(call.Schema)}
	}
}

// newStack has an external NATS, so that the test can see the queues drain.
func newStack(t *testing.T) *stack.Stack {
	t.Parallel()
	s := stack.New(t)
	s.Env["ASSAY_EMBEDDER"] = "none"
	s.UseNATS()
	return s
}

// startWithoutSandbox leaves the verify and watch jobs on the queue.
func startWithoutSandbox(s *stack.Stack) (drain func()) {
	s.Start("serve", "ingress", "dispatcher", "reviewer", "reporter")
	return func() { s.Drain("verify", "watch") }
}

func openPull(s *stack.Stack, files githubtest.Files) *githubtest.Pull {
	return s.GitHub.CreateRepo("acme/shop", baseFiles).OpenPull(
		githubtest.NewPull{Title: "Change the shop", Files: files},
	)
}

func summaryOf(t *testing.T, pull *githubtest.Pull) string {
	t.Helper()
	comments := pull.Comments()
	require.Len(t, comments, 1)
	return comments[0].Body
}

func summaryHas(pull *githubtest.Pull, text string) func() bool {
	return func() bool {
		comments := pull.Comments()
		return len(comments) > 0 && strings.Contains(comments[len(comments)-1].Body, text)
	}
}

// reviewFound waits for the review's end too: its findings can show a moment earlier.
func reviewFound(pull *githubtest.Pull, title string) func() bool {
	return func() bool { return summaryHas(pull, title)() && !summaryHas(pull, "The review is running")() }
}

func lastStatus(pull *githubtest.Pull, sha string) (last githubtest.Status) {
	for _, status := range pull.Repo.Statuses(sha) {
		last = status
	}
	return last
}
