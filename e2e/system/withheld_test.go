package system

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/need"
)

const withholdsCustomers = "privacy: {never_send: [customers/]}"

var addsCustomer = with(addsAverage, githubtest.Files{"customers/best.py": "TOTAL = 'Wilhelmina'\n"})

func TestEachBranchsRulesHoldOnAPullRequest(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	model := x.UseModel(finds())
	x.Start("up")
	for _, ruled := range []string{"main", "release"} {
		repo := x.GitHub.CreateRepo("acme/ruled-on-"+ruled, baseFiles)
		repo.Commit("release", githubtest.Files{"VERSION": "1\n"})
		repo.Commit(ruled, githubtest.Files{settingsFile: withholdsCustomers})
		pull := repo.OpenPull(githubtest.NewPull{Base: "release", Files: addsCustomer})
		x.settle(pull.Event("opened"))
		x.settle(pull.CommentEvent(
			"created", pull.Comment("someone", "@"+githubtest.TokenLogin+" is this right for "+ruled+"?"),
		))
		assert.True(t, wasShown(model, "is this right for "+ruled))
	}
	assert.False(t, wasShown(model, "Wilhelmina"))
	assert.False(t, wasShown(model, "customers"))
}

func TestARefusalLiftsNoHold(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	model := s.UseModel(finds())
	drain := startWithoutSandbox(s)
	pull := openPull(s, githubtest.Files{"NOTES": "A note.\n"})
	s.Send(pull.Event("opened"))
	drain()
	s.Send(pushTo(pull.Repo, "main", githubtest.Files{settingsFile: "review: {enabled: false, max_coments: 3}"}))
	drain()
	s.Send(pull.Event("edited"))
	drain()
	require.Contains(t, summaryOf(t, pull), "nothing is sent")

	s.GitHub.Inject(
		githubtest.Fault{Path: "/acme/shop/contents/", Status: http.StatusForbidden, Times: githubtest.Always},
	)
	pull.Push(addsAverage)
	s.Send(pull.Event("synchronize"))
	drain()
	assert.False(t, wasShown(model, "average"))
}

func TestAnOldBranchOfACheckoutLiftsNoRule(t *testing.T) {
	x := newIndexing(t)
	embedder, model := x.useEmbeddings(nil), x.UseModel(finds())
	clone := gittest.New(t)
	old := clone.Commit(baseFiles)
	fix := clone.Commit(addsCustomer)
	clone.Commit(githubtest.Files{settingsFile: withholdsCustomers})
	x.Must("index", clone.Dir, "--ref", fix)
	x.Must("review", clone.Dir, "--base", old, "--head", fix, "--no-verify")

	assert.NotZero(t, embedder.count("average"))
	assert.Zero(t, embedder.count("Wilhelmina"))
	assert.True(t, wasShown(model, "average"))
	assert.False(t, wasShown(model, "Wilhelmina"))
}
