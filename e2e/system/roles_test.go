package system

import (
	"crypto/rand"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestEachRoleInItsOwnProcess(t *testing.T) {
	s := newStack(t).AsApp()
	s.UseDocker()
	// No specialist is answered until all four have asked, so ones that took turns would never finish.
	var asked sync.Map
	together := make(chan struct{})
	release := sync.OnceFunc(func() { close(together) })
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		if slices.Contains(review.Specialists, call.Task) {
			asked.Store(call.Task, true)
			if !slices.ContainsFunc(
				review.Specialists,
				func(name string) bool { _, ok := asked.Load(name); return !ok },
			) {
				release()
			}
			select {
			case <-together:
			case <-t.Context().Done():
			}
		}
		return finds(
			division, division.with(finding{"line": 1, "evidence": "def total(prices):", "title": "Outside the diff"}),
		)(call)
	})
	for _, role := range []string{"ingress", "dispatcher", "reviewer", "sandbox", "reporter"} {
		s.Env["ASSAY_DATA_DIR"] = t.TempDir()
		s.Start("serve", role)
	}
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	repo.Update(func(settings *githubtest.RepoSettings) { settings.Private = true })
	repo.SetPermission("contributor", "write")
	pull := repo.OpenPull(githubtest.NewPull{Title: "Add an average", Files: addsAverage, Fork: true})
	event := pull.Event("opened")
	s.Send(event)
	s.Send(event)
	s.Drain()
	s.Send(pull.Event("opened").AsForm())
	s.Drain()

	var lastStart, firstEnd time.Time
	calls := slices.DeleteFunc(
		model.Calls(), func(call modeltest.Call) bool { return !slices.Contains(review.Specialists, call.Task) },
	)
	require.Len(t, calls, 4)
	for _, call := range calls {
		if call.Start.After(lastStart) {
			lastStart = call.Start
		}
		if firstEnd.IsZero() || call.End.Before(firstEnd) {
			firstEnd = call.End
		}
	}
	assert.True(t, lastStart.Before(firstEnd), "the specialists overlap")

	require.Len(t, pull.Reviews(), 1)
	assert.Equal(t, "COMMENTED", pull.Reviews()[0].State)
	assert.Equal(t, pull.Head(), pull.Reviews()[0].CommitID)
	require.Len(t, pull.ReviewComments(), 1)
	assert.Equal(t, 6, pull.ReviewComments()[0].Line)
	summary := summaryOf(t, pull)
	assert.Contains(t, summary, "Adds an average price.")
	assert.Contains(t, summary, "Tests passed")
	assert.NotContains(t, summary, "Outside the diff")
	checks := repo.Checks("")
	require.Len(t, checks, 1)
	assert.Equal(
		t, []string{"assay/tests", pull.Head(), "success"},
		[]string{checks[0].Name, checks[0].HeadSHA, checks[0].Conclusion},
	)
	assert.Empty(t, s.DeadLetters())
	githubtest.CheckTraffic(t, s.GitHub)
}

func TestUpWithNoModelAndNoDockerSaysSo(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.Start("up")
	key := "sk_live_" + rand.Text()
	pull := openPull(s, githubtest.Files{"pay.py": "import os\nSTRIPE_KEY = \"" + key + "\"\n"})
	s.Send(pull.Event("opened"))
	s.Await("the review", summaryHas(pull, "Only the rule-based checks ran"))
	s.Await("the verdict", summaryHas(pull, "Tests could not run"))

	require.Len(t, pull.ReviewComments(), 1)
	assert.Equal(t, 2, pull.ReviewComments()[0].Line)
	assert.Equal(t, "error", lastStatus(pull, pull.Head()).State)
	assert.Contains(t, lastStatus(pull, pull.Head()).Description, "Docker")
	for _, request := range s.GitHub.Requests() {
		assert.NotContains(t, string(request.Body), key[8:])
	}
}

func TestUpFinishesARunAfterBeingKilled(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	asked := make(chan struct{}, 10)
	s.UseModel(func(modeltest.Call) modeltest.Response {
		asked <- struct{}{}
		return modeltest.Response{Delay: time.Hour}
	})
	first := s.Start("up")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	<-asked
	first.Kill()

	s.UseModel(finds(division))
	s.Start("up")
	s.Await("the review", reviewFound(pull, "Division by zero"))
	assert.Len(t, pull.Reviews(), 1)
	assert.Len(t, pull.Comments(), 1)
}

func TestAMissingSettingIsNamedAtStart(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		unset string
		args  []string
	}{
		"GITHUB_WEBHOOK_SECRET": {"GITHUB_WEBHOOK_SECRET", []string{"up"}},
		"GITHUB_TOKEN":          {"GITHUB_TOKEN", []string{"up"}},
		"ASSAY_NATS_URL":        {"", []string{"serve", "ingress"}},
		"ASSAY_LLM_PROVIDER":    {"", []string{"up", "--llm-model", "m"}},
		"name a subcommand":     {"", []string{"completion"}},
		`"zhs"`:                 {"", []string{"completion", "zhs"}},
		`"bake"`:                {"", []string{"help", "bake"}},
		`no role "cook"`:        {"", []string{"serve", "cook"}},
		"unknown flag":          {"", []string{"review", "--fast"}},
		"unknown command":       {"", []string{"cook"}},
	} {
		s := stack.New(t)
		delete(s.Env, c.unset)
		result := s.Run(t.TempDir(), c.args...)
		assert.Equal(t, 2, result.Status, want)
		assert.Contains(t, result.Stderr, want)
		assert.Empty(t, result.Stdout)
	}
}
