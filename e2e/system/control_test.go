package system

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// startControlled is a talk with no pull request yet, in a repository with the given settings. No tests run.
func startControlled(t *testing.T, settings string, configure func(*stack.Stack)) (talk, *githubtest.Repo) {
	s := newStack(t)
	model := s.UseModel(concedes(stack.Oracle()))
	configure(s)
	s.Start("serve", "ingress", "dispatcher", "reviewer", "reporter")
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	repo.Commit("main", githubtest.Files{".github/assay.yml": settings})
	repo.SetPermission("maintainer", "write")
	return talk{Stack: s, model: model, drain: func() { s.Drain("verify", "watch", "follow-ci", "respond") }}, repo
}

func (k talk) open(repo *githubtest.Repo, spec githubtest.NewPull) talk {
	if spec.Files == nil {
		spec.Files = githubtest.Files{"steps.py": "a = bug_1(x)\n"}
	}
	k.Pull = repo.OpenPull(spec)
	k.Send(k.Event("opened"))
	k.drain()
	return k
}

func TestTheSettingsChooseWhatIsReviewed(t *testing.T) {
	need.FullRun(t)
	const settings = "review: {require_labels: [Ready], base_branches: [main], skip_authors: [renovate]}\n"
	k, repo := startControlled(t, settings, func(*stack.Stack) {})
	repo.Commit("release/1", nil, githubtest.Delete(".github"))
	ready := []string{"ready"}

	unlabelled := k.open(repo, githubtest.NewPull{})
	oldBranch := k.open(repo, githubtest.NewPull{Labels: ready, Base: "release/1"})
	leaky := githubtest.Files{"steps.py": "token = '" + leakedToken + "'\n"}
	bots := k.open(repo, githubtest.NewPull{Labels: ready, Author: "renovate[bot]", Files: leaky})
	assert.Empty(t, k.model.Calls())
	assert.Contains(t, bots.summary(), "review.skip_authors")
	assert.Len(t, bots.ReviewComments(), 1, "the secret scan is not held")
	assert.Equal(t, "pending", lastStatus(oldBranch.Pull, oldBranch.Head()).State, "nor are the tests")

	unlabelled.Update(func(s *githubtest.PullSettings) { s.Labels = ready })
	k.Send(unlabelled.Event("labeled"))
	k.drain()
	assert.Len(t, unlabelled.ReviewComments(), 1)

	repo.Commit("main", githubtest.Files{".github/assay.yml": "review: {trigger: command}\n"})
	onCommand := k.open(repo, githubtest.NewPull{})
	assert.Empty(t, onCommand.ReviewComments())
	onCommand.say("maintainer", "/assay review")
	assert.Len(t, onCommand.ReviewComments(), 1)
	calls := len(k.model.Calls())
	onCommand.push("a = bug_2(x)\n")
	assert.Len(t, k.model.Calls(), calls, "a command is for one head")
}

func TestAReturningContributorsForkIsTestedAtOnce(t *testing.T) {
	k, repo := startControlled(t, "review: {enabled: false}\n", func(s *stack.Stack) {
		s.Env["ASSAY_SANDBOX_FORKS"] = "returning"
	})
	repo.OpenPull(githubtest.NewPull{Author: "regular", Fork: true, Files: githubtest.Files{"a": "a"}}).Merge()
	repo.OpenPull(githubtest.NewPull{Author: "rejected", Fork: true, Files: githubtest.Files{"b": "b"}}).Close()
	elsewhere := k.GitHub.CreateRepo("acme/other", baseFiles)
	elsewhere.OpenPull(githubtest.NewPull{Author: "neighbour", Fork: true, Files: githubtest.Files{"c": "c"}}).Merge()

	for author, want := range map[string]string{"regular": "pending", "rejected": "error", "neighbour": "error"} {
		fork := k.open(repo, githubtest.NewPull{Author: author, Fork: true})
		assert.Equal(t, want, lastStatus(fork.Pull, fork.Head()).State, author)
	}
	ownerless := repo.OpenPull(githubtest.NewPull{Author: "regular", Fork: true, Files: addsAverage})
	ownerless.DeleteFork()
	k.Send(ownerless.Event("opened"))
	k.drain()
	assert.Contains(t, lastStatus(ownerless, ownerless.Head()).Description, "approve")
	githubtest.CheckTraffic(t, k.GitHub)
}

