package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/adapter/kubernetes"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

type files = map[string]string

var shop = files{
	"shop.py":      "def total(prices):\n    return sum(prices)\n",
	"test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
}

// stack runs the binary with this site as its backend, and with no Docker engine.
func (s *site) stack(t *testing.T) *stack.Stack {
	sandboxtest.Image(t, "python")
	assay := stack.New(t)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "ASSAY_SANDBOX_") {
			assay.Env[name] = value
		}
	}
	assay.Env["KUBECONFIG"] = s.config.Kubeconfig
	for name, value := range map[string]string{
		"BACKEND": "kubernetes", "MEMORY_MB": "512", "KUBERNETES_CPU_REQUEST": "0.05",
		"KUBERNETES_NAMESPACE": s.name, "KUBERNETES_NETWORK": string(s.config.Network),
	} {
		assay.Env["ASSAY_SANDBOX_"+name] = value
	}
	return assay
}

type verdict struct {
	Outcome, Detail string
	Failures        []struct{ Name, Blame string }
}

func (s *site) verify(t *testing.T, wantStatus int, before, after files) (got verdict) {
	t.Helper()
	repo := gittest.New(t)
	base := repo.Commit(before)
	repo.Commit(after)
	result := s.stack(t).Run(repo.Dir, "verify", "--base", base, "--json")
	require.Equal(t, wantStatus, result.Status, "%s\n%s", result.Stdout, result.Stderr)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &got))
	assert.Empty(t, s.leftovers(t))
	return got
}

func TestVerifyPasses(t *testing.T) {
	t.Parallel()
	got := guardSite(t).verify(t, 0, shop, files{"shop.py": shop["shop.py"] + "\n\nVERSION = 2\n"})
	assert.Equal(t, "passed", got.Outcome)
}

func TestVerifyFailsAndBlames(t *testing.T) {
	t.Parallel()
	got := guardSite(t).verify(t, 1, shop, files{"shop.py": "def total(prices):\n    return 0\n"})
	assert.Equal(t, "failed", got.Outcome)
	require.Len(t, got.Failures, 1)
	assert.Contains(t, got.Failures[0].Name, "test_total")
	assert.Equal(t, "new", got.Failures[0].Blame)
}

func TestVerifyReachesPostgreSQL(t *testing.T) {
	t.Parallel()
	password := strings.Repeat("ab", 4)
	got := guardSite(t).verify(t, 0, files{
		"requirements.txt": "pg8000\n",
		".github/assay.yml": fmt.Sprintf(
			"tests:\n  services:\n    - {image: %q, port: 5432, env: {POSTGRES_PASSWORD: %s}}\n",
			sandboxtest.Need(t, "ASSAY_TEST_IMAGE_POSTGRES"),
			password,
		),
	}, files{"test_database.py": fmt.Sprintf(`from pg8000.native import Connection


def test_query():
    assert Connection("postgres", host="127.0.0.1", password=%q).run("select 6 * 7") == [[42]]
`, password)})
	assert.Equal(t, "passed", got.Outcome)
}

// The restricted level also shows that this way needs nothing more of a namespace.
func TestVerifyRefusesAClusterThatIgnoresPolicies(t *testing.T) {
	t.Parallel()
	if enforcesPolicy() {
		t.Skip("this cluster enforces NetworkPolicy")
	}
	got := newSite(t, kubernetes.NetworkPolicy, "restricted").verify(
		t, 3, shop, files{"shop.py": shop["shop.py"] + "\n"},
	)
	assert.Equal(t, "error", got.Outcome)
	assert.Contains(t, got.Detail, "still reaches another pod")
	assert.Contains(t, got.Detail, "ASSAY_SANDBOX_KUBERNETES_NETWORK=guard")
}

func TestKilledWorkersJobIsReapedAndALiveOnesIsNot(t *testing.T) {
	t.Parallel()
	s := guardSite(t)
	s.config.Lease = 20 * time.Second
	// Older than the other, so that it would run out first if it were not renewed.
	subject := s.subject(t)
	live := subject.Open(t, subject.Spec())
	ofLive := s.leftovers(t)

	assay := s.stack(t)
	assay.Env["ASSAY_SANDBOX_KUBERNETES_LEASE"] = s.config.Lease.String()
	worker := assay.Start("up")
	repo := assay.GitHub.CreateRepo("acme/slow", githubtest.Files{
		".github/assay.yml": fmt.Sprintf("tests: {image: %q, test: sleep 600}\n", subject.Image),
	})
	assay.Send(
		repo.OpenPull(
			githubtest.NewPull{Title: "Take long", Files: githubtest.Files{"file": "text\n"}},
		).Event("opened"),
	)
	eventually(t, "the worker's sandbox runs", func() bool {
		pods := s.allPods(t)
		return len(pods) == 2 && pods[0].Status.Phase == corev1.PodRunning && pods[1].Status.Phase == corev1.PodRunning
	})
	reaper := s.backend(t)
	require.NoError(t, reaper.Reap(t.Context()))
	require.Len(t, s.leftovers(t), 4)

	worker.Kill()
	eventually(t, "the dead worker's Job goes", func() bool {
		assert.NoError(t, reaper.Reap(t.Context()))
		return len(s.leftovers(t)) <= len(ofLive)
	})
	assert.Equal(t, ofLive, s.leftovers(t))
	status, _ := sandboxtest.Shell(t, live, "true")
	assert.Zero(t, status)
}
