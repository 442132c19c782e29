package system

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// useOtherModel starts the FALLBACK or the LOCAL model.
func useOtherModel(t *testing.T, s *stack.Stack, which string, script modeltest.Script) *modeltest.Server {
	server := modeltest.NewServer(t, script)
	s.Env["ASSAY_LLM_"+which+"_BASE_URL"], s.Env["ASSAY_LLM_"+which+"_MODEL"] = server.URL, which
	return server
}

func failsWith(status int) modeltest.Script {
	return func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: status} }
}

// modelsAsked maps each task to the model that was named for it.
func modelsAsked(t *testing.T, server *modeltest.Server) map[string]string {
	asked := map[string]string{}
	for _, call := range server.Calls() {
		var body struct{ Model string }
		require.NoError(t, json.Unmarshal(call.Body, &body))
		asked[call.Task] = body.Model
	}
	return asked
}

func metricsOf(t *testing.T, process *stack.Process) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, process.URL+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

func TestCostABudgetHoldsAcrossReplicasAndSparesTheVerdict(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.UseDocker()
	// Each reply is billed at about 4,000 tokens, and its prompt at a few thousand more at most.
	const budget = 15000
	s.Env["ASSAY_BUDGET_REPOSITORY_DAY"] = fmt.Sprint(budget)
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: fmt.Sprintf("%-16000s", finds()(call).Text)}
	})
	first, second := s.Start(
		"serve", "ingress", "dispatcher", "reviewer", "reporter", "sandbox",
	), s.Start("serve", "reviewer")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Await("the verdict", func() bool { return lastStatus(pull, pull.Head()).State == "success" })
	s.Drain("watch")

	billed := 0
	for _, call := range model.Calls() {
		billed += (len(call.Prompt()) + 16000) / 4
	}
	assert.Greater(t, billed, budget/2)
	assert.LessOrEqual(t, billed, budget)
	summary := summaryOf(t, pull)
	assert.Regexp(
		t, `the budget of 15,000 tokens a day for this repository is reached; it renews on \d+ \w+ 20\d\d at 00:00 UTC`,
		summary,
	)
	assert.NotRegexp(t, "(?i)no findings", summary)
	assert.Regexp(t, "a token budget is reached.*acme/shop", first.Log()+second.Log())
	assert.Empty(t, s.DeadLetters())
}

func TestCostCachedRepliesNeedNoBudget(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_BUDGET_PULL"] = "1000000"
	model := s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher", "reporter")
	reviewer := s.Start("serve", "reviewer")
	pull := openPull(s, addsAverage)
	first := pull.Head()
	s.Send(pull.Event("opened"))
	s.Drain("verify", "watch")
	assert.Regexp(
		t, `assay_model_tokens_total{kind="input",model="scripted",task="refute"} [1-9]`, metricsOf(t, reviewer),
	)
	calls := len(model.Calls())

	require.NoError(t, reviewer.Stop())
	s.Env["ASSAY_BUDGET_PULL"] = "5000"
	s.Start("serve", "reviewer")
	pull.Push(map[string]string{"notes.py": "x = 1\n"})
	s.Send(pull.Event("synchronize"))
	s.Drain("verify", "watch")
	assert.Contains(t, summaryOf(t, pull), "5,000 tokens for one pull request or issue is reached; it does not renew")

	pull.Repo.ForcePush("again", first)
	pull = pull.Repo.OpenPull(githubtest.NewPull{Title: "Change the shop", Branch: "again"})
	s.Send(pull.Event("opened"))
	s.Drain("verify", "watch")
	assert.Contains(t, summaryOf(t, pull), "Division by zero")
	assert.NotContains(t, summaryOf(t, pull), "budget")
	assert.Len(t, model.Calls(), calls)
}

func TestCostBindingsHoldThroughRenamesAndFallbacks(t *testing.T) {
	s := newStack(t)
	hosted, fallback := s.UseModel(finds()), useOtherModel(t, s, "FALLBACK", finds())
	local := useOtherModel(t, s, "LOCAL", failsWith(404))
	var pulls []*githubtest.Pull
	for _, name := range []string{"acme/secret-plans", "acme/renamed", "acme/shop"} {
		pulls = append(
			pulls,
			s.GitHub.CreateRepo(name, baseFiles).OpenPull(githubtest.NewPull{Title: "Change it", Files: addsAverage}),
		)
	}
	s.Env["ASSAY_BIND_LOCAL"], s.Env["ASSAY_BIND_NONE"] = "ACME/Secret-*", fmt.Sprint(pulls[1].Repo.ID)
	drain := startWithoutSandbox(s)
	s.Send(pulls[0].Event("opened"))
	s.Send(pulls[1].Event("opened"))
	drain()
	assert.NotEmpty(t, local.Calls())
	assert.Contains(t, summaryOf(t, pulls[0]), "could not run")
	assert.Contains(t, s.Must("runs", "show", "acme/secret-plans#1"), "ASSAY_LLM_LOCAL_MODEL")
	assert.Contains(t, summaryOf(t, pulls[1]), "Only the rule-based checks ran")
	assert.Empty(t, hosted.Calls())
	assert.Empty(t, fallback.Calls())

	s.Send(pulls[2].Event("opened"))
	drain()
	assert.NotEmpty(t, hosted.Calls())
}

func checkoutOf(t *testing.T, name string) string {
	repo := gittest.New(t)
	repo.Commit(baseFiles)
	repo.Write(addsAverage)
	repo.Git("remote", "add", "origin", "git@github.example:"+name+".git")
	return repo.Dir
}

