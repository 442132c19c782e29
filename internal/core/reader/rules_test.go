package reader

import (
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
	commit := repo.Commit(map[string]string{"shop.py": "def total(): pass\n", "customers/ledger.csv": "name,total\nWilhelmina,40412\n"})
	files := New(repo.Change(commit, commit).Repository, ForKnowledge(settings.Privacy{NeverSend: []string{"customers/"}}))

	screened, err := files.Screen(t.Context(), commit, "customers/ledger.csv: KeyError: Wilhelmina has total 40412", "def total(): pass")
	require.NoError(t, err)
	assert.Equal(t, "[REDACTED]/[REDACTED].csv: KeyError: [REDACTED] has total [REDACTED]", screened)
}
