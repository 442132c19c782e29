package reader

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/testkit/gittest"
)

func TestWhichFilesAreWithheld(t *testing.T) {
	chosen := settings.Defaults()
	chosen.Privacy.NeverSend, chosen.Review.Exclude = []string{"customers/", "/data/*.csv"}, []string{"*.snap"}
	rules := ForReview(chosen).Excluding([]string{"./docs/old"}).WithUntracked([]string{"export.json"})
	for file, want := range map[string]Reason{
		"shop.py": "", "customers.py": "", "lib/data/a.csv": "", ".env.example": "",
		"customers/a.py": NeverSend, "app/customers/deep/a.py": NeverSend, "data/a.csv": NeverSend,
		"a/b.snap": Excluded, "docs/old/a.md": Excluded, "export.json": Untracked,
		"deploy/.env": HoldsSecrets, "ghp_" + strings.Repeat("aB3dE6gH9", 4) + ".txt": HoldsSecrets,
	} {
		assert.Equal(t, want, rules.Withholds(file), file)
	}
	assert.Equal(t, NeverSend, rules.WithholdsChange("customers/a.py", "public/a.py"))
	assert.Empty(t, ForKnowledge(chosen.Privacy).Withholds("a/b.snap"), "the review's exclusions are its own")
}

func TestWhatAProgramPrintsOfAWithheldFileIsMasked(t *testing.T) {
	repo := gittest.New(t)
	base := repo.Commit(map[string]string{
		"shop.py":              "def total(): pass\n",
		"customers/ledger.csv": "name,total\nWilhelmina,40412\n",
		"customers/gone.txt":   "Ottoline\n",
	})
	repo.Git("mv", "customers/ledger.csv", "moved.csv")
	repo.Git("rm", "customers/gone.txt")
	change := repo.Change(base, repo.Commit(nil))
	files, err := Open(t.Context(), change, ForKnowledge(settings.Privacy{NeverSend: []string{"customers/"}}))
	require.NoError(t, err)

	_, err = files.ReadFile(t.Context(), change.Head, "moved.csv", 100)
	require.ErrorIs(t, err, fs.ErrNotExist)
	screened, err := files.Screen(
		t.Context(), change, "def total(): pass", "customers/ledger.csv: KeyError: Wilhelmina has total 40412",
		"Ottoline",
	)
	require.NoError(t, err)
	assert.Equal(
		t, []string{"[REDACTED]/[REDACTED].csv: KeyError: [REDACTED] has total [REDACTED]", "[REDACTED]"}, screened,
	)
}