func TestTheModeTestsStopsTheModelAndNothingElse(t *testing.T) {
	need.FullRun(t)
	k, repo := startControlled(t, "tests: {source: 'off'}\n", func(*stack.Stack) {})
	k.Start("serve", "sandbox")
	k.drain = func() { k.Drain("respond") }
	mistyped := k.Run(t.TempDir(), "rollout", "off", "acme/nosuch")
	assert.Zero(t, mistyped.Status)
	assert.Regexp(t, `(?s)acme/nosuch matches no repository.*block merges`, mistyped.Stderr)
	assert.Regexp(t, `acme/sh\* +tests`, k.Must("rollout", "tests", "acme/sh*"))

	files := githubtest.Files{"steps.py": "a = bug_1(x)\n", "keys.py": "token = '" + leakedToken + "'\n"}
	k = k.open(repo, githubtest.NewPull{Files: files})
	_, answer := k.say("maintainer", "/assay review")
	assert.Contains(t, answer, "stopped the model")
	assert.Empty(t, k.model.Calls())
	assert.Equal(t, "success", lastStatus(k.Pull, k.Head()).State)
	assert.Len(t, k.ReviewComments(), 1, "the secret")

	assert.Empty(t, k.Run(t.TempDir(), "rollout", "on", "acme/shop").Stderr)
	k.say("maintainer", "/assay review")
	assert.Len(t, stack.CommentsByBug(k.Pull)["bug_1"], 1)
}

func TestConfigNamesEachLayerAndKeepsPrivateValuesOutOfPublicThreads(t *testing.T) {
	k, repo := startControlled(t, "review: {max_comments: 7}\ntests: {env: {MODE: hunter}}\n", func(*stack.Stack) {})
	shared := k.GitHub.CreateRepo("acme/.github", githubtest.Files{
		".github/assay.yml": "review: {max_comments: 3, skip_labels: [moonshot]}\nprivacy: {never_send: [apollo/**]}\n",
	})
	shared.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	k = k.open(repo, githubtest.NewPull{})

	_, public := k.say("maintainer", "/assay config")
	assert.Contains(t, public, "| `review.max_comments` | `7` | the repository's file |")
	assert.Contains(t, public, "| `review.skip_labels` | _private_ | the organisation's file |")
	assert.Contains(t, public, "| `review.trigger` | `\"auto\"` | the defaults |")
	assert.NotRegexp(t, "moonshot|apollo|hunter", public)
	assert.Regexp(
		t,
		`review.skip_labels +the organisation's file +\["moonshot"\]`,
		k.Must("config", "show", "acme/shop"),
	)

	repo.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	_, private := k.say("maintainer", "/assay config")
	assert.Contains(t, private, "moonshot")
}

