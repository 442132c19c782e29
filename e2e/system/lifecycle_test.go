package system

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// shownCheck is the one that GitHub shows for a commit: the newest.
func shownCheck(repo *githubtest.Repo, sha string) (newest githubtest.Check) {
	for _, check := range repo.Checks(sha) {
		newest = check
	}
	return newest
}

func concludes(pull *githubtest.Pull, conclusion string) func() bool {
	return func() bool { return shownCheck(pull.Repo, pull.Head()).Conclusion == conclusion }
}

// testsWith returns settings whose tests are one shell command, which spares an install.
func testsWith(t *testing.T, command string) githubtest.Files {
	image := sandboxtest.Need(t, "ASSAY_SANDBOX_GUARD_IMAGE")
	return githubtest.Files{settingsFile: fmt.Sprintf("tests: {image: %s, test: %q}\n", image, command)}
}

func TestRefusedWritesAreOneDeadLetterAndArePostedAfterwards(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	// At the usual scale the tries would follow each other so closely that the queue never drains.
	s.Env["ASSAY_TIME_SCALE"] = "0.2"
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	const writes = `/(check-runs|reviews|comments)$`
	allow := s.GitHub.Inject(githubtest.Fault{Method: "POST", Path: writes, Status: 403, Times: githubtest.Always})
	s.Send(pull.Event("opened"))
	s.Await("a second try", func() bool { return len(s.GitHub.Matching("POST", `/reviews$`)) >= 2 })
	drain()
	assert.Equal(t, map[string]uint64{"assay.dead.report": 1}, s.DeadLetters())
	assert.Regexp(t, `(?s)failed.*403`, s.Must("runs", "show", "acme/shop#1"))

	allow()
	s.Await("the review", reviewFound(pull, "Division by zero"))
	drain()
	assert.Len(t, pull.ReviewComments(), 1)
	assert.Len(t, pull.Repo.Checks(pull.Head()), 1)
	assert.NotContains(t, s.Must("runs", "show", "acme/shop#1"), "failed")
}

func TestAReviewThatALockKeptBackIsPostedAfterTheUnlock(t *testing.T) {
	s := newStack(t).AsApp()
	// With the watch at its real pace, it is the event that brings the review.
	s.Env["ASSAY_TIME_SCALE"] = "1"
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	pull.Lock(true)
	s.Send(pull.Event("opened"))
	drain()
	require.Empty(t, pull.Comments())
	assert.Contains(t, s.Must("runs", "show", "acme/shop#1"), "once the conversation is unlocked")

	pull.Lock(false)
	s.Send(pull.Event("unlocked"))
	drain()
	assert.Contains(t, summaryOf(t, pull), "Division by zero")
	assert.Len(t, pull.ReviewComments(), 1)
	assert.Empty(t, s.DeadLetters())
}

func TestTestsThatASwitchToOffDroppedRunOnceItIsOnAgain(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	drain := startWithoutSandbox(s)
	pull := s.GitHub.CreateRepo("acme/shop", testsWith(t, "true")).OpenPull(githubtest.NewPull{Files: baseFiles})
	s.Send(pull.Event("opened"))
	drain()
	s.Must("rollout", "off", "acme/shop")
	s.Start("serve", "sandbox")
	s.Drain("watch")
	require.NotEqual(t, "success", shownCheck(pull.Repo, pull.Head()).Conclusion)

	s.Must("rollout", "on", "acme/shop")
	s.Await("the verdict", concludes(pull, "success"))
}

func TestAPullRequestThatIsClosedWhileOffIsClosed(t *testing.T) {
	s := newStack(t)
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	s.Must("rollout", "off", "acme/shop")
	pull.Close()
	s.Send(pull.Event("closed"))
	drain()

	record, _, err := s.Records().Pulls.Load(t.Context(), &pb.Job{RepositoryId: pull.Repo.ID, Number: 1})
	require.NoError(t, err)
	assert.Equal(t, pull.Head(), record.GetHeadSha())
	assert.False(t, record.GetOpen())
	assert.Equal(t, "error", lastStatus(pull, pull.Head()).State)
}

func TestAPauseThatIsDeliveredAfterItsResumeDoesNotCount(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	pull := openPull(s, githubtest.Files{"a.py": "a = 1\n"})
	pull.Repo.SetPermission("maintainer", "write")
	pause := pull.CommentEvent("created", pull.Comment("maintainer", "/assay pause"))
	resume := pull.CommentEvent("created", pull.Comment("maintainer", "/assay resume"))
	for _, event := range []githubtest.Event{pull.Event("opened"), resume, pause} {
		s.Send(event)
		drain()
	}
	pull.Push(addsAverage)
	s.Send(pull.Event("synchronize"))
	drain()
	assert.Len(t, pull.ReviewComments(), 1)
}

