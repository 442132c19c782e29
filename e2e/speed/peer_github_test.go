package speed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
)

type object = map[string]any

// peerGitHub stands before the double, and adds the routes that PR-Agent uses and Assay does not.
type peerGitHub struct {
	api    string
	double *githubtest.Server
	repo   *githubtest.Repo
	// pulls maps a number, as text, to its peerPull.
	pulls sync.Map
}

type peerPull struct{ commits, files []object }

func newPeerGitHub(b *testing.B) *peerGitHub {
	g := &peerGitHub{double: githubtest.Start(b)}
	g.repo = g.double.CreateRepo("acme/shop", modules(ordinaryFiles, 0))
	target, err := url.Parse(g.double.URL)
	require.NoError(b, err)
	proxy, routes := httputil.NewSingleHostReverseProxy(target), http.NewServeMux()
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		response.Header.Del("Content-Length")
		response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(g.relink(body))), -1
		return err
	}
	routes.Handle("/", proxy)
	of := func(r *http.Request) peerPull {
		found, _ := g.pulls.Load(r.PathValue("n"))
		return found.(peerPull)
	}
	const root = " /repos/acme/shop"
	for pattern, answer := range map[string]func(*http.Request) any{
		"GET" + root + "/pulls/{n}/files":   func(r *http.Request) any { return of(r).files },
		"GET" + root + "/pulls/{n}/commits": func(r *http.Request) any { return of(r).commits },
		"GET" + root + "/compare/{range}": func(*http.Request) any {
			return object{"merge_base_commit": object{"sha": g.repo.Head("main")}}
		},
		"GET" + root + "/branches/main": func(*http.Request) any {
			return object{"commit": object{"sha": g.repo.Head("main")}}
		},
		"GET" + root + "/languages":             func(*http.Request) any { return object{"Python": 1} },
		"PATCH" + root + "/pulls/{n}":           func(*http.Request) any { return object{} },
		"GET" + root + "/issues/{n}/labels":     func(*http.Request) any { return []any{} },
		"PUT" + root + "/issues/{n}/labels":     func(*http.Request) any { return []any{} },
		"DELETE" + root + "/issues/{kind}/{id}": func(*http.Request) any { return nil },
	} {
		routes.HandleFunc(
			pattern, func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(answer(r)) },
		)
	}
	server := httptest.NewServer(http.StripPrefix("/api/v3", routes))
	b.Cleanup(server.Close)
	g.api = server.URL + "/api/v3"
	return g
}

func (g *peerGitHub) relink(body []byte) []byte {
	body = bytes.ReplaceAll(body, []byte(`"changed_files":0`), fmt.Append(nil, `"changed_files":`, ordinaryFiles))
	return bytes.ReplaceAll(body, []byte(g.double.URL+"/repos"), []byte(g.api+"/repos"))
}

// open makes the same pull request that Assay gets, and gives its webhook.
func (g *peerGitHub) open(b *testing.B, version int) (*githubtest.Pull, githubtest.Event) {
	pull, files, local := openOrdinary(g.repo, version), modules(ordinaryFiles, version), gittest.New(b)
	base, head := local.Commit(modules(ordinaryFiles, 0)), local.Commit(files)
	shown := peerPull{
		commits: []object{{"sha": pull.Head(), "html_url": g.api, "commit": object{"message": "Add discounts"}}},
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, patch, _ := strings.Cut(local.Git("diff", base, head, "--", name), "+++ b/"+name+"\n")
		shown.files = append(shown.files, object{
			"filename":  name,
			"status":    "modified",
			"patch":     patch,
			"additions": strings.Count(patch, "\n+"),
			"deletions": 0,
		})
	}
	g.pulls.Store(fmt.Sprint(pull.Number), shown)
	event := pull.Event("opened")
	payload, err := json.Marshal(event.Payload)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(g.relink(payload), &event.Payload))
	return pull, event
}
