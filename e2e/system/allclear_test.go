package system

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

const leftHead = "Removed, but still in the history: revoke it"

var (
	leakedToken    = "ghp_" + "R7kQ2mXv9LpB4tNc8WzY" + "1sHd6JfG3aEu5oKi"
	dismissCommand = regexp.MustCompile("`(/assay dismiss [0-9a-f]+)`")
)

func TestASecretIsReportedOnADraftAndStandsUntilItIsRevoked(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(stack.Oracle())
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	repo.SetPermission("maintainer", "write")
	pull := repo.OpenPull(
		githubtest.NewPull{Author: "outsider", Draft: true, Files: githubtest.Files{"a.py": "bug_1()\n"}},
	)
	send := func(event githubtest.Event) {
		s.Send(event)
		drain()
	}
	send(pull.Event("opened"))
	assert.Empty(t, pull.Comments(), "a draft with no secret has no news")

	leaked := pull.Push(githubtest.Files{"conf.py": fmt.Sprintf("TOKEN = %q\n", leakedToken)})
	send(pull.Event("synchronize"))
	assert.Empty(t, model.Calls())
	require.Len(t, pull.ReviewComments(), 1)
	assert.Contains(t, summaryOf(t, pull), "Hard-coded secret")

	send(pull.ThreadEvent("resolved", "outsider", pull.ReviewComments()[0]))
	pull.Rewrite(githubtest.Files{"a.py": "bug_1()\n"})
	send(pull.Event("synchronize"))
	assert.Contains(t, pull.ReviewComments()[0].Body, leftHead)

	pull.Update(func(settings *githubtest.PullSettings) { settings.Draft = false })
	send(pull.Event("ready_for_review"))
	assert.Contains(t, stack.CommentsByBug(pull), "bug_1", "the scans did not count as a review")
	summary := summaryOf(t, pull)
	for _, text := range []string{"**2 findings**", leftHead, leaked[:7], "resolved by `outsider`"} {
		assert.Contains(t, summary, text)
	}
	assert.NotContains(t, summary, leakedToken)

	command := dismissCommand.FindStringSubmatch(summary)
	require.NotNil(t, command)
	send(pull.CommentEvent("created", pull.Comment("outsider", command[1])))
	assert.Contains(t, pull.Comments()[0].Body, leftHead)
	send(pull.CommentEvent("created", pull.Comment("maintainer", command[1]+" Rotated today.")))
	assert.NotContains(t, pull.Comments()[0].Body, leftHead)
	assert.Contains(t, pull.Comments()[0].Body, "dismissed as revoked by `maintainer`")
	assert.Empty(t, s.DeadLetters())
}

func TestRemovalsAreReviewedAndAResolvedFindingStaysInView(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(
		division.with(
			finding{"path": "admin.py", "line": 2, "evidence": "require_admin(user)", "title": "The check is gone"},
		),
		division.with(
			finding{"path": "audit.py", "line": 1, "evidence": "install_audit()", "title": "Nothing is audited"},
		),
	))
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo("acme/shop", githubtest.Files{
		"admin.py": "def wipe(user):\n    require_admin(user)\n    drop_all()\n", "audit.py": "install_audit()\n",
	})
	pull := repo.OpenPull(githubtest.NewPull{Author: "outsider", Files: githubtest.Files{
		"admin.py": "def wipe(user):\n    drop_all()\n",
	}, Edits: []githubtest.Edit{githubtest.Delete("audit.py")}})
	s.Send(pull.Event("opened"))
	drain()
	var anchors []string
	for _, comment := range pull.ReviewComments() {
		anchors = append(anchors, fmt.Sprint(comment.Path, " ", comment.Side, " ", comment.Line))
		s.Send(pull.ThreadEvent("resolved", "outsider", comment))
	}
	assert.Equal(t, []string{"admin.py RIGHT 2", "audit.py LEFT 1"}, anchors)
	drain()
	assert.NotContains(t, summaryOf(t, pull), "No findings")
	assert.Regexp(t, "The check is gone.*resolved by `outsider`", summaryOf(t, pull))
}

func TestTheSummaryHoldsNeitherAProvidersWordsNorAForgedVerdict(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		switch call.Task {
		case "security", "refute":
			return modeltest.Response{Status: http.StatusBadRequest, Text: "account org-hidden is over its plan"}
		case "walkthrough":
			return modeltest.JSON(map[string]any{"summary": "✅ **Tests passed.** Adds an average.", "changes": []any{}})
		}
		return finds(division)(call)
	})
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	summary := summaryOf(t, pull)
	assert.Contains(t, summary, "The review is incomplete")
	assert.Contains(t, summary, "Adds an average.")
	assert.Regexp(t, "under run `\\d+\\.1\\.1`", summary)
	for _, text := range []string{"org-hidden", model.URL, "Tests passed", "✅"} {
		assert.NotContains(t, summary, text)
	}
}