func TestUsageAddsUpWhatWasServedAndWhatCameOfIt(t *testing.T) {
	need.FullRun(t)
	k, repo := startControlled(t, "", func(s *stack.Stack) {
		s.Env["ASSAY_LLM_TASK_MODELS"] = "style=@small"
		s.Env["ASSAY_LLM_PRICES"] = modeltest.Name + "=2/2,@small=0/0"
		s.Env["ASSAY_BUDGET_ORG_DAY"] = "1000000"
	})
	k = k.open(repo, githubtest.NewPull{Files: githubtest.Files{"steps.py": "a = bug_1(x)\n\n\n\n\nb = bug_2(x)\n"}})
	k.push("a = 1\n\n\n\n\nb = bug_2(x)\n")
	k.replyTo("bug_2", "maintainer", "/assay dismiss")
	var served, paid int64
	for _, call := range k.model.Calls() {
		served += call.Tokens
		if call.Task != "style" {
			paid += call.Tokens
		}
	}

	report := k.Usage("--since", time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly))
	require.Len(t, report.Rows, 1)
	row := report.Rows[0]
	assert.Equal(t, []any{"acme/shop", served}, []any{row.Name, row.Tokens})
	assert.InDelta(t, 2*float64(paid)/1e6, row.Cost, 1e-9)
	assert.Equal(t, []int64{2, 2, 1, 1}, []int64{row.Reviews, row.Posted, row.Fixed, row.Dismissed})
	require.Len(t, report.Budgets, 1)
	assert.Equal(t, 1000000-served, report.Budgets[0].Left)
	assert.Empty(t, k.Usage("--until", "2020-01-01").Rows)

	records, err := csv.NewReader(strings.NewReader(k.Must("usage", "--by", "model", "--csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, records, 3)
	assert.Equal(t, []string{modeltest.Name, "'@small"}, []string{records[1][0], records[2][0]})
	assert.Regexp(t, `logic +[\d,]+ +0\.\d+ +0 +2 +0 +1 +1`, k.Must("usage", "--by", "task"))
	assert.Equal(t, 2, k.Run(t.TempDir(), "usage", "--since", "yesterday").Status)
}

func TestAssayResolvesItsOwnThreadsAndReopensThem(t *testing.T) {
	need.FullRun(t)
	for name, signIn := range map[string]func(*stack.Stack){
		githubtest.AppLogin: func(s *stack.Stack) { s.AsApp() }, githubtest.TokenLogin: func(*stack.Stack) {},
	} {
		t.Run(name, func(t *testing.T) { resolveThreadsAs(t, name, signIn) })
	}
}

func resolveThreadsAs(t *testing.T, self string, signIn func(*stack.Stack)) {
	k, repo := startControlled(t, "", signIn)
	files := githubtest.Files{
		"gone.py": "a = bug_1(x)\n", "discussed.py": "b = bug_2(x)\n", "dismissed.py": "c = bug_3(x)\n",
		"guarded.py": "d = bug_4(x)\n", "late.py": "e = bug_5(x)\n", "keys.py": "token = '" + leakedToken + "'\n",
	}
	k = k.open(repo, githubtest.NewPull{Files: files})
	threads := stack.CommentsByBug(k.Pull)
	resolvers := func() (logins []string) {
		for _, bug := range []string{"bug_1", "bug_2", "bug_3", "bug_4", "bug_5", ""} {
			logins = append(logins, k.ResolvedBy(threads[bug][0].ID))
		}
		return logins
	}
	push := func(files githubtest.Files, edits ...githubtest.Edit) {
		k.Push(files, edits...)
		k.Send(k.Event("synchronize"))
		k.drain()
	}

	k.Reply(threads["bug_2"][0].ID, "outsider", "Does this happen elsewhere too?")
	k.Reply(threads["bug_3"][0].ID, "outsider", "I think this is fine.")
	k.replyTo("bug_3", "maintainer", "/assay dismiss")
	k.replyTo("", "maintainer", "/assay dismiss")
	push(
		githubtest.Files{"guarded.py": "guard_bug_4(x)\nd = bug_4(x)\n", "gone.py": "", "discussed.py": ""},
	)
	assert.Equal(t, []string{self, "", self, "", "", ""}, resolvers(), "a major finding needs more than a model's word")

	k.Send(k.ThreadEvent("resolved", self, threads["bug_1"][0]))
	k.drain()
	push(githubtest.Files{"gone.py": files["gone.py"]})
	assert.Empty(t, resolvers()[0], "it stands again")
	assert.Regexp(t, "Major.*bug_1", k.summary())

	k.GitHub.Withhold("contents")
	push(githubtest.Files{"late.py": ""})
	assert.Empty(t, resolvers()[4])
	assert.Contains(t, stack.CommentsByBug(k.Pull)["bug_5"][0].Body, "Fixed")
	assert.Empty(t, k.DeadLetters())
	githubtest.CheckGraphQL(t, k.GitHub)
}

func TestTheFindingsCheckFailsOnASecretUntilAMaintainerDismissesIt(t *testing.T) {
	need.FullRun(t)
	k, repo := startControlled(t, "review: {fail_on: [secret]}\n", func(s *stack.Stack) { s.AsApp() })
	conclusions := func(sha string) (all []string) {
		for _, check := range repo.Checks(sha) {
			if check.Name == "assay/findings" {
				all = append(all, check.Conclusion)
			}
		}
		return all
	}
	k.GitHub.Inject(githubtest.Fault{Method: http.MethodPost, Body: "assay/findings", AfterStoring: true})
	k = k.open(repo, githubtest.NewPull{Branch: "leak"})
	assert.Equal(t, []string{"success"}, conclusions(k.Head()), "a model's finding does not fail it")

	k.push("token = '" + leakedToken + "'\n")
	assert.Equal(t, []string{"failure"}, conclusions(k.Head()))
	repo.ForcePush("copy", k.Head())
	k.open(repo, githubtest.NewPull{Branch: "leak", Base: "copy", Files: githubtest.Files{}})
	k.Send(k.ThreadEvent("resolved", "contributor", stack.CommentsByBug(k.Pull)[""][0]))
	k.say("contributor", "/assay dismiss steps.py")
	assert.Equal(t, []string{"failure"}, conclusions(k.Head()), "nothing that the author does clears it")

	k.replyTo("", "maintainer", "/assay dismiss")
	assert.Equal(t, []string{"success"}, conclusions(k.Head()))

	group := repo.Commit("gh-readonly-queue/main/pr-1", addsAverage)
	k.Send(repo.MergeGroupEvent("checks_requested", "gh-readonly-queue/main/pr-1"))
	k.drain()
	assert.Equal(t, []string{"success"}, conclusions(group))
	githubtest.CheckTraffic(t, k.GitHub)
}

func TestAModelThatIsDownNeitherBlocksNorClearsTheFindingsCheck(t *testing.T) {
	k, repo := startControlled(t, "review: {fail_on: [secret, reproduced]}\n", func(s *stack.Stack) {
		s.UseModel(func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: 503} })
	})
	for want, content := range map[string]string{"success": "a = 1\n", "failure": "token = '" + leakedToken + "'\n"} {
		pull := repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"steps.py": content}})
		k.Send(pull.Event("opened"))
		var state string
		k.Await("the check's conclusion", func() bool {
			for _, status := range repo.Statuses(pull.Head()) {
				if status.Context == "assay/findings" {
					state = status.State
				}
			}
			return state != "" && state != "pending"
		})
		assert.Equal(t, want, state)
	}
}

func TestTheModeTestsCancelsARunningReviewWhoseCallsStillCount(t *testing.T) {
	var model *modeltest.Server
	k, repo := startControlled(t, "", func(s *stack.Stack) {
		model = s.UseModel(func(modeltest.Call) modeltest.Response { return modeltest.Response{Delay: time.Hour} })
	})
	pull := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	k.Send(pull.Event("opened"))
	require.Eventually(t, func() bool { return len(model.Calls()) > 0 }, time.Minute, 20*time.Millisecond)
	k.Must("rollout", "tests", "default")
	k.drain()

	assert.Contains(t, k.Must("runs", "acme/shop"), "stopped the model")
	var prompts int64
	for _, call := range model.Calls() {
		prompts += int64(len(call.Prompt()) / 4)
	}
	total := k.Usage().Total
	assert.InEpsilon(t, prompts, total.Tokens, 0.1)
	assert.Equal(t, total.Tokens, total.EstimatedTokens)
}
