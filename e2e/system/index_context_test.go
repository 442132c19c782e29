package system

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

const contextMissing = "Context from the wider codebase was missing"

func TestIndexPutsACallerInThePrompt(t *testing.T) {
	need.FullRun(t)
	for name, start := range map[string]func(indexing){
		"embedded": func(x indexing) { x.Start("up") },
		"qdrant": func(x indexing) {
			x.UseQdrant()
			x.Start("serve", "indexer")
			x.Start("serve", "indexer")
			x.Env["ASSAY_DATA_DIR"] = x.t.TempDir()
			x.Start("serve", "ingress", "dispatcher", "reviewer", "reporter")
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newIndexing(t)
			model := x.UseModel(finds())
			start(x)
			repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{
				"shop.py":    baseFiles["shop.py"],
				"billing.py": "from shop import total\n\n\ndef invoice(lines):\n    return total(lines) * 2\n",
			})
			other := x.GitHub.CreateRepo(
				"acme/vault", githubtest.Files{"payroll.py": "def salaries(staff):\n    return total(staff)\n"},
			)
			x.settle(repositoryEvent(repo, "created"), repositoryEvent(other, "created"))

			pull := repo.OpenPull(githubtest.NewPull{
				Files: githubtest.Files{"shop.py": "def total(prices, tax):\n    return sum(prices) * tax\n"},
			})
			x.settle(pull.Event("opened"))
			calls := model.Calls()
			logic := slices.IndexFunc(calls, func(call modeltest.Call) bool { return call.Task == "logic" })
			prompt := calls[logic].Prompt()
			assert.Contains(t, prompt, "billing.py")
			assert.Contains(t, prompt, "return total(lines) * 2")
			assert.NotContains(t, prompt, "salaries")
			assert.NotContains(t, summaryOf(t, pull), contextMissing)
			assert.Empty(t, x.DeadLetters())
		})
	}
}

func TestIndexThatIsDeadLeavesTheReviewRunning(t *testing.T) {
	need.FullRun(t)
	for name, start := range map[string]func(indexing){
		"none is set": func(x indexing) { x.Start("serve", "ingress", "dispatcher", "reviewer", "reporter") },
		"the server is broken": func(x indexing) {
			broken := httptest.NewServer(http.NotFoundHandler())
			x.t.Cleanup(broken.Close)
			x.Env["ASSAY_QDRANT_URL"] = broken.URL
			x.Start("up")
		},
		"its file is damaged": func(x indexing) {
			folder := filepath.Join(x.Env["ASSAY_DATA_DIR"], "index")
			require.NoError(x.t, os.Mkdir(folder, 0o700))
			require.NoError(
				x.t, os.WriteFile(filepath.Join(folder, "index.db"), []byte(strings.Repeat("damaged ", 1000)), 0o600),
			)
			x.Start("up")
		},
		"the model's download hangs": func(x indexing) {
			proxy := httptest.NewServer(
				http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-x.t.Context().Done() }),
			)
			x.t.Cleanup(proxy.Close)
			x.Env["ASSAY_EMBEDDER"], x.Env["HTTPS_PROXY"] = "local", proxy.URL
			x.Start("up")
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := newIndexing(t)
			x.UseModel(finds(division))
			start(x)
			pull := openPull(x.Stack, addsAverage)
			x.Send(pull.Event("opened"))
			x.Await("the review", reviewFound(pull, "Division by zero"))
			assert.Contains(t, summaryOf(t, pull), contextMissing)
			assert.Len(t, pull.ReviewComments(), 1)
		})
	}
}

func TestIndexerNamesWhatItLacks(t *testing.T) {
	x := newIndexing(t)
	result := x.Run(t.TempDir(), "serve", "indexer")
	assert.Equal(t, 2, result.Status)
	assert.Contains(t, result.Stderr, "ASSAY_QDRANT_URL")
}
