package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/view"
	double "github.com/assaybot/assay/internal/testkit/embeddertest"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func (x indexing) useEmbedder(quirks ...double.Quirk) *double.Server {
	server := double.Start(x.t, quirks...)
	x.Env["ASSAY_EMBEDDER"] = "openai"
	x.Env["ASSAY_EMBEDDING_BASE_URL"] = server.URL
	x.Env["ASSAY_EMBEDDING_API_KEY"] = double.Key
	return server
}

// hits searches acme/shop.
func (x indexing) hits(query string) (found view.Hits) {
	x.t.Helper()
	output := x.Must("search", "--repo", "acme/shop", "--json", "--limit", "1000", query)
	require.NoError(x.t, json.Unmarshal([]byte(output), &found))
	return found
}

// requireVectors checks that a search for a word finds so many passages, each of them by its vector too.
func (x indexing) requireVectors(word string, count int) {
	x.t.Helper()
	found := x.hits(word)
	require.Empty(x.t, found.Notice)
	require.Len(x.t, found.Hits, count)
	for _, hit := range found.Hits {
		require.Positive(x.t, hit.Similarity, hit.Path)
	}
}

func TestEmbedderQuotaIsWaitedOutAndPaidOnce(t *testing.T) {
	x := newIndexing(t)
	server := x.useEmbedder(double.GeminiQuota(100, time.Second))
	x.Start("up")
	x.settle(repositoryEvent(x.GitHub.CreateRepo("acme/shop", manyFiles("walrus", 150)), "created"))
	assert.Len(t, server.Embedded("walrus"), 150)
	assert.Empty(t, x.named("acme/shop").GetIndex().GetFailure())
	assert.Empty(t, x.DeadLetters())
	server.Become()
	x.requireVectors("walrus", 150)
}

func TestEmbedderKeyThatIsRefusedPausesAndLosesNothing(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	server := x.useEmbedder(double.After(1, double.RefusesKey))
	up := x.Start("up")
	files := manyFiles("walrus", 150)
	files["cart.py"] = "def total(cart):\n    return sum(cart)\n"
	repo := x.GitHub.CreateRepo("acme/shop", files)
	const title, body = "The cart's total is wrong", "The total leaves out the last item of the cart."
	repo.OpenIssue(githubtest.NewIssue{Title: title, Body: body})
	x.Send(repositoryEvent(repo, "created"))
	x.eventually("the pause", func() bool { return x.named("acme/shop").GetIndex().GetFailure() != "" })
	assert.Contains(t, x.named("acme/shop").GetIndex().GetFailure(), "ASSAY_EMBEDDING_API_KEY")
	assert.Contains(t, up.Log(), "refuses the key")
	assert.NotContains(t, up.Log(), double.Key)
	found := x.hits("walrus")
	assert.Len(t, found.Hits, 150)
	assert.Equal(t, answer.KeywordsOnlyNotice, found.Notice)

	again := repo.OpenIssue(githubtest.NewIssue{Title: title, Body: body})
	x.Send(again.Event("opened"))
	x.eventually("the duplicate", func() bool { return len(again.Comments()) > 0 })
	assert.Contains(t, again.Comments()[0].Body, "#1")
	assert.Equal(t, 1, strings.Count(again.Comments()[0].Body, answer.KeywordsOnlyNotice))

	require.NoError(t, up.Stop())
	server.Become()
	x.Start("up")
	x.eventually("the rest", func() bool { return !x.named("acme/shop").GetWork().GetQueued() })
	assert.Len(t, server.Embedded("walrus number"), 150)
	assert.Empty(t, x.DeadLetters())
	x.requireVectors("walrus", 153)
}

