package faults

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func releasedBinary(t *testing.T) string {
	t.Helper()
	path := os.Getenv("ASSAY_TEST_RELEASED_BINARY")
	if path == "" {
		t.Skip("set ASSAY_TEST_RELEASED_BINARY to a build of the last release")
	}
	return path
}

// Every role starts as the last release, and comes back from each kill as either.
// Four of them also have a second replica of this release all the time.
func TestTheLastReleaseWorksBesideThisOne(t *testing.T) {
	if testing.Short() {
		t.Skip("make e2e runs it")
	}
	released, current := releasedBinary(t), stack.Binary(t)
	// The release gives up on a token that is refused while it is new, and on throttling with 422. So it meets neither.
	s := newStorm(t, 0, func(s *stack.Stack) { s.AsApp().Program = released })
	s.Program = current
	for _, role := range []string{"dispatcher", "reviewer", "sandbox", "reporter"} {
		s.Env["ASSAY_DATA_DIR"] = t.TempDir()
		s.Start("serve", role)
	}
	s.programs = []string{released, current}
	w := weather{events: 120, repositories: 4, mishapEvery: 4, modelOutage: squall.modelOutage, asReleased: true}
	assert.Empty(t, s.blow(w))
	assert.Empty(t, s.DeadLetters())
}

func TestADataFolderOfTheLastReleaseGoesOnWithItsQueuedJobs(t *testing.T) {
	released := releasedBinary(t)
	s := stack.New(t).AsApp()
	engine := s.UseDocker()
	var modelIsDown atomic.Bool
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		if modelIsDown.Load() {
			return modeltest.Response{Status: 503}
		}
		return stack.Oracle()(call)
	})
	repo := s.GitHub.CreateRepo("acme/shop", githubtest.Files{
		"test_a.py": "import time\n\n\ndef test_a():\n    time.sleep(2)\n",
	})
	var pulls []*githubtest.Pull
	open := func() *githubtest.Pull {
		code := fmt.Sprintf("a = bug_%d(x)\n", len(pulls)+1)
		pulls = append(pulls, repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"steps.py": code}}))
		s.Send(pulls[len(pulls)-1].Event("opened"))
		return pulls[len(pulls)-1]
	}
	hasEnded := func(pull *githubtest.Pull) bool {
		comments := pull.Comments()
		return len(comments) > 0 && strings.Contains(comments[0].Body, "Tests passed") &&
			strings.Contains(comments[0].Body, "Receipt") && len(pull.ReviewComments()) > 0
	}

	// The release leaves one pull request done, one and a merge group half done, and one as a mere event.
	s.Program = released
	before := s.Start("up")
	done := open()
	s.Await("the first pull request", func() bool { return hasEnded(done) })
	modelIsDown.Store(true)
	half := open()
	const queueBranch = "gh-readonly-queue/main/pr-1"
	group := repo.Commit(queueBranch, githubtest.Files{"b.py": "b = 1\n"})
	s.Send(repo.MergeGroupEvent("checks_requested", queueBranch))
	s.Await("two pending checks", func() bool { return len(repo.Checks(half.Head()))+len(repo.Checks(group)) == 2 })
	s.Must("rollout", "pause")
	open()
	before.Kill()
	require.False(t, hasEnded(half))

	modelIsDown.Store(false)
	s.Program = ""
	s.Start("up")
	s.Must("rollout", "resume")
	s.Send(done.Event("edited"))
	s.Await("all to end", func() bool {
		return hasEnded(pulls[1]) && hasEnded(pulls[2]) && repo.Checks(group)[0].Conclusion == "success"
	})

	assert.Len(t, repo.Checks(group), 1)
	for _, pull := range pulls {
		assert.Len(t, repo.Checks(pull.Head()), 1)
		assert.Len(t, pull.Reviews(), 1)
		assert.Len(t, pull.Comments(), 1)
	}
	reviewsOfTheFirst := 0
	for _, call := range model.Calls() {
		if call.Task == "logic" && strings.Contains(call.Prompt(), "bug_1(") {
			reviewsOfTheFirst++
		}
	}
	assert.Equal(t, 1, reviewsOfTheFirst)
	awaitReaper(t, engine)
}
