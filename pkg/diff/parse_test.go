package diff_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/pkg/diff"
)

func added(path, line string, count int) string {
	return fmt.Sprintf(
		"diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n%s",
		path,
		count,
		strings.Repeat("+"+line+"\n", count),
	)
}

// edit makes a file and an edited copy. Every line is unique, so the right mapping is known without git.
func edit(random *rand.Rand) (before, after []string) {
	shapes := []string{
		"line %d", "diff --git a/%d b/x", "@@ -%d +1 @@", "-- a/%d", "++ b/%d", "\\ No newline %d", "caf\xe9 %d\r",
		"Binary files %d",
	}
	for i := range 1 + random.IntN(80) {
		line := fmt.Sprintf(shapes[random.IntN(len(shapes))], i)
		choice := random.IntN(16)
		if choice != 0 {
			before = append(before, line)
		}
		if choice != 1 {
			after = append(after, line)
		}
	}
	last := fmt.Sprint("last ", random.IntN(2))
	return append(before, "last 0"), append(after, last)
}

func TestLinesAgreeWithRealGit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	before, after := map[string][]string{}, map[string][]string{}
	oldFiles, newFiles := map[string]string{}, map[string]string{}
	for i := range 200 {
		path := fmt.Sprint(i, []string{"", " a b", `\`, `"é`, "\n"}[i%5])
		before[path], after[path] = edit(random)
		ending := []string{"", "\n"}[random.IntN(2)]
		oldFiles[path], newFiles[path] = strings.Join(before[path], "\n")+ending, strings.Join(after[path], "\n")+ending
	}
	repo := gittest.New(t)
	base, head := repo.Commit(oldFiles), repo.Commit(newFiles)
	for _, context := range []int{0, 1, 3} {
		patch := repo.Git(
			"-c", fmt.Sprint("core.quotePath=", context == 3), "diff", fmt.Sprint("-U", context), base, head,
		)
		files, err := diff.Parse(strings.NewReader(patch))
		require.NoError(t, err)
		parsed := map[string]diff.File{}
		for _, file := range files {
			parsed[file.Path] = file
		}
		for path := range before {
			require.Equal(t, oldFiles[path] != newFiles[path], parsed[path].Status == diff.Modified, "%q", path)
			checkLines(t, parsed[path], before[path], after[path])
		}
	}
}

func checkLines(t *testing.T, file diff.File, before, after []string) {
	t.Helper()
	for i, text := range before {
		want := slices.Index(after, text) + 1
		got, kept := file.NewNumber(i + 1)
		require.Equal(t, []any{want, want > 0}, []any{got, kept}, "%q: old line %d", file.Path, i+1)
	}
	for i, text := range after {
		line, isAdded := file.AddedLine(i + 1)
		require.Equal(t, !slices.Contains(before, text), isAdded, "%q: new line %d", file.Path, i+1)
		if isAdded {
			require.Equal(t, diff.Line{New: i + 1, Text: text}, line)
			require.True(t, file.InOneHunk(i+1, i+1))
		}
	}
}

const twoHunks = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-a\n+b\n c\n@@ -9,2 +9,1 @@\n d\n-e\n"

func TestInOneHunk(t *testing.T) {
	files, err := diff.Parse(strings.NewReader("A commit's message.\n\n" + twoHunks))
	require.NoError(t, err)
	for span, want := range map[[2]int]bool{
		{1, 2}: true, {9, 9}: true, {2, 9}: false, {2, 3}: false, {2, 1}: false, {0, 0}: false, {9, 10}: false,
	} {
		assert.Equal(t, want, files[0].InOneHunk(span[0], span[1]), span)
	}
}

func TestBadPatchesAreRefused(t *testing.T) {
	for says, patch := range map[string]string{
		"diff --git":   "--- f\n+++ f\n@@ -1 +1 @@\n-a\n+b\n",
		"two-sided":    "diff --cc f\n",
		"miscounts":    strings.TrimSuffix(twoHunks, "-e\n"),
		"out of order": twoHunks + "@@ -1 +1 @@\n-a\n+b\n",
	} {
		_, err := diff.Parse(strings.NewReader(patch))
		assert.ErrorContains(t, err, says)
	}
	_, err := diff.Parse(io.MultiReader(strings.NewReader(twoHunks), iotest.ErrReader(io.ErrClosedPipe)))
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}

func TestTheLargestFilesGiveWay(t *testing.T) {
	parts := []io.Reader{strings.NewReader(added("one-line", strings.Repeat("x", 9<<20), 1))}
	for i := range 20 {
		parts = append(parts, strings.NewReader(added(fmt.Sprint("vendor/", i), strings.Repeat("x", 1<<20), 4)))
	}
	files, err := diff.Parse(io.MultiReader(append(parts, strings.NewReader(twoHunks))...))
	require.NoError(t, err)
	require.Len(t, files, 22)
	assert.Equal(t, diff.File{Path: "one-line", Status: diff.Added, Mode: 0o100644, TooLarge: true}, files[0])
	assert.Len(t, files[21].Hunks, 2)
	kept := slices.DeleteFunc(files[1:21], func(file diff.File) bool { return file.TooLarge && file.Hunks == nil })
	assert.InDelta(t, 13, len(kept), 2)
}

func FuzzParse(f *testing.F) {
	f.Add(twoHunks)
	f.Add(
		"diff --git a/f b/f\ndeleted file mode 120000\n--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n" +
			"\\ No newline at end of file\n" + added(
			"f",
			"y",
			2,
		),
	)
	f.Add("diff --git \"a/\\\\\" b/g\nrename from \"\\\\\"\nrename to g\nBinary files a and b differ\n")
	f.Fuzz(func(t *testing.T, patch string) {
		files, _ := diff.Parse(strings.NewReader(patch))
		for _, file := range files {
			require.NotEmpty(t, file.Path)
			var lastOld, lastNew int
			for _, hunk := range file.Hunks {
				for _, line := range hunk.Lines {
					require.True(
						t,
						line.Old+line.New > 0 && (line.Old == 0 || line.Old > lastOld) &&
							(line.New == 0 || line.New > lastNew),
						line,
					)
					lastOld, lastNew = max(lastOld, line.Old), max(lastNew, line.New)
				}
			}
		}
	})
}
