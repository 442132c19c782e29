package git_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/gittest"
)

func TestUntrackedFilesThatAreNoCodeAreWithheldButStayForTheTests(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	commit := repo.Commit(files{"prices.csv": "1\n", ".gitignore": "*.log\n"})
	repo.Write(files{
		"prices.csv": "2\n", "staged.csv": "3\n", "new.py": "x = 1\n", "debug.log": "ignored\n",
		"customers.csv": "Ada\n", "exports/[all] é*.json": "{}\n",
	})
	repo.Git("add", "staged.csv")
	local := openLocal(t, filepath.Join(repo.Dir, "exports"))
	change, err := local.Change(t.Context(), "", "")
	require.NoError(t, err)

	// The list is the snapshot's, whatever happens on disk afterwards.
	require.NoError(t, os.Remove(filepath.Join(repo.Dir, "customers.csv")))
	assert.Equal(t, []string{"customers.csv", "exports/[all] é*.json"}, local.Withheld(change.Head))
	assert.Empty(t, local.Withheld(commit))
	content, err := change.Repository.ReadFile(t.Context(), change.Head, "customers.csv", 100)
	require.NoError(t, err)
	assert.Equal(t, "Ada\n", string(content))
}
