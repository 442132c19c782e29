package system

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestADraftGetsAVerdictWhileTheModelIsDead(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.UseDocker()
	model := s.UseModel(func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: 503} })
	s.Start("up")
	pull := s.GitHub.CreateRepo("acme/shop", baseFiles).OpenPull(
		githubtest.NewPull{Title: "Round up", Draft: true, Files: breaksTotal},
	)
	s.Send(pull.Event("opened"))
	s.Drain()
	assert.Empty(t, model.Calls())
	assert.Equal(t, "pending", pull.Repo.Statuses(pull.Head())[0].State)
	assert.Equal(t, "failure", lastStatus(pull, pull.Head()).State)
	assert.Contains(t, summaryOf(t, pull), "draft")
	assert.Contains(t, summaryOf(t, pull), "assert 4 == 3", "the log's end")

	statuses := len(pull.Repo.Statuses(""))
	pull.Update(func(settings *githubtest.PullSettings) { settings.Draft = false })
	s.Send(pull.Event("ready_for_review"))
	s.Await("word of the outage", summaryHas(pull, "could not run yet"))
	assert.Len(t, pull.Repo.Statuses(""), statuses, "the verdict stands")

	pull.Push(addsAverage)
	s.Send(pull.Event("synchronize"))
	s.Await("the new verdict", func() bool { return lastStatus(pull, pull.Head()).State == "success" })
	githubtest.CheckTraffic(t, s.GitHub)
}

func TestAPassingBuildWithdrawsAClaimThatItWillNotCompile(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.UseModel(finds(division.with(finding{"title": "This will not compile", "claims_build_failure": true})))
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	require.Len(t, pull.ReviewComments(), 1, "a dead sandbox does not hold up the review")

	s.Start("serve", "sandbox")
	s.Drain()
	assert.Contains(t, pull.ReviewComments()[0].Body, "Withdrawn")
	assert.NotContains(t, summaryOf(t, pull), "will not compile")
}

func TestNothingStaysPending(t *testing.T) {
	need.FullRun(t)
	for _, app := range []bool{true, false} {
		t.Run(map[bool]string{true: "check runs", false: "statuses"}[app], func(t *testing.T) {
			s := newStack(t)
			if app {
				s.AsApp()
			}
			drain := startWithoutSandbox(s)
			pull := openPull(s, addsAverage)
			first := pull.Head()
			shown := func(sha string) string {
				if checks := pull.Repo.Checks(sha); app {
					require.Len(t, checks, 1)
					return checks[0].Conclusion + ": " + checks[0].Title
				}
				return lastStatus(pull, sha).State + ": " + lastStatus(pull, sha).Description
			}
			s.Send(pull.Event("opened"))
			drain()
			assert.Regexp(t, "^(pending)?: Running", shown(first))

			pull.Push(breaksTotal)
			s.Send(pull.Event("synchronize"))
			drain()
			assert.Regexp(t, "^(cancelled|error): .*newer commit", shown(first))

			pull.Close()
			s.Send(pull.Event("closed"))
			drain()
			assert.Regexp(t, "^(cancelled|error): .*closed", shown(pull.Head()))
		})
	}
}

func TestTheSweepEndsAnOverdueCheck(t *testing.T) {
	s := newStack(t).AsApp()
	s.Env["ASSAY_CHECK_DEADLINE"] = "1s"
	startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Drain("verify")
	checks := pull.Repo.Checks("")
	require.Len(t, checks, 1)
	assert.Equal(t, "action_required", checks[0].Conclusion)
	assert.True(t, strings.Contains(checks[0].Title, "No sandbox worker"), checks[0].Title)
}

func TestARefusedVerdictIsPostedOnceGitHubAllowsIt(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Start("up")
	pull := openPull(s, addsAverage)
	s.GitHub.Inject(githubtest.Fault{Path: "/acme/shop/contents/", Status: 403, Times: githubtest.Always})
	allow := s.GitHub.Inject(
		githubtest.Fault{Method: "POST", Path: "/statuses/", Status: 403, Times: githubtest.Always},
	)
	s.Send(pull.Event("opened"))
	s.Await("the summary, although the settings cannot be read", summaryHas(pull, "Tests could not run"))
	s.Await("the review", summaryHas(pull, "Only the rule-based checks ran"))
	refused := len(s.GitHub.Matching("POST", "/statuses/"))
	s.Await(
		"more tries than there were results",
		func() bool { return len(s.GitHub.Matching("POST", "/statuses/")) > refused+3 },
	)
	allow()
	s.Await("the status", func() bool { return lastStatus(pull, pull.Head()).State == "error" })
}

func TestTheMergeQueueAndTheRerunButton(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("up")
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	const branch = "gh-readonly-queue/main/pr-1"
	head := repo.Commit(branch, addsAverage)
	s.Send(repo.MergeGroupEvent("checks_requested", branch))
	s.Drain()
	require.Len(t, repo.Checks(head), 1)
	assert.Equal(t, "success", repo.Checks(head)[0].Conclusion)

	s.Send(repo.CheckEvent("rerequested", repo.Checks(head)[0]))
	s.Drain()
	s.Send(repo.MergeGroupEvent("destroyed", branch))
	s.Send(repo.MergeGroupEvent("checks_requested", branch))
	s.Drain()
	require.Len(t, repo.Checks(""), 2)
	assert.Equal(t, "success", repo.Checks(head)[1].Conclusion)
	assert.Empty(t, s.DeadLetters())
}
