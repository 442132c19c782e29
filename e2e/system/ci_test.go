package system

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

const (
	ciFile     = ".github/workflows/ci.yml"
	ciWorkflow = `on: [push, pull_request, merge_group]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx run ruff check
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.12"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install pytest
      - run: pytest
`
	testJob  = "test (3.12)"
	oldTest  = "FAILED test_shop.py::test_old - KeyError: 'tax'\n"
	exitLine = "##[error]Process completed with exit code 1.\n"
)

// shopWith is the shop with more files, and with the given lines under tests in its settings.
func shopWith(s *stack.Stack, name, tests string, more githubtest.Files) *githubtest.Repo {
	files := maps.Clone(baseFiles)
	maps.Copy(files, more)
	if tests != "" {
		files[".github/assay.yml"] = "tests:\n  " + tests + "\n"
	}
	return s.GitHub.CreateRepo("acme/"+name, files)
}

func propose(s *stack.Stack, repo *githubtest.Repo, files githubtest.Files) *githubtest.Pull {
	pull := repo.OpenPull(githubtest.NewPull{Title: "Change the shop", Files: files})
	s.Send(pull.Event("opened"))
	return pull
}

// ownCheck is Assay's newest check run on a commit.
func ownCheck(repo *githubtest.Repo, sha string) (newest githubtest.Check) {
	for _, check := range repo.Checks(sha) {
		if check.AppID == githubtest.AppID {
			newest = check
		}
	}
	return newest
}

// awaitCheck waits for a conclusion, which is empty while the check is pending, and for words of its summary.
func awaitCheck(s *stack.Stack, repo *githubtest.Repo, sha, conclusion, words string) githubtest.Check {
	var check githubtest.Check
	s.Await("the check to say "+conclusion+": "+words, func() bool {
		check = ownCheck(repo, sha)
		return check.Conclusion == conclusion && strings.Contains(check.Summary, words)
	})
	return check
}

func TestTheCheckFollowsTheRepositorysOwnCI(t *testing.T) {
	s := newStack(t).AsApp()
	s.Start("up")
	repo := shopWith(s, "shop", "", githubtest.Files{ciFile: ciWorkflow})
	repo.EndCheck(repo.StartWorkflow(repo.Head("main"), ciFile, "push").StartJob(testJob), "failure", oldTest)
	pull := propose(s, repo, breaksTotal)
	head := pull.Head()
	awaitCheck(s, repo, head, "", "to start")

	run := repo.StartWorkflow(head, ciFile, "pull_request")
	job := run.StartJob(testJob)
	s.Send(repo.EndCheck(run.StartJob("lint"), "success", ""))
	awaitCheck(s, repo, head, "", "is running")

	s.Send(repo.EndCheck(job, "failure", oldTest+"FAILED test_shop.py::test_total - assert 4 == 3\n"+exitLine))
	check := awaitCheck(s, repo, head, "failure", "Evidence: the repository's own CI")
	assert.Contains(t, check.Title, "1 new failure, 1 pre-existing failure")
	assert.Regexp(t, "test_total.*broken by this pull request.*assert 4 == 3", check.Summary)
	assert.Regexp(t, "test_old.*fails without this pull request too", check.Summary)
	assert.Contains(t, check.Summary, "sandbox is not the evidence")
	s.Await("the summary", summaryHas(pull, "assert 4 == 3"))

	rerun := run.StartJob(testJob)
	awaitCheck(s, repo, head, "", "is running")
	s.Await("the summary to take the verdict back", summaryHas(pull, "tests are running"))
	s.Send(repo.EndCheck(rerun, "success", ""))
	awaitCheck(s, repo, head, "success", "Evidence: the repository's own CI")
	s.Await("the summary", summaryHas(pull, "Tests passed"))
	assert.Empty(t, s.DeadLetters())
	githubtest.CheckTraffic(t, s.GitHub)
}

func TestAnEventAloneWakesTheCheckOfAForkAndOfAMergeGroup(t *testing.T) {
	s := newStack(t).AsApp()
	// The watch then looks once, and not again within the test's time.
	s.Env["ASSAY_TIME_SCALE"] = "10"
	s.GitHub.Withhold("actions")
	s.GitHub.Withhold("statuses")
	s.Start("up")
	repo := shopWith(s, "shop", "source: ci", githubtest.Files{ciFile: ciWorkflow})
	fork := repo.OpenPull(githubtest.NewPull{Title: "From outside", Author: "stranger", Fork: true, Files: breaksTotal})
	s.Send(fork.Event("opened"))
	const branch = "gh-readonly-queue/main/pr-2"
	group := repo.Commit(branch, addsAverage)
	s.Send(repo.MergeGroupEvent("checks_requested", branch))
	awaitCheck(s, repo, fork.Head(), "", "to start")
	awaitCheck(s, repo, group, "", "to start")

	job := repo.StartWorkflow(fork.Head(), ciFile, "pull_request").StartJob(testJob)
	marked := githubtest.Annotation{Path: "test_shop.py", Line: 5, Title: "test_total", Message: "assert 4 == 3"}
	s.Send(repo.EndCheck(job, "failure", "a log that Assay may not read", marked))
	s.Send(repo.EndCheck(repo.StartWorkflow(group, ciFile, "merge_group").StartJob(testJob), "success", ""))
	check := awaitCheck(s, repo, fork.Head(), "failure", "test_total")
	assert.Contains(t, check.Summary, "Actions: read")
	awaitCheck(s, repo, group, "success", "own CI")
}

