package system

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// untested concludes each check at once, with no sandbox.
const untested = "source: off"

// queued counts the jobs of some topics that have not ended, the paused ones included.
func queued(t *testing.T, s *stack.Stack, topics ...string) (count int) {
	stream, err := s.JetStream().Stream(t.Context(), "ASSAY_JOBS")
	require.NoError(t, err)
	info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
	require.NoError(t, err)
	for _, topic := range topics {
		count += int(info.State.Subjects["assay.jobs."+topic])
	}
	return count
}

func TestABotThatSpendsTheHoursCreationsLeavesRoomForAPerson(t *testing.T) {
	const creations = 20
	s := newStack(t).AsApp()
	s.UseModel(finds(division))
	s.Env["ASSAY_TIME_SCALE"], s.Env["ASSAY_REVIEW_DEBOUNCE"] = "1", "0s"
	s.Env["ASSAY_GITHUB_CREATIONS_PER_HOUR"] = fmt.Sprint(creations)
	s.Start("up")
	repo := shopWith(s, "shop", untested, nil)
	for i := range creations + 2 {
		bump := repo.OpenPull(githubtest.NewPull{
			Author: "renovate[bot]", Title: "Bump [skip review]", Files: githubtest.Files{"version": fmt.Sprintln(i)},
		})
		s.Send(bump.Event("opened"))
	}
	s.Drain("report-backlog", "watch")
	require.Positive(t, queued(t, s, "report-backlog"), "the bot has not used up its share")

	pull := propose(s, repo, addsAverage)
	awaitCheck(s, repo, pull.Head(), "neutral", "Not tested")
	s.Await("the review", reviewFound(pull, "Division by zero"))
	assert.Len(t, pull.ReviewComments(), 1)
}

func TestABotThatSpendsTheRequestQuotaLeavesRoomForAPerson(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	s := stack.New(t, githubtest.Options{Limits: githubtest.Limits{RequestsPerHour: 200}}).AsApp()
	s.UseNATS()
	s.UseModel(finds(division))
	s.Start("up")
	repo := shopWith(s, "shop", untested, nil)
	bump := githubtest.NewPull{Author: "renovate[bot]", Branch: "bump", Files: githubtest.Files{"version.txt": "2\n"}}
	bots := repo.OpenPull(bump)
	s.Send(bots.Event("opened"))
	s.Drain()
	// Each of these events costs a request. They come one by one, since the budget learns of a request from its reply.
	for range 200 {
		s.Send(bots.Event("edited"))
		time.Sleep(20 * time.Millisecond)
	}

	pull := propose(s, repo, addsAverage)
	awaitCheck(s, repo, pull.Head(), "neutral", "Not tested")
	s.Await("the review", reviewFound(pull, "Division by zero"))
}

func TestASlowFirstCloneHoldsUpNoOtherRepository(t *testing.T) {
	need.FullRun(t)
	for _, author := range []string{"contributor", "renovate[bot]"} {
		t.Run(author, func(t *testing.T) { proposeDuringSlowClone(t, author) })
	}
}

func proposeDuringSlowClone(t *testing.T, author string) {
	s := newStack(t).AsApp()
	propose := func(repo *githubtest.Repo, files githubtest.Files) *githubtest.Pull {
		pull := repo.OpenPull(githubtest.NewPull{Author: author, Title: "Change the shop", Files: files})
		s.Send(pull.Event("opened"))
		return pull
	}
	s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
	// The sandbox fetches the change to see that it need not test it.
	const ignored = "paths_ignore: ['*.py']"
	large, small := shopWith(s, "large", ignored, nil), shopWith(s, "small", ignored, nil)
	cloning := githubtest.Fault{Path: "/large.git/git-upload-pack", Kind: githubtest.Hang, Times: githubtest.Always}
	endClone := s.GitHub.Inject(cloning)
	var waiting []*githubtest.Pull
	for i := range 6 {
		files := githubtest.Files{"shop.py": addsAverage["shop.py"] + fmt.Sprintln("#", i)}
		waiting = append(waiting, propose(large, files))
	}
	s.Await("the clone, and each check", func() bool {
		return len(s.GitHub.Matching("", cloning.Path)) > 0 && len(large.Checks("")) == len(waiting)
	})

	served := propose(small, addsAverage)
	awaitCheck(s, small, served.Head(), "neutral", "Not tested")
	s.Await("the other repository's review", reviewFound(served, "Division by zero"))
	assert.Len(t, s.GitHub.Matching("", cloning.Path), 1, "it is cloned once, and that has not ended")

	endClone()
	for _, pull := range waiting {
		awaitCheck(s, large, pull.Head(), "neutral", "Not tested")
		s.Await("the review after the clone", reviewFound(pull, "Division by zero"))
	}
	assert.Empty(t, s.DeadLetters())
}

// comparisons are the requests by which the dispatcher looks for a repository's missed pull requests.
func comparisons(s *stack.Stack, repo *githubtest.Repo) []githubtest.Request {
	byIndexer := func(r githubtest.Request) bool { return r.Query.Get("sort") != "updated" }
	return slices.DeleteFunc(s.GitHub.Matching(http.MethodGet, "/"+repo.FullName()+"/pulls$"), byIndexer)
}

