package portal

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

// override lets a test answer some of the model's calls itself. For the others it returns nil.
type override = func(modeltest.Call) *modeltest.Response

// overridableModel replaces the site's model. The function that it returns sets the override, or with nil ends it.
func (s *site) overridableModel() func(override) {
	var current atomic.Pointer[override]
	s.model = s.UseModel(func(call modeltest.Call) modeltest.Response {
		if own := current.Load(); own != nil && *own != nil {
			if response := (*own)(call); response != nil {
				return *response
			}
		}
		return script("")(call)
	})
	return func(own override) { current.Store(&own) }
}

func failWith(status int) override {
	return func(modeltest.Call) *modeltest.Response {
		return &modeltest.Response{Status: status, Text: "the provider says no"}
	}
}

func (s *site) ask(repo *githubtest.Repo) *githubtest.Issue {
	issue := repo.OpenIssue(githubtest.NewIssue{Title: "How do I change the timeout?"})
	s.Send(issue.Event("opened"))
	return issue
}

// withoutTests spares the repository's pull requests a sandbox.
func withoutTests(repo *githubtest.Repo) {
	repo.Commit("main", githubtest.Files{".github/assay.yml": "tests: {source: off}\n"})
}

func (s *site) tokensServed() (tokens int64) {
	for _, call := range s.model.Calls() {
		tokens += call.Tokens
	}
	return tokens
}

func TestTheOverviewAgreesWithTheDoubles(t *testing.T) {
	s := newSiteForBrowser(t, "")
	answerWith := s.overridableModel()
	s.Env["ASSAY_LLM_PRICES"], s.Env["ASSAY_BUDGET_ORG_MONTH"] = "scripted=3/15", "1000000"
	withoutTests(s.repo)
	secret := s.GitHub.CreateRepo("acme/secret", shopFiles)
	secret.Update(func(settings *githubtest.RepoSettings) { settings.Private = true })
	secret.SetPermission("owner", "admin")
	s.repo.SetPermission("owner", "admin")
	admin := s.up().withAssistant()
	admin.must("POST", "/assistants/{id}/chat", question())
	s.Send(s.repo.OpenPull(githubtest.NewPull{Title: "Show the average", Files: addsAverage}).Event("opened"))
	s.ask(s.repo)
	s.Drain()
	answerWith(failWith(http.StatusBadRequest))
	s.ask(s.repo)
	s.Drain()
	answerWith(nil)
	inShop := s.tokensServed()
	s.ask(secret)
	s.Drain()

	type totals struct{ Runs, Failed, Stuck, Tokens int64 }
	for login, want := range map[string]totals{
		"owner": {4, 1, 0, s.tokensServed()}, "admin": {3, 1, 0, inShop}, "reader": {}, "outsider": {},
	} {
		text := s.as(login).must("GET", "/overview?days=2", nil)
		var got totals
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got, login)
		assert.Equal(t, login == "owner", strings.Contains(text, "secret"), login)
		assert.Equal(t, login == "owner", strings.Contains(text, "organisation"), login)
	}
	assert.Equal(t, s.tokensServed(), s.Usage().Total.Tokens)

	b := s.browser("owner")
	b.open("/auth/login")
	b.see("organisation, this month")
	b.see("Turn a repository into an assistant")
	b.inspect("first-page")
	b.open("/overview?days=30")
	b.see("Runs are kept for 14 days")
	b.inspect("overview")
	names := `[...document.querySelectorAll("tbody th")].map((cell) => cell.innerText).join()`
	assert.Equal(t, "acme/shop,acme/secret", b.evaluate(names), "the most failures come first")
	b.press("Fixed")
	assert.Equal(t, "acme/secret,acme/shop", b.evaluate(names))
	b.click("Do not run", 1)
	assert.Equal(t, "acme/shop", b.evaluate(names))
	b.press("1failed")
	b.see("1 run, page 1 of 1")
	b.inspect("failed-runs")
	b.press("acme/shop #3")
	b.see("the provider says no")
}

func TestAFailureShowsWithItsCauseAndCanBeRetried(t *testing.T) {
	s := newSiteForBrowser(t, "")
	answerWith := s.overridableModel()
	withoutTests(s.repo)
	s.up().withAssistant()
	b := s.browser("admin")
	b.open("/auth/login")

	lift := s.GitHub.Inject(githubtest.Fault{
		Method: "POST", Path: "/comments$", Status: http.StatusUnprocessableEntity, Times: githubtest.Always,
	})
	refused := s.ask(s.repo)
	s.Drain()
	b.open("/runs/{id}.1.q0")
	b.see("The reply could not be posted")
	b.inspect("run-refused")
	lift()
	b.press("Retry")
	b.miss("This run failed")
	b.see("answered")
	assert.Len(t, refused.Comments(), 1)

	answerWith(failWith(http.StatusBadRequest))
	s.ask(s.repo)
	s.Send(s.repo.OpenPull(githubtest.NewPull{Files: addsAverage}).Event("opened"))
	s.Drain()
	answerWith(nil)
	assert.NotContains(t, s.as("reader").must("GET", "/runs/{id}.2.q0", nil), "the provider says no")
	for run, after := range map[string]string{"2.q0": "answered", "3.1": "Division by zero"} {
		b.open("/runs/{id}." + run)
		b.see("This run failed")
		b.see("the provider says no")
		b.press("Retry")
		b.miss("This run failed")
		b.see(after)
		s.Drain()
	}

	answerWith(failWith(http.StatusServiceUnavailable))
	s.Send(s.repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"more.py": "x = 1\n"}}).Event("opened"))
	b.open("/runs?state=stuck")
	b.see("Stuck: it is paused")
	b.open("/runs/{id}.4.1")
	b.see("logic: waiting")
	b.miss("failed")
	b.inspect("run-waiting")
	answerWith(nil)
	b.see("review: done")
}