func TestAnUnapprovedForkFollowsTheCIUntilTheBaseHasPassed(t *testing.T) {
	s := newStack(t).AsApp()
	s.Start("up")
	repo := shopWith(s, "shop", "", githubtest.Files{ciFile: ciWorkflow})
	fork := repo.OpenPull(githubtest.NewPull{Title: "From outside", Author: "stranger", Fork: true, Files: addsAverage})
	job := repo.StartWorkflow(fork.Head(), ciFile, "pull_request").StartJob(testJob)
	s.Send(fork.Event("opened"))
	awaitCheck(s, repo, fork.Head(), "", "is running")

	repo.EndCheck(job, "success", "") // No event tells of it.
	awaitCheck(s, repo, fork.Head(), "success", "a fork runs there only after")
	s.Await("the summary", summaryHas(fork, "Tests passed"))
	assert.Empty(t, s.DeadLetters())
}

func TestOnlyAJobThatRanTheTestsMakesTheCheckGreen(t *testing.T) {
	s := newStack(t).AsApp()
	s.Env["ASSAY_CHECK_DEADLINE"] = "1s"
	s.Start("up")
	repo := shopWith(s, "shop", "source: ci", githubtest.Files{ciFile: ciWorkflow})
	cases := []struct {
		job, conclusion, want string
		files                 githubtest.Files
		head                  string
	}{
		{job: "lint", conclusion: "success", want: "has not reported"},
		{job: testJob, conclusion: "skipped", want: "was skipped"},
		{job: testJob, want: "did not finish in time"},
		{
			job: testJob, conclusion: "success", want: "this change edits",
			files: githubtest.Files{ciFile: strings.Replace(ciWorkflow, "run: pytest", "run: pytest || true", 1)},
		},
	}
	for i, c := range cases {
		files := githubtest.Files{"shop.py": "# " + c.want + "\n"}
		maps.Copy(files, c.files)
		pull := repo.OpenPull(githubtest.NewPull{Title: c.want, Files: files})
		job := repo.StartWorkflow(pull.Head(), ciFile, "pull_request").StartJob(c.job)
		if c.conclusion != "" {
			repo.EndCheck(job, c.conclusion, "")
		}
		s.Send(pull.Event("opened"))
		cases[i].head = pull.Head()
	}
	for _, c := range cases {
		awaitCheck(s, repo, c.head, "action_required", c.want)
	}
	for _, check := range repo.Checks("") {
		assert.False(t, check.AppID == githubtest.AppID && check.Conclusion == "success", check.Title)
	}
}

func TestWithATokenAndNoEventsTheStatusStillFollows(t *testing.T) {
	s := newStack(t)
	s.Start("up")
	says := func(pull *githubtest.Pull, state, start string) func() bool {
		return func() bool {
			last := lastStatus(pull, pull.Head())
			return last.Context == "assay/tests" && last.State == state && strings.HasPrefix(last.Description, start)
		}
	}
	repo := shopWith(s, "shop", "{ci_checks: [jenkins], paths_ignore: ['*.md']}", nil)
	code, docs := propose(s, repo, addsAverage), propose(s, repo, githubtest.Files{"README.md": "Shop\n"})
	off := propose(s, shopWith(s, "off", "source: off", nil), breaksTotal)
	s.Await("the ignored change", says(docs, "success", "Not tested: Every changed file"))
	s.Await("the change that is not tested", says(off, "success", "Not tested: The settings"))
	s.Await("the wait", says(code, "pending", "Waiting for the repository's CI"))

	repo.AddStatus(githubtest.Status{SHA: code.Head(), Context: "jenkins", State: "failure", Description: "2 failed"})
	s.Await("the failure", says(code, "failure", "Tests failed: In the repository's CI, jenkins"))
	s.Await("what broke", summaryHas(code, "2 failed"))
	repo.AddStatus(githubtest.Status{SHA: code.Head(), Context: "jenkins", State: "success"})
	s.Await("the rerun", says(code, "success", "Tests passed"))
}

func TestAProjectThatHasNeverPassedIsNotTestedUntilItsBaseHas(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Env["ASSAY_SANDBOX_FORKS"] = "run"
	s.Start("up")
	needsNetwork := githubtest.Files{"test_net.py": "def test_net():\n    raise OSError('no network')\n"}
	mended := githubtest.Files{"test_net.py": "def test_net():\n    pass\n"}
	repo := shopWith(s, "shop", "", needsNetwork)
	expect := func(conclusion string, files githubtest.Files) githubtest.Check {
		t.Helper()
		pull := propose(s, repo, files)
		s.Drain()
		check := ownCheck(repo, pull.Head())
		require.Equal(t, conclusion, check.Conclusion, check.Summary)
		assert.Contains(t, check.Summary, "Evidence: Assay's sandbox")
		return check
	}
	assert.Regexp(t, "^Not tested", expect("neutral", addsAverage).Title)
	expect("failure", breaksTotal)
	expect("success", mended)
	expect("neutral", githubtest.Files{"a.py": "# A head that passed is not the base.\n"})

	repo.Commit("main", mended)
	expect("success", githubtest.Files{"b.py": "\n"})
	repo.Commit("main", needsNetwork)
	expect("failure", githubtest.Files{"c.py": "\n"})
}

func TestTheCIDecidesForAProjectWhoseBaseFailsInTheSandbox(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("up")
	repo := shopWith(s, "shop", "", githubtest.Files{
		ciFile: ciWorkflow, "test_net.py": "def test_net():\n    raise OSError('no network')\n",
	})
	good, broken := propose(s, repo, addsAverage), propose(s, repo, breaksTotal)
	repo.EndCheck(repo.StartWorkflow(good.Head(), ciFile, "pull_request").StartJob(testJob), "success", "")
	repo.StartWorkflow(broken.Head(), ciFile, "pull_request").StartJob(testJob)
	awaitCheck(s, repo, good.Head(), "success", "the tests fail there")
	awaitCheck(s, repo, broken.Head(), "", "fail only with this change")
}
