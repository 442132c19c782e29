package system

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestDeadLettersAreListedAndRetried(t *testing.T) {
	s := newStack(t)
	drain := startWithoutSandbox(s)
	_, err := s.JetStream().Publish(t.Context(), "assay.events", []byte("\xff is no event"))
	require.NoError(t, err)
	// Events are handled side by side, so the first letter has to be there before the second event is sent.
	drain()
	pull := openPull(s, addsAverage)
	allow := s.GitHub.Inject(githubtest.Fault{Method: "GET", Path: "/pulls/1$", Status: 422, Times: githubtest.Always})
	s.Send(pull.Event("opened"))
	drain()
	assert.Regexp(
		t, `(?s)events.*decode the message.*events +pull_request.*GitHub answered 422`, s.Must("runs", "dead"),
	)

	allow()
	s.Must("runs", "discard", "1")
	s.Must("runs", "retry", "--all")
	drain()
	assert.Contains(t, summaryOf(t, pull), "Only the rule-based checks ran")
	assert.Empty(t, s.DeadLetters())
	assert.Equal(t, 2, s.Run(t.TempDir(), "runs", "retry", "2").Status)
}

func TestARetriedReviewIsANewRun(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	allow := s.GitHub.Inject(githubtest.Fault{Path: `\.git/`, Status: 404, Times: githubtest.Always})
	s.Send(pull.Event("opened"))
	drain()
	require.Contains(t, summaryOf(t, pull), "The review could not run")

	allow()
	s.Must("runs", "retry", "--all")
	drain()
	assert.Contains(t, summaryOf(t, pull), "Division by zero")
}

func TestRunsSayWhyAReviewWasSkipped(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	for _, title := range []string{"WIP: first \x1b[2J", "Second", "Third"} {
		s.Send(repo.OpenPull(githubtest.NewPull{Title: title, Files: addsAverage}).Event("opened"))
		drain()
	}
	runs := listRuns(t, s, "--limit", "2")
	require.Len(t, runs, 2)
	assert.Equal(t, []string{"Third", "Second"}, []string{runs[0].Title, runs[1].Title})
	assert.Regexp(t, `acme/shop#1 +skipped +running .*WIP`, s.Must("runs", "acme/shop#1"))
	assert.NotContains(t, s.Must("runs", "show", "acme/shop#1"), "\x1b")
}

// everythingStored is the subject and content of every message on the server.
func everythingStored(t *testing.T, js jetstream.JetStream) string {
	var all strings.Builder
	for name := range js.StreamNames(t.Context()).Name() {
		stream, err := js.Stream(t.Context(), name)
		require.NoError(t, err)
		for next := uint64(1); ; {
			message, err := stream.GetMsg(t.Context(), next, jetstream.WithGetMsgSubject(">"))
			if err != nil {
				require.ErrorIs(t, err, jetstream.ErrMsgNotFound)
				break
			}
			all.WriteString(message.Subject + " " + string(message.Data) + "\n")
			next = message.Sequence + 1
		}
	}
	return all.String()
}

