package speed

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// BenchmarkLatency times a webhook to the review's POST, against the two model calls that must follow each other.
// The settings are the defaults, under which only a push is debounced. The target is 1.1 for a new pull request.
func BenchmarkLatency(b *testing.B) {
	const call, rounds = 5 * time.Second, 3
	s := stack.New(b).AsApp()
	delete(s.Env, "ASSAY_TIME_SCALE")
	delete(s.Env, "ASSAY_GITHUB_WRITE_INTERVAL")
	s.UseModel(slowly(call))
	s.Start("up")
	repo := s.GitHub.CreateRepo("acme/shop", modules(ordinaryFiles, 0))
	timed := func(pull *githubtest.Pull, action string) float64 {
		event, reviews, start := pull.Event(action), len(pull.Reviews()), time.Now()
		s.Send(event)
		s.Await("the review", func() bool { return len(pull.Reviews()) > reviews })
		posts := s.GitHub.Matching(http.MethodPost, "/reviews$")
		return posts[len(posts)-1].Time.Sub(start).Seconds() / (2 * call).Seconds()
	}
	pull := openOrdinary(repo, 1)
	timed(pull, "opened")
	var opened float64
	for round := range rounds {
		opened += timed(openOrdinary(repo, 2+round), "opened") / rounds
	}
	pull.Push(githubtest.Files{"shop/more.py": "bug_99()\n"})
	b.ReportMetric(opened, "opened-ratio")
	b.ReportMetric(timed(pull, "synchronize"), "pushed-ratio")
}

// The repository is known, and its base has moved, so the settings are read again.
func TestAnOrdinaryPullRequestCostsFewRequests(t *testing.T) {
	s := stack.New(t).AsApp()
	s.UseNATS()
	s.UseDocker()
	s.UseModel(stack.Oracle())
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
	files := modules(ordinaryFiles, 0)
	files[".github/assay.yml"] = "proofs: {mode: 'off'}\ntests: {test: 'true', image: " + sandboxtest.Need(
		t,
		"ASSAY_SANDBOX_GUARD_IMAGE",
	) + "}\n"
	repo := s.GitHub.CreateRepo("acme/shop", files)
	s.Send(openOrdinary(repo, 1).Event("opened"))
	s.Drain()

	repo.Commit("main", githubtest.Files{"README.md": "Shop\n"})
	pull, before := openOrdinary(repo, 2), len(s.GitHub.Requests())
	s.Send(pull.Event("opened"))
	s.Drain()
	require.Len(t, pull.Reviews(), 1)
	require.Equal(t, "success", repo.Checks(pull.Head())[0].Conclusion)
	// The periodic look for failed deliveries is no pull request's.
	requests := slices.DeleteFunc(s.GitHub.Requests()[before:], func(r githubtest.Request) bool {
		return r.Git || strings.HasPrefix(r.Path, "/app/") || strings.HasSuffix(r.Path, "/pulls")
	})
	t.Logf("%d requests: %s", len(requests), requests)
	assert.LessOrEqual(t, len(requests), 12)
	assert.Len(
		t, slices.DeleteFunc(requests, func(r githubtest.Request) bool { return r.Method != http.MethodPost }), 3,
	)
}

// BenchmarkLargeDiff runs `assay review` on 60 changed files and on 600, all of which are read. The targets are 12
// times.
func BenchmarkLargeDiff(b *testing.B) {
	s := stack.New(b)
	s.UseModel(stack.Oracle())
	s.Env["ASSAY_REVIEW_TOTAL_TOKENS"] = "10000000"
	review := func(files int) (seconds, memory float64) {
		repo := gittest.New(b)
		base, head := repo.Commit(modules(files, 0)), repo.Commit(modules(files, 1))
		command := s.Command(repo.Dir, "review", "--base", base, "--head", head, "--no-verify", "--json")
		start := time.Now()
		var output strings.Builder
		command.Stdout = &output
		require.NoError(b, command.Start())
		// What the kernel reports at the end would include this process's own memory.
		for _, peak := usage(b, command.Process.Pid); peak > 0; _, peak = usage(b, command.Process.Pid) {
			memory = peak
			time.Sleep(5 * time.Millisecond)
		}
		require.NoError(b, command.Wait())
		require.Contains(b, output.String(), `"skipped_files": []`)
		return time.Since(start).Seconds(), memory
	}
	smallTime, smallMemory := review(60)
	largeTime, largeMemory := review(600)
	b.ReportMetric(largeTime, "large-s")
	b.ReportMetric(largeTime/smallTime, "time-ratio")
	b.ReportMetric(largeMemory/smallMemory, "memory-ratio")
}
