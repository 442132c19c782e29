package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// embeddings is an OpenAI-compatible server that remembers what it embedded.
type embeddings struct {
	mutex sync.Mutex
	texts []string
}

// useEmbeddings calls before, if set, with each request and the number of texts embedded so far.
func (x indexing) useEmbeddings(before func(r *http.Request, done int)) *embeddings {
	e := &embeddings{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			return
		}
		if before != nil {
			before(r, e.count(""))
		}
		var data []any
		for i, text := range request.Input {
			data = append(data, map[string]any{"index": i, "embedding": []int{1, len(text)}})
		}
		if r.Context().Err() == nil {
			e.mutex.Lock()
			e.texts = append(e.texts, request.Input...)
			e.mutex.Unlock()
			_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
		}
	}))
	x.t.Cleanup(server.Close)
	x.Env["ASSAY_EMBEDDER"], x.Env["ASSAY_EMBEDDING_BASE_URL"] = "openai", server.URL
	return e
}

func (e *embeddings) count(holding string) (count int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, text := range e.texts {
		if strings.Contains(text, holding) {
			count++
		}
	}
	return count
}

func manyFiles(word string, count int) githubtest.Files {
	files := githubtest.Files{}
	for i := range count {
		files[fmt.Sprintf("notes/%d.txt", i)] = fmt.Sprintf("%s number %d\n", word, i)
	}
	return files
}

func TestIndexIsRebuiltUnasked(t *testing.T) {
	x := newIndexing(t)
	up := x.Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", manyFiles("walrus", 3))
	repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"})
	x.settle(repositoryEvent(repo, "created"))
	restart := func(change func()) {
		require.NoError(t, up.Stop())
		change()
		up = x.Start("up")
		x.eventually("the rebuild", func() bool { return strings.Contains(up.Log(), "indexed issues and discussions") })
		x.settle()
	}

	restart(func() { require.NoError(t, os.RemoveAll(filepath.Join(x.Env["ASSAY_DATA_DIR"], "index"))) })
	x.finds("acme/shop", "walrus", "notes/0.txt", "notes/1.txt", "notes/2.txt", "#1")

	var server *embeddings
	restart(func() { server = x.useEmbeddings(nil) })
	assert.Equal(t, 4, server.count("walrus"))
	x.settle(
		pushTo(repo, "main", githubtest.Files{"notes/0.txt": "gecko\n"}, githubtest.Move("notes/1.txt", "moved.txt")),
	)
	assert.Equal(t, []int{5, 1}, []int{server.count(""), server.count("gecko")}, "a push embeds only what is new")
}

func TestIndexResumesAfterAKill(t *testing.T) {
	need.FullRun(t)
	const files, beforeKill = 600, 300
	x := newIndexing(t)
	reached := make(chan struct{})
	var once sync.Once
	server := x.useEmbeddings(func(r *http.Request, done int) {
		if done >= beforeKill {
			once.Do(func() {
				close(reached)
				<-r.Context().Done()
			})
		}
	})
	up := x.Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", manyFiles("walrus", files))
	x.Send(repositoryEvent(repo, "created"))
	<-reached
	up.Kill()
	require.True(t, x.named("acme/shop").GetWork().GetForVectors())
	require.Less(t, server.count("walrus"), files)

	x.Start("up")
	x.settle()
	assert.Equal(t, repo.Head("main"), x.named("acme/shop").GetIndex().GetRevision())
	assert.GreaterOrEqual(t, server.count("walrus"), files)
	assert.Less(t, server.count("walrus"), files+1, "a text was paid for twice")
}

func TestIndexOfLargeRepositoriesLetsASmallOnePass(t *testing.T) {
	need.FullRun(t)
	const slots, files = 4, 600
	x := newIndexing(t)
	// Every batch then outlasts its turn.
	x.Env["ASSAY_TIME_SCALE"] = "0.0005"
	arrived, gate := make(chan struct{}, 1000), make(chan struct{})
	embedded := x.useEmbeddings(func(r *http.Request, _ int) {
		arrived <- struct{}{}
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	})
	x.Start("up")
	for i := range slots {
		x.Send(repositoryEvent(x.GitHub.CreateRepo(fmt.Sprint("acme/large", i), manyFiles("walrus", files)), "created"))
		<-arrived
	}
	x.Send(repositoryEvent(x.GitHub.CreateRepo("acme/small", manyFiles("gecko", 1)), "created"))
	x.eventually("the small one's keywords", func() bool { return x.named("acme/small").GetWork().GetForVectors() })
	x.Drain("index-vectors")
	close(gate)
	x.settle()
	assert.Equal(t, 1, embedded.count("gecko"))
	assert.NotContains(t, embedded.texts[len(embedded.texts)-1], "gecko")
}
