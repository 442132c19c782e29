package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func listRuns(t *testing.T, s *stack.Stack, args ...string) []view.Run {
	t.Helper()
	var printed struct{ Runs []view.Run }
	require.NoError(t, json.Unmarshal([]byte(s.Must(append([]string{"runs", "--json"}, args...)...)), &printed))
	return printed.Runs
}

func writes(s *stack.Stack) []githubtest.Request {
	return slices.DeleteFunc(
		s.GitHub.Matching("", "^/repos/"), func(r githubtest.Request) bool { return r.Method == http.MethodGet },
	)
}

func TestFromOffThroughShadowToOn(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_ROLLOUT_DEFAULT"] = "off"
	model := s.UseModel(finds(
		division, division.with(finding{"line": 1, "evidence": "def total(prices):", "title": "Outside the diff"}),
	))
	s.Start("up")
	pull := openPull(s, addsAverage)
	pull.Repo.Update(func(settings *githubtest.RepoSettings) { settings.Topics = []string{"pilot"} })
	tell := func(event githubtest.Event) {
		s.Send(event)
		s.Drain("verify")
	}
	tell(pull.Event("opened"))
	assert.Empty(t, model.Calls())
	assert.Empty(t, listRuns(t, s))
	_, indexed := s.Search("acme/shop", "total")
	assert.False(t, indexed)

	s.Must("rollout", "shadow", "topic:pilot")
	tell(pull.Event("synchronize"))
	issue := pull.Repo.OpenIssue(
		githubtest.NewIssue{Title: "Crash in total", Body: "Traceback: total raises TypeError in shop.py"},
	)
	tell(issue.Event("opened"))
	assert.Empty(t, writes(s))
	runs := listRuns(t, s, "acme/shop")
	require.Len(t, runs, 2)
	assert.Equal(
		t, []any{"question", "pull_request", true, "done", 1},
		[]any{runs[0].Kind, runs[1].Kind, runs[1].Shadow, runs[1].Review, runs[1].Findings},
	)
	assert.Positive(t, runs[1].Tokens)
	shown := s.Must("runs", "show", "acme/shop#1")
	assert.Regexp(t, `(?s)nothing was posted.*Dropped findings.*Outside the diff.*Division by zero`, shown)
	assert.Contains(t, s.Must("runs", "show", runs[0].ID), "shop.py")

	assert.Regexp(t, `topic:pilot +shadow\nacme/shop +on`, s.Must("rollout", "on", "ACME/shop"))
	pull.Update(func(settings *githubtest.PullSettings) { settings.Title = "A better title" })
	tell(pull.Event("edited"))
	assert.Empty(t, writes(s), "switching on posts nothing by itself")
	pull.Push(githubtest.Files{"NOTES": "A note.\n"})
	tell(pull.Event("synchronize"))
	assert.Len(t, pull.ReviewComments(), 1, "what was found in shadow is posted with the next push")
}

func TestAVerdictFromBeforeShadowIsNotPostedAgain(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("up")
	pull := openPull(s, githubtest.Files{"NOTES": "A note.\n"})
	s.Send(pull.Event("opened"))
	s.Drain()
	jobs, err := queue.Open(t.Context(), s.JetStream(), queue.Options{Replicas: 1, TimeScale: 1})
	require.NoError(t, err)
	for _, mode := range []string{"shadow", "on"} {
		s.Must("rollout", mode, "acme/shop")
		require.NoError(
			t, queue.Report.Publish(t.Context(), jobs, &pb.Job{RepositoryId: pull.Repo.ID, Number: int32(pull.Number)}),
		)
		s.Drain()
	}
	assert.Len(t, pull.Repo.Checks(""), 1)
}

func TestAPauseHoldsEverythingThroughARestart(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	first := s.Start("up")
	assert.Contains(t, s.Must("rollout", "pause"), "paused", "through the running process's socket")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	require.NoError(t, first.Stop())
	assert.Contains(t, s.Must("rollout"), "paused", "from the folder alone")
	s.Start("up")
	assert.Contains(t, s.Must("doctor", "queue"), "assay rollout resume")
	assert.Empty(t, s.GitHub.Requests())

	s.Must("rollout", "resume")
	s.Await("the review", summaryHas(pull, "Only the rule-based checks ran"))
}

