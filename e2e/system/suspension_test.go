package system

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestWhatIsPushedDuringASuspensionIsReviewedAfterIt(t *testing.T) {
	need.FullRun(t)
	for name, c := range map[string]struct{ toldOfSuspension, toldOfPushes bool }{
		"all is delivered":             {true, true},
		"the pushes are not delivered": {true, false},
		"only its end is delivered":    {false, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStack(t).AsApp()
			s.UseModel(finds(division))
			// No sweep comes round in this test's time, so the event alone has to do it.
			s.Env["ASSAY_TIME_SCALE"], s.Env["ASSAY_REVIEW_DEBOUNCE"] = "1", "0s"
			repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
			old := repo.OpenPull(githubtest.NewPull{Files: breaksTotal})
			old.Backdate()
			awaitNextSecond(t)
			drain := startWithoutSandbox(s)
			s.Send(s.GitHub.InstallationEvent("created", repo))
			drain()
			known := repo.OpenPull(githubtest.NewPull{Files: githubtest.Files{"NOTES": "A note.\n"}})
			s.Send(known.Event("opened"))
			// The round that follows a dispatcher's start must not be what finds the pushes.
			s.Await("the first round", func() bool { return len(s.GitHub.Matching("GET", "/deliveries$")) > 0 })
			drain()

			s.GitHub.SetSuspended(true)
			if c.toldOfSuspension {
				s.Send(s.GitHub.InstallationEvent("suspend"))
				drain()
			}
			old.Update(func(settings *githubtest.PullSettings) { settings.Title = "Only retitled" })
			known.Push(addsAverage)
			fresh := repo.OpenPull(githubtest.NewPull{Files: with(addsAverage, githubtest.Files{"NEWS": "News.\n"})})
			if c.toldOfPushes {
				s.Send(known.Event("synchronize"))
				s.Send(fresh.Event("opened"))
				drain()
			}
			awaitNextSecond(t)

			s.GitHub.SetSuspended(false)
			s.Send(s.GitHub.InstallationEvent("unsuspend"))
			for _, pull := range []*githubtest.Pull{known, fresh} {
				s.Await("the review", reviewFound(pull, "Division by zero"))
			}
			drain()
			for _, pull := range []*githubtest.Pull{known, fresh} {
				assert.Len(t, repo.Checks(pull.Head()), 1)
				assert.Len(t, pull.Reviews(), 1)
			}
			assert.Empty(t, old.Comments(), "it was last pushed to before Assay came")
			assert.Empty(t, s.DeadLetters())
			githubtest.CheckTraffic(t, s.GitHub)
		})
	}
}

// awaitNextSecond makes GitHub's times, which are whole seconds, tell what came before from what comes after.
func awaitNextSecond(t *testing.T) {
	second := time.Now().Unix()
	require.Eventually(t, func() bool { return time.Now().Unix() > second }, time.Minute, 10*time.Millisecond)
}