func TestEmbedderThatStallsHoldsUpNoKeywordsAndNoReview(t *testing.T) {
	need.FullRun(t)
	const slots = 4
	x := newIndexing(t)
	server := x.useEmbedder(double.Hangs)
	model := x.UseModel(finds())
	up := x.Start("up")
	settleKeywords := func(event githubtest.Event) {
		x.Send(event)
		x.Drain("verify", "watch", "index-vectors")
	}
	repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{"shop.py": baseFiles["shop.py"]})
	repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"})
	settleKeywords(repositoryEvent(repo, "created"))
	for i := range slots + 1 {
		name := fmt.Sprint("acme/other", i)
		settleKeywords(repositoryEvent(x.GitHub.CreateRepo(name, manyFiles("gecko", 1)), "created"))
		assert.NotEmpty(t, x.named(name).GetIndex().GetRevision())
	}
	assert.Equal(t, slots+2, strings.Count(up.Log(), "indexed issues and discussions"))

	const caller = "def invoice(walrus):\n    return total(walrus) * 2\n"
	settleKeywords(pushTo(repo, "main", githubtest.Files{"billing.py": caller}))
	x.finds("acme/shop", "walrus", "#1", "billing.py")
	pull := repo.OpenPull(githubtest.NewPull{
		Files: githubtest.Files{"shop.py": "def total(prices, tax):\n    return sum(prices) * tax\n"},
	})
	settleKeywords(pull.Event("opened"))
	calls := model.Calls()
	logic := slices.IndexFunc(calls, func(call modeltest.Call) bool { return call.Task == "logic" })
	assert.Contains(t, calls[logic].Prompt(), "return total(walrus) * 2")
	assert.NotContains(t, summaryOf(t, pull), contextMissing)
	assert.NotContains(t, up.Log(), "no reply came in time", "nothing waited for a time-out")

	require.NoError(t, up.Stop())
	server.Become()
	x.Start("up")
	x.settle()
	assert.Len(t, server.Embedded("walrus"), 2)
	assert.Empty(t, x.DeadLetters())
	assert.Positive(t, x.hits("walrus").Hits[0].Similarity)
}

func TestEmbedderThatFailsHalfwayCostsTheIndexCommandNothing(t *testing.T) {
	x := newIndexing(t)
	server := x.useEmbedder(double.After(1, double.Always(http.StatusInternalServerError, "oops")))
	dir := checkout(t, manyFiles("walrus", 150), nil)
	failed := x.Run(dir, "index", ".", "--repo", "acme/shop")
	assert.Equal(t, 3, failed.Status)
	assert.Contains(t, failed.Stderr, "run the command again")
	searched := x.Run(dir, "search", "--repo", "acme/shop", "walrus 149")
	assert.Zero(t, searched.Status)
	assert.Contains(t, searched.Stderr, "keywords alone")
	assert.Contains(t, searched.Stdout, "notes/149.txt")
	assert.Contains(t, x.Run(dir, "ask", "--repo", "acme/shop", "--json", "walrus").Stdout, answer.KeywordsOnlyNotice)

	server.Become(double.GeminiQuota(30, 200*time.Millisecond))
	resumed := x.Run(dir, "index", ".", "--repo", "acme/shop")
	require.Zero(t, resumed.Status, resumed.Stderr)
	assert.Contains(t, resumed.Stderr, "waiting")
	assert.Contains(t, resumed.Stdout, "new passages 50\n")
	assert.Len(t, server.Embedded("walrus number"), 150)
}

func TestEmbedderThatRefusesOnePassageStopsNoOther(t *testing.T) {
	x := newIndexing(t)
	server := x.useEmbedder(double.LlamaCPP(512), double.OllamaNaN("gecko"))
	files := manyFiles("walrus", 20)
	files["table.txt"] = strings.Repeat("7, ", 350) + "pelican\n"
	files["odd.txt"] = "gecko\n"
	dir := checkout(t, files, nil)
	result := x.Run(dir, "index", ".", "--repo", "acme/shop")
	require.Zero(t, result.Status, result.Stderr)
	assert.Contains(t, result.Stderr, `shortened for the embedder 1 passage ("table.txt:1")`)
	assert.Contains(t, result.Stderr, `left to keywords 1 passage ("odd.txt:1")`)

	server.Become()
	assert.Equal(t, "table.txt", x.hits("pelican").Hits[0].Path)
	assert.Equal(t, "odd.txt", x.hits("gecko").Hits[0].Path)
	assert.Contains(t, x.Run(dir, "index", ".", "--repo", "acme/shop").Stdout, "new passages 1\n")
	x.requireVectors("walrus", 22)
}