func TestPurgeLeavesNothingOfOneRepository(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.UseDocker()
	s.UseModel(finds(division))
	s.Start("up")
	repos := map[string]*githubtest.Repo{}
	for _, word := range []string{"pelican", "walrus"} {
		repo := s.GitHub.CreateRepo(
			"acme/"+word[:1], with(baseFiles, githubtest.Files{"README.md": "# The " + word + "\n"}),
		)
		repo.SetPermission("maintainer", "write")
		// Large enough for the object store.
		large := githubtest.Files{"large.py": strings.Repeat("name = '"+word+strings.Repeat("x", 80)+"'\n", 2500)}
		pull := repo.OpenPull(githubtest.NewPull{Title: "For the " + word, Files: with(addsAverage, large)})
		s.Send(pull.Event("opened"))
		s.Send(pull.CommentEvent("created", pull.Comment("maintainer", "/assay remember to feed the "+word)))
		repos[word] = repo
	}
	s.Drain()
	require.Contains(t, everythingStored(t, s.JetStream()), "pelican")
	dependencies := filepath.Join(s.Env["ASSAY_DATA_DIR"], "dependencies", "*.tar")
	before, _ := filepath.Glob(dependencies)
	require.Len(t, before, 2)
	assert.Equal(t, 2, s.Run(t.TempDir(), "purge", "acme/p").Status, "it needs --yes")

	// From another machine, as it were: the running process has to empty its own caches.
	served := s.Env["ASSAY_DATA_DIR"]
	s.Env["ASSAY_DATA_DIR"] = t.TempDir()
	assert.Contains(t, s.Must("purge", "acme/p", "--yes"), "emptied their caches: 1")
	s.Env["ASSAY_DATA_DIR"] = served
	s.Send(repos["pelican"].PushEvent("main", ""))
	s.Drain()

	stored := everythingStored(t, s.JetStream())
	assert.False(t, strings.Contains(stored, "pelican"), "its text is gone")
	assert.False(t, strings.Contains(stored, fmt.Sprint("_v1.", repos["pelican"].ID, ".record")), "and its record")
	assert.True(t, strings.Contains(stored, "feed the walrus"), "the other's is not")
	_, indexed := s.Search("acme/p", "pelican")
	assert.False(t, indexed)
	copies, _ := filepath.Glob(filepath.Join(served, "git", "*.git"))
	assert.Equal(t, []string{filepath.Join(served, "git", fmt.Sprint(repos["walrus"].ID, ".git"))}, copies)
	after, _ := filepath.Glob(dependencies)
	assert.Len(t, after, 1)
}

func TestARestoreKeepsWhatWasTaughtAndRepeatsNothing(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	s := stack.New(t)
	var taught atomic.Bool
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if strings.Contains(call.Prompt(), "prices are in cents") {
			taught.Store(true)
		}
		return stack.Oracle()(call)
	})
	first := s.Start("up")
	pull := openPull(s, githubtest.Files{"one.py": "a = bug_1(x)\n"})
	pull.Repo.SetPermission("maintainer", "write")
	s.Send(pull.Event("opened"))
	s.Await("the first review", reviewFound(pull, "bug_1"))
	s.Send(pull.CommentEvent("created", pull.Comment("maintainer", "/assay remember prices are in cents")))
	s.Await("the rule", summaryHas(pull, "prices are in cents"))
	file := filepath.Join(t.TempDir(), "assay.backup")
	s.Must("backup", file)

	pull.Push(githubtest.Files{"two.py": "b = bug_2(x)\n"})
	s.Send(pull.Event("synchronize"))
	s.Await("a finding that the backup does not know", func() bool { return len(pull.ReviewComments()) == 2 })
	assert.Contains(t, s.Run(t.TempDir(), "restore", file).Stderr, "has been used")
	first.Kill()

	s.Env["ASSAY_DATA_DIR"] = t.TempDir()
	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file+".cut", whole[:len(whole)-5], 0o600))
	assert.Contains(t, s.Run(t.TempDir(), "restore", file+".cut").Stderr, "not a whole backup")
	restore := s.Command(t.TempDir(), "restore", "-")
	restore.Stdin = bytes.NewReader(whole)
	require.NoError(t, restore.Run())
	assert.Contains(t, s.Must("rollout"), "paused")
	s.Must("rollout", "resume")
	assert.Len(t, listRuns(t, s), 1)
	taught.Store(false)
	pull.Push(githubtest.Files{"three.py": "c = bug_3(x)\n"})
	s.Start("up")
	s.Await("the push that came meanwhile", func() bool { return strings.Contains(pull.Comments()[0].Body, "bug_3") })
	for bug, comments := range stack.CommentsByBug(pull) {
		assert.Len(t, comments, 1, bug)
	}
	assert.Len(t, pull.Comments(), 3, "the summary, the command and its reply")
	assert.True(t, taught.Load())
}
