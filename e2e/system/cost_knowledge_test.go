package system

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func wasShown(model *modeltest.Server, text string) bool {
	for _, call := range model.Calls() {
		if strings.Contains(call.Prompt(), text) {
			return true
		}
	}
	return false
}

func TestCostABoundRepositoryReachesNoHostedEmbedderOrModel(t *testing.T) {
	need.FullRun(t)
	for name, useStore := range map[string]func(*stack.Stack){
		"embedded": func(*stack.Stack) {}, "qdrant": (*stack.Stack).UseQdrant,
	} {
		t.Run(name, func(t *testing.T) {
			x := newIndexing(t)
			useStore(x.Stack)
			embedder, hosted, local := x.useEmbeddings(
				nil,
			), x.UseModel(
				finds(),
			), useOtherModel(
				t,
				x.Stack,
				"LOCAL",
				finds(),
			)
			// Whatever is of the vault has the word "moon" in it.
			vault := x.GitHub.CreateRepo("acme/vault", githubtest.Files{
				"plan.md": "The launch plan is moonshot.\n", "moon.py": "def moon_phase():\n    return 1\n",
			})
			notes := x.GitHub.CreateRepo("acme/notes", githubtest.Files{"plan.md": "The launch plan is daybreak.\n"})
			shop := x.GitHub.CreateRepo(
				"acme/shop", githubtest.Files{".github/assay.yml": "answers: {draw_on: [vault, notes]}\n"},
			)
			x.Env["ASSAY_BIND_LOCAL"] = fmt.Sprint(vault.ID, ",acme/secret-*")
			x.Start("up")
			x.settle(vault.PushEvent("main", ""))
			x.settle(notes.PushEvent("main", ""), shop.PushEvent("main", ""))
			x.finds("acme/vault", "moonshot", "plan.md")

			x.settle(shop.OpenIssue(githubtest.NewIssue{Title: "What is the launch plan?"}).Event("opened"))
			assert.True(t, wasShown(hosted, "daybreak"))
			x.settle(
				vault.OpenIssue(githubtest.NewIssue{Title: "What is the launch plan for the moon?"}).Event("opened"),
				vault.OpenPull(githubtest.NewPull{
					Title: "Land", Files: githubtest.Files{"land.py": "def land_on_moon():\n    return moon_phase()\n"},
				}).Event("opened"),
			)
			assert.True(t, wasShown(local, "moonshot"))
			assert.True(t, wasShown(local, "def moon_phase"))

			notes.Rename("acme/secret-notes")
			x.settle(repositoryEvent(notes, "renamed"))
			x.settle(pushTo(notes, "main", githubtest.Files{"next.md": "Then moonrise.\n"}))
			x.finds("acme/secret-notes", "moonrise", "next.md")
			x.finds("acme/secret-notes", "daybreak", "plan.md")

			assert.NotZero(t, embedder.count("daybreak"))
			assert.Zero(t, embedder.count("moon"))
			assert.False(t, wasShown(hosted, "moon"))
			assert.Empty(t, x.DeadLetters())
		})
	}
}

func TestCostTheIndexsCommandsObeyBindings(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	embedder, hosted := x.useEmbeddings(nil), x.UseModel(finds())
	files := githubtest.Files{"moon.py": "def moon_phase():\n    return 1\n"}
	x.Env["ASSAY_BIND_NONE"] = fmt.Sprint(x.GitHub.CreateRepo("acme/vault", files).ID)
	x.GitHub.CreateRepo("acme/shop", baseFiles)
	clone := gittest.New(t)
	clone.Commit(files)
	clone.Git("remote", "add", "origin", "https://github.example/acme/vault")
	clone.Write(map[string]string{"land.py": "def land_on_moon():\n    return moon_phase()\n"})
	for _, args := range [][]string{
		{"index", "--repo", "acme/shop"}, {"index", "--repo", "acme/vault"}, {"index", "."},
		{"search", "--repo", "acme/vault", "moon"}, {"ask", "--repo", "acme/vault", "Which moon?"},
		{"review", "--no-verify"},
	} {
		result := x.Run(clone.Dir, args...)
		require.Zero(t, result.Status, "%s: %s", args, result.Stderr)
	}
	assert.Equal(t, 2, x.Run(clone.Dir, "index", ".", "--repo", "acme/shop").Status)
	assert.NotZero(t, embedder.count("prices"))
	assert.Zero(t, embedder.count("moon"))
	assert.Empty(t, hosted.Calls())
}