// The second pull request passes because its base's settings run another command.
func TestACommitsCheckFollowsItsPullRequestsAndTheirSettings(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
	repo := s.GitHub.CreateRepo("acme/shop", testsWith(t, "test ! -e broken.txt"))
	first := repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"broken.txt": "Broken.\n"}})
	repo.SetPermission("maintainer", "write")
	lenient := testsWith(t, "true")
	repo.Commit("release", lenient)
	second := repo.OpenPull(githubtest.NewPull{Base: "release", Files: githubtest.Files{"b.py": "b = 1\n"}})
	second.ForcePush(first.Head())
	step := func(what string, event githubtest.Event, conclusion string) {
		t.Helper()
		s.Send(event)
		s.Drain("watch")
		require.Equal(t, conclusion, shownCheck(repo, first.Head()).Conclusion, what)
	}

	step("the first fails", first.Event("opened"), "failure")
	step("the second passes", second.Event("opened"), "failure")
	require.Contains(t, summaryOf(t, second), "Tests passed")
	second.Close()
	step("the second is closed", second.Event("closed"), "failure")
	second.Reopen()
	step("and reopened", second.Event("reopened"), "failure")
	first.Close()
	step("the first is closed", first.Event("closed"), "success")
	second.Update(func(settings *githubtest.PullSettings) { settings.Base = "main" })
	step("the second gets the first's base", second.Event("edited"), "failure")

	// No event tells of this commit.
	repo.Commit("main", lenient)
	step("new settings", second.CommentEvent("created", second.Comment("maintainer", "/assay verify")), "success")
}

func TestARestoreConcludesTheChecksThatWereRunning(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	s := stack.New(t).AsApp()
	s.Env["ASSAY_CHECK_DEADLINE"] = "1s"
	s.UseNATS()
	roles := []string{"serve", "ingress", "dispatcher", "reviewer", "reporter"}
	running := s.Start(roles...)
	rerun := openPull(s, addsAverage)
	repo := rerun.Repo
	s.Send(rerun.Event("opened"))
	s.Await("a concluded check", concludes(rerun, "action_required"))
	s.Drain("verify")
	file := filepath.Join(t.TempDir(), "assay.backup")
	s.Must("backup", file)
	running.Kill()

	// What an installation leaves that is lost during a rerun, and during a pull request that the backup lacks.
	unknown := repo.OpenPull(githubtest.NewPull{Files: breaksTotal})
	for _, pull := range []*githubtest.Pull{rerun, unknown} {
		repo.AddCheck(githubtest.Check{
			AppID: githubtest.AppID, Name: "assay/tests", HeadSHA: pull.Head(), Status: "in_progress",
		})
	}
	s.UseNATS()
	s.Must("restore", file)
	s.Must("rollout", "resume")
	s.Start(roles...)
	s.Send(unknown.Event("opened"))
	s.Await("all checks to conclude", func() bool {
		var states []string
		for _, check := range append(repo.Checks(rerun.Head()), repo.Checks(unknown.Head())...) {
			states = append(states, check.Status)
		}
		return strings.Join(states, " ") == "completed completed completed"
	})
}

func TestAnOldPullRequestDoesNotBringOldSettingsBack(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(division))
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo(
		"acme/shop", with(baseFiles, githubtest.Files{settingsFile: "review: {max_comments: 5}"}),
	)
	old := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	repo.Commit("main", githubtest.Files{settingsFile: "review: {max_comments: 0}"})
	newer := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	for _, pull := range []*githubtest.Pull{newer, old} {
		s.Send(pull.Event("opened"))
		drain()
	}

	repo.Commit("main", githubtest.Files{settingsFile: "review: {max_coments: 1}"})
	latest := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	s.Send(latest.Event("opened"))
	drain()
	assert.Contains(t, summaryOf(t, latest), "last good version")
	assert.Contains(t, summaryOf(t, latest), "Division by zero")
	assert.Empty(t, latest.ReviewComments())
}

func TestWhatWasNotPostedOrWasReopenedWhileOffIsCaughtUpOnceOn(t *testing.T) {
	s := newStack(t)
	s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher", "reviewer")
	unposted := openPull(s, addsAverage)
	reopened := unposted.Repo.OpenPull(githubtest.NewPull{Files: addsAverage})
	s.Send(unposted.Event("opened"))
	s.Send(reopened.Event("opened"))
	s.Drain("verify", "watch", "report")
	s.Must("rollout", "off", "acme/shop")
	reopened.Close()
	s.Send(reopened.Event("closed"))
	s.Start("serve", "reporter")
	s.Drain("verify", "watch")
	reopened.Reopen()
	s.Send(reopened.Event("reopened"))
	s.Drain("verify", "watch")
	require.Empty(t, unposted.Comments())

	s.Must("rollout", "on", "acme/shop")
	s.Await("the review that had ended", reviewFound(unposted, "Division by zero"))
	s.Await("the review of the reopened one", reviewFound(reopened, "Division by zero"))
}
