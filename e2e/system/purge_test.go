package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/disktest"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAfterAPurgeTheSourceIsNotOnTheDisk(t *testing.T) {
	need.FullRun(t)
	for _, state := range []string{"running", "killed"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := stack.New(t)
			s.UseModel(stack.Oracle())
			up, data := s.Start("up"), s.Env["ASSAY_DATA_DIR"]
			pulls := map[string]*githubtest.Pull{}
			for _, word := range []string{"pelican", "walrus"} {
				repo := s.GitHub.CreateRepo("acme/"+word[:1], githubtest.Files{word + ".py": "feed = '" + word + "'\n"})
				change := githubtest.Files{"a.py": "bug_1(" + word + ")\n"}
				pulls[word] = repo.OpenPull(githubtest.NewPull{Title: word, Files: change})
				s.Send(pulls[word].Event("opened"))
				s.Await("the review", reviewFound(pulls[word], "bug_1"))
			}
			indexing{Stack: s, t: t}.eventually("the index", func() bool {
				return strings.Count(up.Log(), "indexed issues and discussions") >= len(pulls)
			})
			// An event that stays on the queue.
			s.Must("rollout", "pause")
			s.Send(
				pulls["pelican"].CommentEvent(
					"created", pulls["pelican"].Comment("someone", "/assay remember the pelican"),
				),
			)
			require.NotEmpty(t, disktest.Holding(t, filepath.Join(data, "nats"), "bug_1(pelican)"))
			require.NotEmpty(t, disktest.Holding(t, filepath.Join(data, "index"), "feed = 'pelican'"))

			if state == "killed" {
				up.Kill()
			}
			s.Must("purge", "acme/p", "--yes")
			assert.Empty(t, disktest.Holding(t, data, "pelican"))
			copies, err := filepath.Glob(filepath.Join(data, "git", "*.git"))
			require.NoError(t, err)
			assert.Len(t, copies, 1)
			assert.NotEmpty(t, disktest.Holding(t, filepath.Join(data, "index"), "feed = 'walrus'"))

			if state == "killed" {
				s.Start("up")
			}
			s.Must("rollout", "resume")
			pulls["walrus"].Push(githubtest.Files{"b.py": "bug_2(walrus)\n"})
			s.Send(pulls["walrus"].Event("synchronize"))
			s.Await("the other repository's next review", reviewFound(pulls["walrus"], "bug_2"))
			assert.Len(t, pulls["walrus"].ReviewComments(), 2)
		})
	}
}

func TestAPurgeTakesWhatOnlyACommandHasIndexed(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	files, data := githubtest.Files{"a.py": "feed = 'pelican'\n"}, s.Env["ASSAY_DATA_DIR"]
	s.Must("index", checkout(t, files, nil), "--repo", "acme/copy")
	s.Must("purge", "acme/copy", "--yes")
	assert.Empty(t, disktest.Holding(t, data, "pelican"))

	s.GitHub.CreateRepo("acme/shop", files)
	s.Must("index", "--repo", "acme/shop")
	s.Must("purge", "acme/shop", "--yes")
	assert.Empty(t, disktest.Holding(t, data, "pelican"))
	copies, err := filepath.Glob(filepath.Join(data, "git", "*.git"))
	require.NoError(t, err)
	assert.Empty(t, copies)
}

func TestAPurgeEmptiesTheIndexOfAStoppedServerOnAnExternalQueue(t *testing.T) {
	x := newIndexing(t)
	up, data := x.Start("up"), x.Env["ASSAY_DATA_DIR"]
	x.settle(
		repositoryEvent(x.GitHub.CreateRepo("acme/shop", githubtest.Files{"a.py": "feed = 'pelican'\n"}), "created"),
	)
	up.Kill()
	require.NoError(t, os.MkdirAll(filepath.Join(data, "dependencies"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(data, "dependencies", "assay-1.partial"), []byte("pelican"), 0o600))
	require.NotEmpty(t, disktest.Holding(t, filepath.Join(data, "index"), "pelican"))

	x.Must("purge", "acme/shop", "--yes")
	assert.Empty(t, disktest.Holding(t, data, "pelican"))
}
