package system

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestPullRequestsOpenedWhileItWasDownAreReviewed(t *testing.T) {
	need.FullRun(t)
	for _, how := range []string{"redelivered to an App", "redelivered to a hook", "found by comparing"} {
		t.Run(how, func(t *testing.T) {
			s := newStack(t)
			s.UseModel(finds(division))
			switch how {
			case "redelivered to an App":
				s.AsApp()
			case "redelivered to a hook":
				s.Env["ASSAY_GITHUB_HOOK"] = "acme/1"
			}
			repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
			old := repo.OpenPull(githubtest.NewPull{Files: addsAverage})
			old.Backdate()
			pushed := repo.OpenPull(githubtest.NewPull{Files: breaksTotal})
			pushed.Backdate()
			first := s.Start("up")
			if how == "found by comparing" {
				s.Send(repo.PushEvent("main", ""))
				s.Drain()
			} else {
				s.GitHub.Inject(githubtest.Fault{Method: "GET", Path: "/pulls$", Status: 403, Times: githubtest.Always})
			}
			require.NoError(t, first.Stop())

			old.Update(func(settings *githubtest.PullSettings) { settings.Title = "Only retitled" })
			var missed []*githubtest.Pull
			for range 3 {
				missed = append(missed, repo.OpenPull(githubtest.NewPull{Files: addsAverage}))
				_, err := s.Try(missed[len(missed)-1].Event("opened"))
				require.Error(t, err)
			}
			pushed.Push(addsAverage)
			_, err := s.Try(pushed.Event("synchronize"))
			require.Error(t, err)

			s.Start("up")
			for _, pull := range append(missed, pushed) {
				s.Await("the review", reviewFound(pull, "Division by zero"))
			}
			s.Drain("verify")
			for _, pull := range append(missed, pushed) {
				assert.Len(t, pull.Reviews(), 1)
				assert.Len(t, pull.Comments(), 1)
			}
			assert.Empty(t, old.Comments(), "it was last pushed to before Assay came")
			if how != "found by comparing" {
				assert.Len(t, s.GitHub.Matching("POST", "/attempts$"), 4)
			}
			githubtest.CheckTraffic(t, s.GitHub)
		})
	}
}

func TestInstallingPostsNothing(t *testing.T) {
	s := newStack(t).AsApp()
	var repos []*githubtest.Repo
	for _, name := range []string{"acme/a", "acme/b", "acme/c"} {
		repos = append(repos, s.GitHub.CreateRepo(name, baseFiles))
		repos[len(repos)-1].OpenPull(githubtest.NewPull{Files: addsAverage}).Backdate()
	}
	first := s.Start("up")
	s.Send(s.GitHub.InstallationEvent("created", repos...))
	s.Drain()
	require.NoError(t, first.Stop())
	s.Start("up")
	s.Await("each repository's comparison", func() bool {
		byIndexer := func(r githubtest.Request) bool { return r.Query.Get("sort") == "created" }
		return len(slices.DeleteFunc(s.GitHub.Matching("GET", "/pulls$"), byIndexer)) >= len(repos)
	})
	s.Drain()
	assert.Empty(t, s.GitHub.Matching("POST", "^/repos/.*/(comments|reviews|check-runs)$"))
}
