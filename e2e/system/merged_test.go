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
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAnOlderBranchFailsOnceMerged(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("up")
	pull := openPull(s, githubtest.Files{"test_shop.py": baseFiles["test_shop.py"] +
		"\n\ndef test_empty():\n    import shop\n    assert shop.total([]) == 0\n"})
	tip := pull.Repo.Commit("main", githubtest.Files{
		"shop.py": "def add_up(prices):\n    return sum(prices)\n",
		"test_shop.py": "# One.\n# Two.\nfrom shop import add_up as total\n\n\n" +
			"def test_total():\n    assert total([1, 2]) == 3\n",
	})
	s.Send(pull.Event("opened"))
	s.Drain()
	check := shownCheck(pull.Repo, pull.Head())
	assert.Equal(t, "failure", check.Conclusion)
	assert.Contains(t, check.Title, "failed once merged")
	for _, text := range []string{check.Summary, summaryOf(t, pull)} {
		assert.Contains(t, text, fmt.Sprintf("`%.7s` fails once merged into `main` at `%.7s`", pull.Head(), tip))
		assert.Contains(t, text, "broken by this pull request")
		assert.Contains(t, text, pull.Head()+"/test_shop.py#L10)", "the head's line")
		_, causes, _ := strings.Cut(text, "Most likely caused by")
		assert.Contains(t, causes, pull.Head()+"/test_shop.py#L10)")
	}
}

func TestARunTakesTheTipAtItsStart(t *testing.T) {
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
	repo := s.GitHub.CreateRepo("acme/shop", testsWith(t, "test ! -e theirs || test ! -e mine"))
	repo.SetPermission("maintainer", "write")
	pull := repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"mine": "Mine.\n"}})
	step := func(event githubtest.Event, conclusion, says, tip string) {
		t.Helper()
		s.Send(event)
		s.Drain("watch")
		require.Equal(t, conclusion, shownCheck(repo, pull.Head()).Conclusion, says)
		assert.Contains(t, shownCheck(repo, pull.Head()).Summary, fmt.Sprintf("%s `main` at `%.7s`", says, tip))
	}
	rerun := func() githubtest.Event {
		return pull.CommentEvent("created", pull.Comment("maintainer", "/assay verify"))
	}

	first := repo.Head("main")
	step(pull.Event("opened"), "success", "up to date with", first)
	tip := repo.Commit("main", githubtest.Files{"theirs": "Theirs.\n"})
	step(repo.PushEvent("main", first), "success", "up to date with", first)
	step(pull.Event("edited"), "success", "up to date with", first)
	step(rerun(), "failure", "merged into", tip)
	tip = repo.Commit("main", githubtest.Files{"mine": "Not yours.\n"})
	step(rerun(), "success", "because it conflicts with", tip)
}

func TestWhatTheBasesTipWithholdsDoesNotReachTheModelThroughTheLog(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.UseDocker()
	model := s.UseModel(finds())
	s.Start("up")
	files := testsWith(t, "cat ledger; test ! -e shop.py")
	files[settingsFile] += "privacy: {never_send: [ledger]}\n"
	pull := s.GitHub.CreateRepo("acme/shop", files).OpenPull(githubtest.NewPull{Files: baseFiles})
	pull.Repo.Commit("main", githubtest.Files{"ledger": "Wilhelmina\n"})
	assertLogKeptFromModel(t, s, model, pull, "Wilhelmina")
}

// assertLogKeptFromModel opens a pull request whose failing test prints a word, and asks why it fails. The summary has
// to show the word, and no prompt may.
func assertLogKeptFromModel(t *testing.T, s *stack.Stack, model *modeltest.Server, pull *githubtest.Pull, word string) {
	t.Helper()
	s.Send(pull.Event("opened"))
	s.Drain("watch")
	require.Contains(t, summaryOf(t, pull), word)

	s.Send(pull.CommentEvent("created", pull.Comment("maintainer", "/assay ask Why does it fail?")))
	s.Drain("watch")
	sent := fmt.Sprint(model.Calls())
	require.Contains(t, sent, "Tests failed")
	assert.NotContains(t, sent, word)
}
