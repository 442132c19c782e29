package system

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

var plantedToken = "ghp_" + strings.Repeat("aB3dE6gH9", 4)

func TestABrokenFirstFileHoldsAllUntilItIsMended(t *testing.T) {
	x := newIndexing(t)
	embedder, model := x.useEmbeddings(nil), x.UseModel(finds(division))
	x.Start("up")
	repo := x.GitHub.CreateRepo(
		"acme/shop", with(baseFiles, githubtest.Files{settingsFile: "review:\n  enabled: false\n  max_coments: 3\n"}),
	)
	pull := repo.OpenPull(
		githubtest.NewPull{Files: with(addsAverage, githubtest.Files{"token.py": "TOKEN = '" + plantedToken + "'\n"})},
	)
	issue := repo.OpenIssue(
		githubtest.NewIssue{Title: "Help", Body: "@" + githubtest.TokenLogin + " what is a basket?"},
	)
	x.settle(pull.Event("opened"), issue.Event("opened"))

	assert.Empty(t, model.Calls())
	assert.Zero(t, embedder.count("prices"))
	assert.Regexp(t, `(?s)nothing is sent to a model.*Hard-coded secret.*max_coments`, summaryOf(t, pull))
	assert.NotEmpty(t, pull.Repo.Statuses(pull.Head()), "the verdict goes on")
	assert.Contains(t, onlyReply(t, issue.Thread), "nothing is sent to a model")
	assert.Regexp(t, `(?s)acme/shop.*max_coments`, x.Must("doctor", "holds"))
	result := x.Run(t.TempDir(), "review", "acme/shop#1", "--no-verify")
	assert.Equal(t, 2, result.Status)
	assert.Contains(t, result.Stdout, "Hard-coded secret")
	assert.Empty(t, model.Calls())

	x.settle(pushTo(repo, "main", githubtest.Files{settingsFile: "review:\n  max_comments: 3\n"}))
	assert.Contains(t, summaryOf(t, pull), "Division by zero")
	assert.NotZero(t, embedder.count("prices"))
	assert.Contains(t, x.Must("doctor", "holds"), "No repository is held")
}

func TestTheOrganisationsFileIsNeitherSkippedNorQuoted(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	home := s.GitHub.CreateRepo("acme/.github", githubtest.Files{settingsFile: "privacy: {never_send: [customers/]}"})
	home.Update(func(settings *githubtest.RepoSettings) { settings.Private = true })
	refuse := githubtest.Fault{Path: `/acme/\.github/contents/`, Status: http.StatusForbidden, Times: githubtest.Always}
	open := func(name string) *githubtest.Pull {
		repo := s.GitHub.CreateRepo(name, with(baseFiles, githubtest.Files{settingsFile: "review: {exclude: [docs/]}"}))
		pull := repo.OpenPull(githubtest.NewPull{
			Files: with(addsAverage, githubtest.Files{"customers/list.py": "BEST = 'Wilhelmina'\n"}),
		})
		s.Send(pull.Event("opened"))
		drain()
		return pull
	}

	lift := s.GitHub.Inject(refuse)
	waiting := open("acme/a")
	assert.Contains(t, summaryOf(t, waiting), "settings file cannot be read")
	assert.Empty(t, model.Calls())
	lift()
	s.Await("the review that waited", reviewFound(waiting, "Division by zero"))

	s.Send(pushTo(home, "main", githubtest.Files{"README.md": "Shared files.\n"}))
	lift = s.GitHub.Inject(refuse)
	drain()
	assert.Contains(t, summaryOf(t, open("acme/b")), "Division by zero", "the last good copy is used")
	lift()

	s.Send(
		pushTo(home, "main", githubtest.Files{settingsFile: "review: {min_severity: 'moonshot " + plantedToken + "'}"}),
	)
	drain()
	summary := summaryOf(t, open("acme/c"))
	assert.Contains(t, summary, "settings file has mistakes")
	assert.NotRegexp(t, `moonshot|min_severity|ghp_`, summary)
	assert.False(t, wasShown(model, "Wilhelmina"))
	assert.False(t, wasShown(model, "customers"))
}

func TestCommandsObeyEveryLayer(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task == "answer" {
			return modeltest.JSON(fields{"action": "decline"})
		}
		return finds()(call)
	})
	s.Env["ASSAY_WEB_SEARCH_PROVIDER"], s.Env["ASSAY_WEB_SEARCH_URL"] = "searxng", model.URL
	offersWeb := func(args ...string) bool {
		before := len(model.Calls())
		s.Must(args...)
		return strings.Contains(model.Calls()[before].Prompt(), "web_search")
	}
	files := with(baseFiles, githubtest.Files{"customers/total.py": "TOTAL = 'Wilhelmina'\n"})
	s.GitHub.CreateRepo(
		"acme/.github",
		githubtest.Files{settingsFile: "answers: {web_search: never}\nprivacy: {never_send: [customers/]}"},
	)
	s.GitHub.CreateRepo("acme/shop", files)
	s.GitHub.CreateRepo("free/shop", baseFiles)
	s.Must("index", "--repo", "acme/shop")
	s.Must("index", "--repo", "free/shop")
	assert.False(t, offersWeb("ask", "--repo", "acme/shop", "What is the total?"))
	assert.True(t, offersWeb("ask", "--repo", "free/shop", "What is the total?"))

	clone := gittest.New(t)
	clone.Commit(baseFiles)
	clone.Git("remote", "add", "origin", "https://github.example/acme/shop")
	clone.Write(with(addsAverage, githubtest.Files{
		"customers/new.py": "TOTAL = 'Wilhelmina'\n",
		"export.csv":       "total\nWilhelmina\n",
		"new.py":           "print('daybreak')\n",
		"drafts/plan.py":   "TOTAL = 'Wilhelmina'\n", settingsFile: "privacy: {never_send: [drafts/]}",
	}))
	for _, args := range [][]string{{"index", "."}, {"ask", "--repo", "acme/shop", "What is the total?"}} {
		result := s.Run(clone.Dir, args...)
		require.Zero(t, result.Status, result.Stderr)
	}
	assert.Regexp(t, `export.csv.*untracked`, s.Run(clone.Dir, "review", "--no-verify").Stdout)
	assert.True(t, wasShown(model, "daybreak"))
	assert.False(t, wasShown(model, "Wilhelmina"))
	assert.False(t, wasShown(model, "export.csv"))

	delete(s.Env, "GITHUB_TOKEN")
	s.Env["ASSAY_LOCKED_SETTINGS_FILE"] = filepath.Join(t.TempDir(), "locked.yml")
	require.NoError(t, os.WriteFile(s.Env["ASSAY_LOCKED_SETTINGS_FILE"], []byte("answers: {language: Welsh}"), 0o600))
	s.Must("ask", "--repo", "free/shop", "What is the total?")
	assert.True(t, wasShown(model, "Welsh"), "locked settings hold where there are no files to read")
}
