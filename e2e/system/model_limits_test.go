package system

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// twelveFiles is a change of some 9,000 tokens as a prompt shows it.
func twelveFiles() githubtest.Files {
	files := githubtest.Files{}
	for file := range 12 {
		var text strings.Builder
		for n := range 18 {
			fmt.Fprintf(&text, "def price_%d_%d(basket, discount):\n", file, n)
			text.WriteString("    return sum(item.price for item in basket if item.available) - discount\n")
		}
		files[fmt.Sprintf("prices_%d.py", file)] = text.String()
	}
	return files
}

// counting is a script that counts the calls that reach it.
func counting(count *atomic.Int32, script modeltest.Script) modeltest.Script {
	return func(call modeltest.Call) modeltest.Response {
		count.Add(1)
		return script(call)
	}
}

func openPulls(s *stack.Stack, repo *githubtest.Repo, count int) (pulls []*githubtest.Pull) {
	for i := range count {
		files := githubtest.Files{"shop.py": addsAverage["shop.py"] + fmt.Sprintf("\n\nVERSION = %d\n", i)}
		pull := repo.OpenPull(githubtest.NewPull{Title: "Change the shop", Files: files})
		s.Send(pull.Event("opened"))
		pulls = append(pulls, pull)
	}
	return pulls
}

func TestReviewRemembersASmallContext(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	var answered atomic.Int32
	server := s.UseModel(modeltest.WithContext("vLLM", 8192, counting(&answered, finds())))
	refused := func() int { return len(server.Calls()) - int(answered.Load()) }
	s.GitHub.CreateRepo("acme/shop", baseFiles).OpenPull(githubtest.NewPull{Title: "Prices", Files: twelveFiles()})

	assert.Contains(t, s.Must("review", "acme/shop#1", "--no-verify", "--json"), "in smaller pieces")
	learning := refused()
	require.Positive(t, learning)
	s.Must("review", "acme/shop#1", "--no-verify")
	assert.Equal(t, learning, refused())
}

func TestReviewWaitsForAFreeKeyAndSaysSo(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseModel(modeltest.WithFreeKey(2*time.Second, finds(division)))
	s.Env["ASSAY_LLM_PROVIDER"], s.Env["ASSAY_TIME_SCALE"] = "gemini", "1"
	result := s.Run(checkout(t, baseFiles, addsAverage), "review", "--no-verify", "--json")
	require.Zero(t, result.Status, result.Stderr)
	assert.Len(t, decode[reviewJSON](t, result).Findings, 1)
	assert.Contains(t, result.Stderr, "for the rate limit")
}

func TestSpentCreditPausesReviewsAndTellsTheOperator(t *testing.T) {
	s := newStack(t)
	var mended atomic.Bool
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if !mended.Load() {
			return modeltest.Blocks["Anthropic's credit"]
		}
		return finds(division)(call)
	})
	s.Env["ASSAY_LLM_PROVIDER"], s.Env["ASSAY_LLM_HEADERS"] = "anthropic", "X-Team=shop,X-Route=a,b"
	server := s.Start("serve", "ingress", "dispatcher", "reviewer", "reporter")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Await("the summary", summaryHas(pull, "until the operator acts"))

	assert.NotContains(t, summaryOf(t, pull), "credit")
	assert.Contains(t, server.Log(), "the credit with the model's provider is spent")
	assert.Contains(t, s.Must("runs"), "it is paused: the credit")
	_, _, metrics := fetch(t, http.MethodGet, server.URL+"/metrics", nil)
	assert.Contains(t, metrics, `assay_model_blocked{model="scripted",reason="credit"} 1`)

	mended.Store(true)
	s.Await("the review", reviewFound(pull, "Division by zero"))
	s.Drain("verify", "watch")
	assert.Empty(t, s.DeadLetters())
	_, _, metrics = fetch(t, http.MethodGet, server.URL+"/metrics", nil)
	assert.Contains(t, metrics, `assay_model_blocked{model="scripted",reason="credit"} 0`)
}

func TestTheBudgetHoldsWhenEveryCallTimesOut(t *testing.T) {
	s := newStack(t)
	s.Env["ASSAY_BUDGET_PULL"], s.Env["ASSAY_LLM_TIMEOUT"] = "40000", "100ms"
	server := s.UseModel(func(modeltest.Call) modeltest.Response { return modeltest.Response{Delay: time.Hour} })
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	assert.Contains(t, summaryOf(t, pull), "the budget of 40,000 tokens")
	sent := 0
	for _, call := range server.Calls() {
		sent += len(call.Prompt()) / 3
	}
	assert.Less(t, sent, 40_000)
}

// The time-out and the deadline are five calls long, as their defaults are for a server that takes a minute.
func TestAServerThatTakesOneCallAtATimeReviewsSixteenPullRequests(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_LLM_TIMEOUT"], s.Env["ASSAY_REVIEW_DEADLINE"] = "2s", "2s"
	server := s.UseModel(modeltest.OneAtATime(400*time.Millisecond, finds(division)))
	drain := startWithoutSandbox(s)
	pulls := openPulls(s, s.GitHub.CreateRepo("acme/shop", baseFiles), 16)
	drain()
	for _, pull := range pulls {
		assert.Len(t, pull.ReviewComments(), 1)
	}
	assert.Len(t, server.Calls(), 16*6)
	for _, request := range s.GitHub.Requests() {
		assert.NotContains(t, string(request.Body), "not finished", "waiting for a turn missed a deadline")
	}
}
