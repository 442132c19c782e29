package oneshot

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/gittest"
)

type silent struct{}

func (silent) Step(string, string) {}

// indexFiles indexes a new checkout under a name, and returns its folder.
func indexFiles(t *testing.T, r *Runner, name string, files map[string]string) string {
	t.Helper()
	repo := gittest.New(t)
	repo.Commit(files)
	repo.Git("remote", "add", "origin", "https://github.test/"+name+".git")
	done, err := r.Index(t.Context(), IndexRequest{Repository: name, Dir: repo.Dir}, silent{})
	require.NoError(t, err)
	require.Positive(t, done.Files)
	return repo.Dir
}
