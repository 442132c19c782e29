package system

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestASweepFetchesOnlyWhatHasChanged(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	x.AsApp()
	x.Env["ASSAY_TIME_SCALE"] = "0.0001"
	repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{
		"a.txt": "walrus\n", "b.txt": "walrus\n", ".github/assay.yml": "privacy: {never_send: [c.txt]}\n",
	})
	pull := repo.OpenPull(githubtest.NewPull{Title: "Add more", Files: githubtest.Files{"c.txt": "walrus\n"}})
	pull.Merge()
	pull.Backdate()
	repo.Tag("v1.0.0", "main")
	organisation := x.GitHub.CreateRepo("acme/.github", githubtest.Files{"README.md": "Acme\n"})
	x.Start("up")
	awaitSweep := func() {
		start := time.Now()
		x.eventually("a sweep", func() bool {
			record := x.named("acme/shop")
			return record.GetSweptAt().AsTime().After(start) && !record.GetWork().GetQueued() &&
				record.GetIndex().GetThreadsIndexedAt().AsTime().After(record.GetSweptAt().AsTime())
		})
	}
	awaitSweep()
	x.finds("acme/shop", "walrus", "a.txt", "b.txt")

	// The cache drops the repository, as it does when it needs the room.
	cached := filepath.Join(x.Env["ASSAY_DATA_DIR"], "git", fmt.Sprint(repo.ID, ".git"))
	require.DirExists(t, cached)
	require.NoError(t, os.RemoveAll(cached))
	awaitSweep()
	assert.NoDirExists(t, cached)

	organisation.Commit("main", githubtest.Files{".github/assay.yml": "privacy: {never_send: [b.txt]}\n"})
	x.Send(organisation.PushEvent("main", organisation.Head("main")))
	awaitSweep()
	x.finds("acme/shop", "walrus", "a.txt")
}

// gitBytes is all that the double has sent to git.
func gitBytes(s *stack.Stack) (sent int) {
	for _, request := range s.GitHub.Matching(http.MethodPost, "/git-upload-pack$") {
		sent += request.ReplyBytes
	}
	return sent
}

func TestARepositoryThatLeftTheGitCacheIsNotFetchedWithItsHistory(t *testing.T) {
	need.FullRun(t)
	// One commit's files fit the cache, and those of two repositories do not.
	const (
		commits, changingBytes, stableBytes = 16, 20 << 10, 600 << 10
		// The files of the last four commits, and git's own words.
		mostBytes = stableBytes + 5*changingBytes
	)
	noise := func(bytes int) string {
		data := make([]byte, bytes)
		_, _ = rand.Read(data)
		return string(data)
	}
	s := newStack(t).AsApp()
	s.UseModel(finds(division))
	s.Env["ASSAY_GIT_CACHE_MB"] = "1"
	s.Start("up")
	var repos []*githubtest.Repo
	for _, name := range []string{"shop", "store"} {
		repo := shopWith(s, name, untested, githubtest.Files{"logo.png": noise(stableBytes)})
		for range commits {
			repo.Commit("main", githubtest.Files{"icon.png": noise(changingBytes)})
		}
		repo.Tag("v1.0.0", repo.Head("main"))
		repos = append(repos, repo)
	}
	cost := func(work func()) int {
		before := gitBytes(s)
		work()
		s.Drain()
		return gitBytes(s) - before
	}
	install := func() { s.Send(s.GitHub.InstallationEvent("created", repos...)) }
	assert.Less(t, cost(install), len(repos)*mostBytes, "the first index")
	// The second is now the one in the cache.
	cost(func() { propose(s, repos[1], addsAverage) })

	for round := range 2 {
		for _, repo := range repos {
			var pull *githubtest.Pull
			sent := cost(func() {
				pull = propose(s, repo, githubtest.Files{fmt.Sprint("notes", round): "new\n"})
				s.Await("the summary", summaryHas(pull, "No findings"))
			})
			assert.Greater(t, sent, stableBytes, "it was not in the cache")
			assert.Less(t, sent, mostBytes, "a pull request")

			sent = cost(func() {
				before := repo.Head("main")
				pull.Merge()
				s.Send(pull.Event("closed"))
				s.Send(repo.PushEvent("main", before))
			})
			assert.Less(t, sent, changingBytes, "a merge, and the search for its release")
		}
	}
	sent := cost(func() {
		before := repos[0].Head("main")
		repos[0].Commit("main", githubtest.Files{"README.md": "A shop.\n"})
		s.Send(repos[0].PushEvent("main", before))
	})
	assert.InDelta(t, stableBytes+changingBytes, sent, changingBytes/2, "a push")
	assert.Less(t, cost(install), changingBytes/4, "nothing has changed")
}