func TestACheckLeadsToThePresentReviewAndItsFailureFirst(t *testing.T) {
	skipBrowserIfShort(t)
	s := newSiteWithDocker(t, "")
	s.overridableModel()(func(call modeltest.Call) *modeltest.Response {
		if call.Task == "prove" && strings.Contains(call.Prompt(), "a cent too high") {
			return &modeltest.Response{Text: modeltest.Blank(call.Schema)}
		}
		if call.Task == "tests" {
			return &modeltest.Response{Text: `{"findings": [], "untested": "No test has an empty basket."}`}
		}
		if call.Task != "logic" {
			return nil
		}
		return &modeltest.Response{Text: `{"findings": [
			{"path": "shop.py", "line": 6, "evidence": "return total(prices) / len(prices)", "severity": "major",
			 "title": "Division by zero for an empty basket", "body": "An empty list raises.", "confidence": 9},
			{"path": "shop.py", "line": 2, "evidence": "return sum(prices) + 1", "severity": "minor",
			 "title": "The total is a cent too high", "body": "It adds one.", "confidence": 5}]}`}
	})
	s.up().withAssistant()
	pull := s.repo.OpenPull(githubtest.NewPull{Title: "Show the average", Draft: true, Files: githubtest.Files{
		"shop.py":           strings.Replace(addsAverage["shop.py"], "sum(prices)", "sum(prices) + 1", 1),
		"package-lock.json": "{}\n",
	}})
	s.Send(pull.Event("opened"))
	s.Drain()
	pull.Update(func(settings *githubtest.PullSettings) { settings.Draft = false })
	s.Send(pull.Event("ready_for_review"))
	s.Drain()

	b := s.browser("admin")
	b.open("/auth/login?next=/runs/{id}.1.1")
	for _, text := range []string{
		"Division by zero", "confidence 9 of 10", "Likely causes", "package-lock.json", "if prices else 0",
		"tests: failed, in an earlier run", "Not tested: No test has an empty basket.", "second pass done", "Less sure",
	} {
		b.see(text)
	}
	b.miss("is a draft")
	assert.NotRegexp(t, `-\d+(\.\d)? s`, b.evaluate(`document.querySelector(".timeline").innerText`))
	assert.Equal(t, "Tests", b.evaluate(`document.querySelector("h2").innerText`))
	assert.Contains(t, b.evaluate(`[...document.links].join()`), "/blob/"+pull.Head()+"/shop.py?plain=1#L6")
	b.inspect("run-red")
	b.open("/runs/{id}.1.1?exact")
	b.see("This is an earlier run")
}

func TestTheFiguresOfARepositoryAreTheLedgersAndItsRunsHavePages(t *testing.T) {
	s := newSiteForBrowser(t, "")
	answerWith := s.overridableModel()
	withoutTests(s.repo)
	admin := s.up().withAssistant()
	admin.must("POST", "/assistants/{id}/chat", question())
	pull := s.repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	s.Send(pull.Event("opened"))
	s.Drain()
	require.NotEmpty(t, pull.ReviewComments())

	// The fix is merged while its review waits for the model.
	var asked atomic.Bool
	answerWith(func(modeltest.Call) *modeltest.Response {
		asked.Store(true)
		return &modeltest.Response{Delay: time.Hour}
	})
	pull.Push(
		githubtest.Files{
			"shop.py": strings.Replace(addsAverage["shop.py"], "/ len(prices)", "/ max(len(prices), 1)", 1),
		},
	)
	s.Send(pull.Event("synchronize"))
	require.Eventually(t, asked.Load, time.Minute, 20*time.Millisecond)
	pull.Merge()
	s.Send(pull.Event("closed"))
	s.Drain()

	store, repository := s.Records(), &pb.Repository{Id: s.repo.ID}
	for i := range int32(100) {
		target, at := &pb.ReplyTarget{Repository: repository, Number: 100 + i}, time.Now()
		took := []time.Duration{900, 8900}[i%2] * time.Millisecond
		reply := &pb.Reply{Settled: true, WrittenAt: timestamppb.New(at.Add(took))}
		require.NoError(t, store.Replies.Add(t.Context(), target, reply))
		require.NoError(t, store.Runs.Save(t.Context(), &pb.Run{
			Id: records.QuestionRunID(target), Repository: repository, Number: target.GetNumber(),
			StartedAt: timestamppb.New(at), Subject: &pb.Run_Question{Question: target},
		}))
	}

	b := s.browser("admin")
	b.open("/auth/login?next=/repositories/{id}/runs")
	b.see("4.9 s")
	b.see("Unknown")
	b.see("102 runs, page 1 of 2")
	total := s.Usage().Total
	assert.Positive(t, total.EstimatedTokens, "the cancelled calls count")
	b.see(fmt.Sprintf("%d,%03d\n\ntokens since", total.Tokens/1000, total.Tokens%1000))
	b.click("Older", 1)
	b.see("review: cancelled")
}