func TestCostCommandsObeyBindings(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	hosted, local := s.UseModel(finds()), useOtherModel(t, s, "LOCAL", finds())
	s.GitHub.CreateRepo("acme/open", baseFiles)
	s.Env["ASSAY_BIND_LOCAL"], s.Env["ASSAY_BIND_NONE"] = fmt.Sprint(openPull(s, addsAverage).Repo.ID), "acme/keys"
	asked := func(target string) map[string]bool {
		hostedCalls, localCalls := len(hosted.Calls()), len(local.Calls())
		result := s.Run(t.TempDir(), "review", target, "--no-verify")
		require.Zero(t, result.Status, result.Stderr)
		return map[string]bool{"hosted": len(hosted.Calls()) > hostedCalls, "local": len(local.Calls()) > localCalls}
	}
	for _, c := range []struct{ target, want string }{
		{"acme/shop#1", "local"},
		{checkoutOf(t, "acme/shop"), "local"},
		{checkoutOf(t, "acme/unknown-to-github"), "local"},
		{checkoutOf(t, "Acme/Keys"), "none"},
		{checkoutOf(t, "acme/open"), "hosted"},
	} {
		assert.Equal(
			t, map[string]bool{"hosted": c.want == "hosted", "local": c.want == "local"}, asked(c.target), c.target,
		)
	}
}

func TestCostAQuestionHearsOfTheBudget(t *testing.T) {
	s := newStack(t)
	s.AsApp().Env["ASSAY_BUDGET_ORG_MONTH"] = "100"
	model := s.UseModel(finds())
	s.Start("up")
	issue := s.GitHub.CreateRepo("acme/shop", baseFiles).OpenIssue(
		githubtest.NewIssue{Title: "Totals", Body: "@assay how is the total made?"},
	)
	s.Send(issue.Event("opened"))
	s.Drain()
	require.Len(t, issue.Comments(), 1)
	assert.Contains(t, issue.Comments()[0].Body, "the budget of 100 tokens a month for the organisation")
	assert.Empty(t, model.Calls())
	assert.Empty(t, s.DeadLetters())
}

func TestCostEachTaskHasItsModelAndAFallback(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	main := s.UseModel(func(call modeltest.Call) modeltest.Response {
		if status, fails := map[string]int{"walkthrough": 503, "refute": 404, "style": 400}[call.Task]; fails {
			return modeltest.Response{Status: status}
		}
		return finds(division)(call)
	})
	fallback := useOtherModel(t, s, "FALLBACK", finds(division))
	s.Env["ASSAY_LLM_FALLBACK_PROVIDER"], s.Env["ASSAY_LLM_API_KEY"] = "gemini", "the-main-key"
	s.Env["ASSAY_LLM_TASK_MODELS"] = "walkthrough=small:8b,refute=large"
	review := decode[reviewJSON](t, s.Run(checkout(t, baseFiles, addsAverage), "review", "--no-verify", "--json"))
	assert.Equal(
		t, map[string]string{"logic": "done", "security": "done", "style": "failed", "tests": "done"}, review.Agents,
	)
	asked := modelsAsked(t, main)
	assert.Equal(
		t, []string{"small:8b", "large", modeltest.Name},
		[]string{asked["walkthrough"], asked["refute"], asked["logic"]},
	)
	var tasks []string
	for _, call := range fallback.Calls() {
		tasks = append(tasks, call.Provider+" "+call.Task)
		assert.NotContains(t, fmt.Sprint(call.Header, call.URI), "the-main-key")
	}
	assert.ElementsMatch(t, []string{"gemini walkthrough", "gemini refute"}, tasks)
}

func TestCostARunOfACommandHasABudget(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	model := s.UseModel(finds())
	result := s.Run(checkout(t, baseFiles, addsAverage), "review", "--no-verify", "--budget-pull", "100")
	assert.Equal(t, 3, result.Status)
	assert.Contains(t, result.Stdout, "100 tokens for one run")
	assert.Empty(t, model.Calls())
}

func TestCostAWrongSettingIsNamed(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseModel(finds())
	dir := checkout(t, baseFiles, addsAverage)
	for _, c := range []struct{ variable, value, want string }{
		{"ASSAY_LLM_TASK_MODELS", "walkthru=small", "the tasks are logic,"},
		{"ASSAY_LLM_TASK_MODELS", "logic=", "want TASK=MODEL"},
		{"ASSAY_LLM_FALLBACK_BASE_URL", "http://127.0.0.1:1", "needs ASSAY_LLM_FALLBACK_MODEL"},
		{"ASSAY_BIND_LOCAL", "acme/shop", "ASSAY_LLM_LOCAL_BASE_URL is not set"},
		{"ASSAY_BIND_NONE", "shop", "ASSAY_BIND_NONE: want a repository's id"},
		{"ASSAY_BUDGET_ORG_MONTH", "10M", "want a whole number"},
	} {
		s.Env[c.variable] = c.value
		result := s.Run(dir, "review", "--no-verify")
		delete(s.Env, c.variable)
		assert.Equal(t, 2, result.Status, c.variable)
		assert.Contains(t, result.Stderr, c.want)
	}
}

func TestCostTheSARIFPathIsCheckedBeforeTheModelIsPaid(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	model := s.UseModel(finds())
	dir := checkout(t, baseFiles, addsAverage)
	for _, path := range []string{".", "missing/assay.sarif"} {
		assert.Equal(t, 2, s.Run(dir, "review", "--no-verify", "--sarif", path).Status, path)
	}
	assert.Empty(t, model.Calls())
}
