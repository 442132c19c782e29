// Package replay sends a real repository's history through the whole product, as pull requests.
//
// ASSAY_TEST_REPLAY_CHECKOUT names a git checkout whose latest commits all pass their tests.
// ASSAY_TEST_REPLAY_PATCHES names a folder of *.patch files, each of which plants in HEAD a bug that the tests catch.
package replay

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

const replayedCommits = 20

func TestMain(m *testing.M) { stack.Main(m) }

func TestRealCommitsAreGreenAndPlantedBugsAreRed(t *testing.T) {
	checkout, folder := os.Getenv("ASSAY_TEST_REPLAY_CHECKOUT"), os.Getenv("ASSAY_TEST_REPLAY_PATCHES")
	if checkout == "" || folder == "" {
		t.Skip("needs a git checkout in ASSAY_TEST_REPLAY_CHECKOUT, and patches in ASSAY_TEST_REPLAY_PATCHES")
	}
	patches, err := filepath.Glob(filepath.Join(folder, "*.patch"))
	require.NoError(t, err)
	require.NotEmpty(t, patches)
	history := gittest.New(t)
	history.Git("fetch", "--quiet", checkout, "HEAD")
	count := "--max-count=" + strconv.Itoa(replayedCommits+1)
	commits := strings.Fields(history.Git("rev-list", "--first-parent", "--reverse", count, "FETCH_HEAD"))
	require.Len(t, commits, replayedCommits+1)

	s := stack.New(t).AsApp()
	s.Patience = 15 * time.Minute
	s.UseNATS()
	s.UseDocker()
	model := s.UseModel(func(call modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: modeltest.Blank(call.Schema)}
	})
	s.Start("up")
	files, edits := changes(t, history, history.Git("mktree"), commits[0])
	repo := s.GitHub.CreateRepo("acme/replayed", files, edits...)

	for i, commit := range commits[1:] {
		title := history.Git("log", "-1", "--format=%h %s", commit)
		files, edits := changes(t, history, commits[i], commit)
		pull := repo.OpenPull(githubtest.NewPull{Title: title, Files: files, Edits: edits})
		check := conclude(t, s, pull)
		t.Logf("%s: %s", title, check.Title)
		assert.Equal(t, "success", check.Conclusion, "%s\n%s\n%s", title, check.Summary, check.Text)
		pull.Merge()
		s.Send(pull.Event("closed"))
	}
	assert.NotEmpty(t, model.Calls())

	for _, patch := range patches {
		history.Git("checkout", "--quiet", "--force", commits[replayedCommits])
		history.Git("apply", patch)
		name, asked := filepath.Base(patch), len(model.Calls())
		files, edits := changes(t, history, commits[replayedCommits], history.Commit(nil))
		pull := repo.OpenPull(githubtest.NewPull{Title: name, Files: files, Edits: edits})
		check := conclude(t, s, pull)
		t.Logf("%s: %s", name, check.Title)
		assert.Equal(t, "failure", check.Conclusion, name)
		assert.Regexp(t, `^Tests failed: \d+ new failures?(, \d+ tests? \w+)*\.$`, check.Title, name)
		assert.Contains(t, check.Summary, "broken by this pull request", name)
		assert.Greater(t, len(model.Calls()), asked, "%s was not reviewed", name)
	}
	assert.Empty(t, s.DeadLetters())
}

// conclude announces a pull request, and gives its check once the review and the tests have ended.
func conclude(t *testing.T, s *stack.Stack, pull *githubtest.Pull) githubtest.Check {
	t.Helper()
	s.Send(pull.Event("opened"))
	s.Drain("watch")
	comments, checks := pull.Comments(), pull.Repo.Checks(pull.Head())
	require.Len(t, comments, 1)
	assert.Contains(t, comments[0].Body, pull.Head()[:7])
	assert.Regexp(t, "No findings|Nothing to review", comments[0].Body)
	assert.NotRegexp(t, "review is running|tests are running|review could not run", comments[0].Body)
	require.Len(t, checks, 1)
	return checks[0]
}

// changes gives what turns one commit's files into another's.
func changes(t *testing.T, history *gittest.Repo, from, to string) (githubtest.Files, []githubtest.Edit) {
	t.Helper()
	history.Git("checkout", "--quiet", "--force", to)
	files, edits := githubtest.Files{}, []githubtest.Edit{}
	// Each file has two fields: ":OLD-MODE NEW-MODE ..." and its name.
	fields := strings.Split(history.Git("diff-tree", "-r", "-z", from, to), "\x00")
	for i := 0; i+1 < len(fields); i += 2 {
		mode, name := strings.Fields(fields[i])[1], fields[i+1]
		place := filepath.Join(history.Dir, name)
		switch mode {
		case "000000":
			edits = append(edits, githubtest.Delete(name))
		case "120000":
			target, err := os.Readlink(place)
			require.NoError(t, err)
			edits = append(edits, githubtest.Symlink(name, target))
		case "100755":
			edits = append(edits, githubtest.Executable(name, read(t, place)))
		default:
			files[name] = read(t, place)
		}
	}
	return files, edits
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(content)
}