func TestAFailedDeliveryHasOnlyItsOwnRepositoryCompared(t *testing.T) {
	s := newStack(t).AsApp()
	// A round comes every three seconds, and the hourly comparison after 36.
	s.Env["ASSAY_TIME_SCALE"] = "0.01"
	s.Start("serve", "ingress", "dispatcher")
	s.Await("the first round", func() bool { return len(s.GitHub.Matching("", "/deliveries$")) > 1 })
	started := time.Now()
	concerned, other := shopWith(s, "shop", "", nil), shopWith(s, "other", "", nil)
	s.Send(s.GitHub.InstallationEvent("created", concerned, other))
	s.Drain()

	for i := range 2 {
		// The double is no receiver of webhooks, so it answers 404.
		status, err := s.GitHub.Deliver(t.Context(), s.GitHub.URL, concerned.PushEvent("main", ""))
		require.NoError(t, err)
		require.Equal(t, http.StatusNotFound, status)
		s.Await("the comparison", func() bool { return len(comparisons(s, concerned)) > i })
	}
	s.Drain()
	hourly := int(time.Since(started) / (36 * time.Second))
	assert.LessOrEqual(t, len(comparisons(s, other)), hourly)
	assert.Zero(t, s.GitHub.Undelivered())
}

func TestALongRateLimitLeavesOneReportJobForAPullRequest(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseModel(finds(division))
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox")
	repo := shopWith(s, "shop", "ci_checks: [jenkins]", nil)
	pull := propose(s, repo, addsAverage)
	s.Send(repo.AddStatus(githubtest.Status{SHA: pull.Head(), Context: "jenkins", State: "success"}))
	s.Drain("report", "watch")
	require.Greater(t, queued(t, s, "report"), 1)

	// At this scale, that is 20 minutes of looks by the watch.
	const limit = 24 * time.Second
	s.GitHub.Inject(githubtest.Fault{
		Method: http.MethodPost, Path: "/check-runs$", Kind: githubtest.SecondaryLimit, RetryAfter: limit,
	})
	s.Start("serve", "reporter")
	s.Await("the limit", func() bool { return len(s.GitHub.Matching(http.MethodPost, "/check-runs$")) > 0 })
	time.Sleep(limit / 6)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, 1, queued(t, s, "report", "report-backlog", "follow-ci"))
	}, limit*3/4, 50*time.Millisecond)

	awaitCheck(s, repo, pull.Head(), "success", "own CI")
	s.Await("the review", reviewFound(pull, "Division by zero"))
	assert.Empty(t, s.DeadLetters())
}

func TestMeTooCostsAboutAsMuchOnALongIssueAsOnAShortOne(t *testing.T) {
	s := newStack(t).AsApp()
	s.Start("up")
	repo := shopWith(s, "shop", "", nil)
	repo.SetPermission("maintainer", "write")
	closedWith := func(comments int) *githubtest.Issue {
		issue := repo.OpenIssue(githubtest.NewIssue{Title: "The basket is lost"})
		for i := range comments {
			issue.Comment(fmt.Sprint("visitor", i), fmt.Sprint("It happens with version ", i))
		}
		issue.BackdateComments()
		issue.Comment("maintainer", "Set the gecko option.")
		issue.Close("completed")
		return issue
	}
	short, long := closedWith(2), closedWith(999)
	s.Send(s.GitHub.InstallationEvent("created", repo))
	s.Drain()

	cost := func(issue *githubtest.Issue, text string) int {
		path := fmt.Sprintf("/issues/%d(/|$)", issue.Number)
		before := len(s.GitHub.Matching("", path))
		s.Send(issue.CommentEvent("created", issue.Comment("visitor", text)))
		s.Drain()
		return len(s.GitHub.Matching("", path)) - before
	}
	for _, text := range []string{"Me too", "I see it with the walrus plugin as well."} {
		assert.Equal(t, cost(short, text), cost(long, text), text)
	}
	githubtest.CheckTraffic(t, s.GitHub)
}

func TestAnIdleRepositorySpendsNoneOfTheQuota(t *testing.T) {
	need.FullRun(t)
	for _, signIn := range []string{"App", "token"} {
		t.Run(signIn, func(t *testing.T) {
			t.Parallel()
			// A token this short is renewed between two comparisons, as a real one is.
			s := stack.New(t, githubtest.Options{TokenLifetime: 4 * time.Second})
			s.UseNATS()
			s.Env["ASSAY_GITHUB_HOOK"] = "acme/1"
			if signIn == "App" {
				s.AsApp()
			}
			// An hour takes 12 seconds.
			s.Env["ASSAY_TIME_SCALE"] = fmt.Sprint(1.0 / 300)
			repo := shopWith(s, "shop", "", nil)
			// Five fill the one page that the comparison reads.
			for range map[string]int{"App": 12, "token": 5}[signIn] {
				repo.OpenPull(githubtest.NewPull{Files: addsAverage}).Backdate()
			}
			s.Start("up")
			s.Send(repo.PushEvent("main", ""))
			s.Drain()
			s.Await("the first comparison", func() bool { return len(comparisons(s, repo)) > 0 })
			s.Drain()

			before, compared := len(s.GitHub.Requests()), len(comparisons(s, repo))
			s.Await("an hour", func() bool { return len(comparisons(s, repo)) > compared })
			s.Drain()
			for _, request := range s.GitHub.Requests()[before:] {
				// The App's own key has a quota apart.
				if !strings.HasPrefix(request.Path, "/app/") && request.Status != 0 {
					assert.Equal(t, http.StatusNotModified, request.Status, request)
				}
			}

			missed := repo.OpenPull(githubtest.NewPull{Files: breaksTotal})
			s.Await("a pull request whose event never came", func() bool {
				return len(repo.Checks(missed.Head()))+len(repo.Statuses(missed.Head())) > 0
			})
			githubtest.CheckTraffic(t, s.GitHub)
		})
	}
}
