package system

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// queuedForWorkers are the topics that wait when only ingress and the dispatcher run.
var queuedForWorkers = []string{
	"verify", "watch", "review-prepare", "report", "reply", "respond", "proof-write", "index",
}

func TestTheGateIsAskedAgainWhenAQueuedJobStarts(t *testing.T) {
	s := newStack(t)
	model := s.UseModel(finds(division))
	front := s.Start("serve", "ingress", "dispatcher")
	var pulls []*githubtest.Pull
	var issues []*githubtest.Issue
	for _, name := range []string{"acme/denied", "acme/off"} {
		repo := s.GitHub.CreateRepo(name, baseFiles)
		repo.SetPermission("maintainer", "write")
		pull := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
		issue := repo.OpenIssue(githubtest.NewIssue{Title: "total crashes in shop.py"})
		s.Send(pull.Event("opened"))
		s.Send(repo.OpenIssue(timeoutQuestion).Event("opened"))
		s.Send(issue.CommentEvent("created", issue.Comment("maintainer", "/assay reproduce")))
		pulls, issues = append(pulls, pull), append(issues, issue)
	}
	s.Drain(queuedForWorkers...)
	require.Len(t, listRuns(t, s), 6)
	require.NoError(t, front.Stop())

	s.Must("rollout", "off", "acme/off")
	s.Env["ASSAY_ROLLOUT_DENY"] = "acme/denied"
	s.Start("up")
	s.Drain()
	assert.Empty(t, model.Calls())
	assert.Empty(t, s.GitHub.Matching("", "git-upload-pack"))
	for i, pull := range pulls {
		assert.Empty(t, pull.Comments())
		assert.Empty(t, repliesIn(issues[i].Thread))
	}
}

func TestARenameLiftsNoDenialAndNoBinding(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	embedder, model := x.useEmbeddings(nil), x.UseModel(finds())
	x.Env["ASSAY_ROLLOUT_DENY"], x.Env["ASSAY_BIND_NONE"] = "acme/legacy-*,acme/keys", "acme/secret-*,acme/payroll"
	x.Start("up")
	moon := githubtest.Files{"moon.py": "def moon():\n    return 1\n"}
	var renamed []*githubtest.Repo
	for _, name := range []string{"legacy-seen", "secret-seen", "legacy-told", "secret-told", "keys", "payroll"} {
		repo := x.GitHub.CreateRepo("acme/"+name, moon)
		if name == "legacy-seen" || name == "secret-seen" {
			x.settle(repo.PushEvent("main", ""))
		}
		repo.Rename("acme/new-" + name)
		if name == "legacy-told" || name == "secret-told" {
			changes := fields{"repository": fields{"name": fields{"from": name}}}
			x.settle(repo.Event("repository", fields{"action": "renamed", "changes": changes}))
		}
		renamed = append(renamed, repo)
	}
	for _, repo := range renamed {
		x.Send(repo.PushEvent("main", ""))
		x.Send(repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"land.py": "print(moon())\n"}}).Event("opened"))
	}
	x.settle(openPull(x.Stack, addsAverage).Event("opened"))
	assert.True(t, wasShown(model, "average"))
	assert.NotZero(t, embedder.count("prices"))

	assert.Equal(t, 2, x.Run(t.TempDir(), "review", "acme/new-keys#1", "--no-verify").Status)
	assert.Equal(t, 2, x.Run(t.TempDir(), "review", "acme/new-legacy-seen#1", "--no-verify").Status)
	x.Must("review", "acme/new-secret-seen#1", "--no-verify")
	clone := gittest.New(t)
	clone.Commit(moon)
	clone.Git("remote", "add", "origin", "https://github.example/acme/new-payroll")
	clone.Write(map[string]string{"land.py": "print(moon())\n"})
	assert.Zero(t, x.Run(clone.Dir, "review", "--no-verify").Status)
	assert.False(t, wasShown(model, "moon"))
	assert.Zero(t, embedder.count("moon"))
}

func TestAReviewStaysWithItsRepositoryWhenItsNameIsTaken(t *testing.T) {
	s := newStack(t).AsApp()
	model := s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher")
	private := openPull(s, addsAverage)
	private.Repo.Update(func(settings *githubtest.RepoSettings) { settings.Private = true })
	s.Send(private.Event("opened"))
	s.Drain(queuedForWorkers...)

	private.Repo.Rename("acme/vault")
	public := openPull(s, githubtest.Files{"namesake.py": "print(1)\n"})
	require.Equal(t, private.Number, public.Number)
	s.Start("serve", "reviewer", "reporter")
	s.Drain("verify", "watch")

	assert.Contains(t, summaryOf(t, private), "Division by zero")
	assert.Len(t, private.ReviewComments(), 1)
	assert.Empty(t, public.Comments())
	assert.Empty(t, public.Reviews())
	assert.Empty(t, public.Repo.Checks(""))
	assert.False(t, wasShown(model, "namesake"))
}