func TestAStrangerSpendsNothing(t *testing.T) {
	s := newStack(t).AsApp()
	s.Env["ASSAY_ROLLOUT_ALLOW"], s.Env["ASSAY_ROLLOUT_DENY"] = "acme", "acme/legacy-*"
	model := s.UseModel(finds(division))
	s.Start("up")
	for _, name := range []string{"stranger/shop", "acme/legacy-shop"} {
		repo := s.GitHub.CreateRepo(name, baseFiles)
		s.Send(s.GitHub.InstallationEvent("added", repo))
		s.Send(repo.OpenPull(githubtest.NewPull{Files: addsAverage}).Event("opened"))
		s.Send(repo.OpenIssue(timeoutQuestion).Event("opened"))
		s.Send(repo.PushEvent("main", ""))
	}
	s.Drain()
	assert.Empty(t, s.GitHub.Matching("", "shop"))
	assert.Empty(t, model.Calls())
}

func TestOnePersonsReviewPassesABacklog(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_LANE_WIDTH"], s.Env["ASSAY_REVIEW_SLOTS"] = "1", "1"
	model := s.UseModel(finds())
	s.Start("serve", "ingress", "dispatcher")
	const each = 8
	busy := s.GitHub.CreateRepo("acme/busy", baseFiles)
	for i := range each {
		s.Send(busy.OpenPull(githubtest.NewPull{Title: fmt.Sprint("Busy ", i), Files: addsAverage}).Event("opened"))
		other := s.GitHub.CreateRepo(fmt.Sprint("acme/service-", i), baseFiles)
		s.Send(
			other.OpenPull(
				githubtest.NewPull{Title: "Bump", Author: "renovate[bot]", Files: addsAverage},
			).Event("opened"),
		)
	}
	queued := []string{"verify", "watch", "review-prepare", "report", "report-backlog"}
	s.Drain(queued...)
	s.Send(openPull(s, addsAverage).Event("opened"))
	s.Drain(queued...)

	s.Start("serve", "reviewer", "reporter")
	s.Drain("verify", "watch")
	calls := slices.DeleteFunc(model.Calls(), func(call modeltest.Call) bool { return call.Task != "logic" })
	require.Len(t, calls, 2*each+1)
	assert.Equal(
		t, 2,
		slices.IndexFunc(
			calls, func(call modeltest.Call) bool { return strings.Contains(call.Prompt(), "Change the shop") },
		),
	)
	assert.Less(
		t,
		slices.IndexFunc(
			writes(s), func(r githubtest.Request) bool { return strings.Contains(r.Path, "acme/shop/statuses") },
		),
		2*each,
	)
}

func TestSwitchingOffReachesQueuedWork(t *testing.T) {
	s := newStack(t).AsApp()
	model := s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher", "reporter")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Drain("verify", "watch", "review-prepare")
	s.Must("rollout", "off", "acme/shop")
	s.Start("serve", "reviewer", "sandbox")
	s.Drain()
	assert.Empty(t, model.Calls())
	assert.Empty(t, pull.Comments())
	assert.Equal(t, "cancelled", pull.Repo.Checks(pull.Head())[0].Conclusion)
}

func TestClosedPullRequestsAreForgottenInTime(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	closed := openPull(s, addsAverage)
	reopened := closed.Repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	for _, pull := range []*githubtest.Pull{closed, reopened} {
		s.Send(pull.Event("opened"))
		drain()
		pull.Close()
		s.Send(pull.Event("closed"))
		drain()
	}
	reopened.Reopen()
	s.Send(reopened.Event("reopened"))
	drain()
	remembered := func(before time.Time) (numbers []int) {
		require.NoError(t, s.Records().Pulls.ForgetClosed(t.Context(), closed.Repo.ID, before))
		for _, pull := range []*githubtest.Pull{closed, reopened} {
			history, err := s.Records().Findings.History(
				t.Context(), &pb.Job{RepositoryId: closed.Repo.ID, Number: int32(pull.Number)},
			)
			if require.NoError(t, err); len(history.GetFindings()) > 0 {
				numbers = append(numbers, pull.Number)
			}
		}
		return numbers
	}
	assert.Equal(t, []int{1, 2}, remembered(time.Now().Add(-time.Hour)))
	assert.Equal(t, []int{2}, remembered(time.Now()))

	closed.Reopen()
	s.Send(closed.Event("reopened"))
	drain()
	assert.Len(t, closed.ReviewComments(), 1, "what is on GitHub is still not repeated")
	assert.Len(t, closed.Comments(), 1)
}
