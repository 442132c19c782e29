// Package deploy tests the image, the Compose file and the chart.
package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/indextest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestMain(m *testing.M) { stack.Main(m) }

const image = "assay.local/assay:test"

var built sync.Once

// buildImage runs the Dockerfile's last stage on the binary that the tests have built anyway.
func buildImage(t *testing.T) {
	base := sandboxtest.Need(t, "ASSAY_TEST_IMAGE_DEBIAN")
	built.Do(func() {
		cache := indextest.CacheDir(t)
		stack.Tool(t, "", "env", "ASSAY_EMBEDDER=local", stack.Binary(t), "doctor", "embedder")
		stack.Tool(
			t,
			"",
			"sh",
			"-ec",
			`mkdir -p "$0/models/assay"; cp "$1" "$0/assay"; cp -R "$2"/all-* "$2"/onnxruntime-* "$0/models/assay"
			chmod -R a+rX "$0"; tar -C "$0" -c . | docker import - assay.local/built:test`,
			t.TempDir(),
			stack.Binary(t),
			cache,
		)
		dockerfile, err := os.ReadFile(filepath.Join(stack.Root(), "Dockerfile"))
		require.NoError(t, err)
		_, last, found := strings.Cut(string(dockerfile), "FROM ${BASE_IMAGE}")
		require.True(t, found)
		stack.Tool(t, "FROM assay.local/built:test AS build\nFROM "+base+last, "docker", "build", "--tag", image, "-")
	})
}

// outside is the doubles of GitHub and a model, on an address of this machine that containers reach.
type outside struct {
	*githubtest.Server
	t *testing.T
	// secrets are as `assay setup` writes them, and settings the rest.
	secrets, settings map[string]string
	webhook           string
}

const revokedKey = "revoked"

// scriptedModel finds the bug of the pull requests that open makes, and that of the trial.
func scriptedModel(call modeltest.Call) modeltest.Response {
	switch {
	case call.Header.Get("Authorization") == "Bearer "+revokedKey:
		return modeltest.Response{Status: http.StatusUnauthorized, Text: "Incorrect API key provided"}
	case call.Task != "logic":
		return modeltest.Response{Text: modeltest.Blank(call.Schema)}
	case strings.Contains(call.Prompt(), "paging.py"):
		return modeltest.Response{Text: `{"findings": [{"path": "paging.py", "line": 3, "severity": "major",
			"evidence": "return items // per_page", "title": "A page is lost", "body": "It rounds down."}]}`}
	}
	return modeltest.Response{
		Delay: time.Second,
		Text: `{"findings": [{"path": "shop.py", "line": 2, "evidence": "return 1 / count",
			"severity": "major", "title": "Division by zero", "body": "The count may be zero."}]}`,
	}
}

func newOutside(t *testing.T, host string) *outside {
	model := modeltest.NewServer(t, scriptedModel)
	target, err := url.Parse(model.URL)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
	require.NoError(t, err)
	proxy := &http.Server{Handler: httputil.NewSingleHostReverseProxy(target), ReadHeaderTimeout: time.Minute}
	go func() { _ = proxy.Serve(listener) }()
	t.Cleanup(func() { _ = proxy.Close() })

	github := githubtest.Start(t, githubtest.Options{Listen: host + ":0"})
	return &outside{Server: github, t: t, secrets: map[string]string{
		"ASSAY_GITHUB_API_URL": github.URL, "GITHUB_WEBHOOK_SECRET": github.WebhookSecret,
		"ASSAY_GITHUB_APP_ID": fmt.Sprint(githubtest.AppID), "ASSAY_GITHUB_APP_KEY": string(githubtest.AppKey()),
		"ASSAY_LLM_BASE_URL": "http://" + listener.Addr().String(), "ASSAY_LLM_MODEL": modeltest.Name,
	}, settings: map[string]string{
		"ASSAY_SANDBOX_GUARD_IMAGE": sandboxtest.Need(t, "ASSAY_SANDBOX_GUARD_IMAGE"), "ASSAY_SANDBOX_MEMORY_MB": "256",
		"ASSAY_GITHUB_WRITE_INTERVAL": "0s", "ASSAY_GITHUB_CREATIONS_PER_MINUTE": "0",
	}}
}

// repo has tests that sleep and pass, with nothing to install.
func (o *outside) repo(name string, sleep time.Duration) *githubtest.Repo {
	return o.CreateRepo(name, githubtest.Files{
		"README.md": "# The shop\n",
		".github/assay.yml": fmt.Sprintf(
			"tests: {image: %q, install: '', test: 'sleep %.0f'}\nproofs: {mode: off}\n",
			o.settings["ASSAY_SANDBOX_GUARD_IMAGE"], sleep.Seconds(),
		),
	})
}

// open sends the webhook once, as GitHub does, and it has to be taken.
func (o *outside) open(repo *githubtest.Repo) *githubtest.Pull {
	pull := repo.OpenPull(
		githubtest.NewPull{Files: githubtest.Files{"shop.py": "def share(count):\n    return 1 / count\n"}},
	)
	status, err := o.Deliver(o.t.Context(), o.webhook, pull.Event("opened"))
	assert.NoError(o.t, err)
	assert.Equal(o.t, http.StatusAccepted, status)
	return pull
}

// expect waits for each pull request's one review, one summary and one passed check.
func (o *outside) expect(pulls ...*githubtest.Pull) {
	o.t.Helper()
	o.expectWithin(5*time.Minute, pulls...)
}

// expectWithin is expect with its own limit on the wait for each pull request.
func (o *outside) expectWithin(limit time.Duration, pulls ...*githubtest.Pull) {
	o.t.Helper()
	for _, pull := range pulls {
		ctx, cancel := context.WithTimeout(o.t.Context(), limit)
		err := o.Wait(ctx, func() bool {
			checks, comments := pull.Repo.Checks(pull.Head()), pull.Comments()
			return len(checks) > 0 && checks[0].Conclusion != "" && len(comments) > 0 &&
				strings.Contains(comments[0].Body, "Division by zero")
		})
		cancel()
		require.NoError(
			o.t, err, "%s#%d: %v %v", pull.Repo.FullName(), pull.Number, pull.Repo.Checks(pull.Head()), pull.Comments(),
		)
		checks := pull.Repo.Checks(pull.Head())
		require.Len(o.t, checks, 1)
		assert.Equal(o.t, "success", checks[0].Conclusion, checks[0].Title)
		assert.Len(o.t, pull.Reviews(), 1)
		assert.Len(o.t, pull.Comments(), 1)
	}
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	require.EventuallyWithT(
		t, func(c *assert.CollectT) { assert.NoError(c, try()) }, 3*time.Minute, 2*time.Second, what,
	)
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func toJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

type object = map[string]any
