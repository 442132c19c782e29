package system

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

var setupArgs = []string{"setup", "--org", "acme", "--url", "https://assay.example.com/"}

// fetch follows redirects, and gives the last response's address and status, and its body.
func fetch(t *testing.T, method, address string, form url.Values) (final string, status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Request.URL.String(), response.StatusCode, string(text)
}

// createApp plays the browser's part in `assay setup`.
func createApp(t *testing.T, s *stack.Stack, dir string, args ...string) {
	command := s.Command(dir, append(setupArgs, args...)...)
	log, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	address := regexp.MustCompile(`(http://[^/]+)\S+`).FindStringSubmatch(line)
	_, status, _ := fetch(t, http.MethodGet, address[1]+"/created?code=other&state=guess", nil)
	assert.Equal(t, http.StatusForbidden, status)

	_, _, page := fetch(t, http.MethodGet, address[0], nil)
	form := regexp.MustCompile(`action="([^"]+)".* value="([^"]+)"`).FindStringSubmatch(page)
	final, _, _ := fetch(
		t, http.MethodPost, html.UnescapeString(form[1]), url.Values{"manifest": {html.UnescapeString(form[2])}},
	)
	assert.Equal(t, s.GitHub.URL+"/apps/assay/installations/new", final)
	require.NoError(t, command.Wait())
}

type checkup struct{ Name, State, Detail, Fix string }

func doctor(t *testing.T, s *stack.Stack, args ...string) (status int, byName map[string]checkup) {
	result := s.Run(t.TempDir(), append([]string{"doctor", "--json"}, args...)...)
	var printed struct{ Checks []checkup }
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &printed), result.Stderr)
	byName = map[string]checkup{}
	for _, check := range printed.Checks {
		byName[check.Name] = check
		assert.Equal(t, check.State == "ok", check.Fix == "", "%+v", check)
	}
	return result.Status, byName
}

func TestFromSetupToAHealthyInstallation(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	s, dir := stack.New(t), t.TempDir()
	s.UseDocker()
	s.Env["ASSAY_SANDBOX_MEMORY_MB"] = "1024" // The default gets a warning on a small host.
	s.UseModel(finds())
	delete(s.Env, "GITHUB_TOKEN")
	delete(s.Env, "GITHUB_WEBHOOK_SECRET")
	file := filepath.Join(dir, ".env")
	require.NoError(t, os.WriteFile(file, []byte("# Mine.\r\nASSAY_LOG_LEVEL=info"), 0o644))
	createApp(t, s, dir)
	written, err := os.ReadFile(file)
	require.NoError(t, err)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, string(written), "# Mine.\nASSAY_LOG_LEVEL=info\n")
	manifest := s.GitHub.Manifests()[0]
	assert.Equal(
		t, []any{false, "https://assay.example.com/webhook", "read"},
		[]any{manifest.Public, manifest.Hook.URL, manifest.Permissions["contents"]},
	)

	assert.Contains(t, s.Run(dir, setupArgs...).Stdout, "nothing was changed")
	again, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, written, again)

	s.Dir = dir
	up := s.Start("up")
	pull := openPull(s, addsAverage)
	_, err = s.GitHub.Deliver(t.Context(), up.URL+"/webhook", pull.Event("opened"))
	require.NoError(t, err)
	s.Await("the verdict", summaryHas(pull, "Tests passed"))
	status, checks := doctor(t, s, "--env-file", file)
	assert.Zero(t, status)
	assert.Contains(t, checks, "settings")
	for _, check := range checks {
		assert.Equal(t, "ok", check.State, "%+v", check)
	}
}

func TestSetupWritesASecretOrRegistersOneHook(t *testing.T) {
	t.Parallel()
	s, dir := stack.New(t), t.TempDir()
	delete(s.Env, "GITHUB_WEBHOOK_SECRET")
	createApp(t, s, dir, "--format", "kubernetes")
	manifest, err := os.ReadFile(filepath.Join(dir, "assay-secret.yaml"))
	require.NoError(t, err)
	var secret corev1.Secret
	require.NoError(t, yaml.UnmarshalStrict(manifest, &secret))
	assert.Equal(t, corev1.SchemeGroupVersion.WithKind("Secret"), secret.GroupVersionKind())
	assert.Equal(t, string(githubtest.AppKey()), secret.StringData["ASSAY_GITHUB_APP_KEY"])

	var secrets []string
	for range 2 {
		result := s.Run(dir, append(setupArgs, "--hook")...)
		require.Zero(t, result.Status, result.Stderr)
		require.Len(t, s.GitHub.Hooks(), 1)
		secrets = append(secrets, s.GitHub.Hooks()[0].Config.Secret)
		assert.NotContains(t, result.Stdout+result.Stderr, secrets[0])
	}
	assert.Equal(t, secrets[0], secrets[1])
	written, err := os.ReadFile(filepath.Join(dir, ".env"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(written), secrets[0]))
	assert.Contains(t, string(written), fmt.Sprint(`ASSAY_GITHUB_HOOK="acme/`, s.GitHub.Hooks()[0].ID))
}

func TestTheDoctorNamesEachFault(t *testing.T) {
	s := newStack(t).AsApp()
	s.UseModel(
		func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: 404, Text: "no such model"} },
	)
	s.Start("serve", "ingress")
	s.Send(openPull(s, addsAverage).Event("opened"))
	s.Must("rollout", "resume")
	s.GitHub.WebhookSecret = "another"
	_, err := s.Try(s.GitHub.InstallationEvent("created"))
	require.NoError(t, err)
	s.Env["ASSAY_QDRANT_URL"] = "http://127.0.0.1:1"
	s.Env["ASSAY_EMBEDDER"] = "local"
	s.Env["ASSAY_EMBEDDING_DIR"] = t.TempDir()

	status, checks := doctor(t, s)
	assert.Equal(t, 3, status)
	for name, want := range map[string]string{
		"permissions": "discussions: write", "deliveries": "GITHUB_WEBHOOK_SECRET", "queue": "no worker on events",
		"index": "6334", "model": "no such model", "embedder": "ASSAY_EMBEDDING_DIR", "sandbox": "Docker",
	} {
		assert.Equal(t, "failed", checks[name].State, name)
		assert.Contains(t, checks[name].Detail+checks[name].Fix, want)
	}
	s.Env["ASSAY_GITHUB_APP_ID"] = "1"
	_, checks = doctor(t, s, "credentials")
	assert.Equal(t, "failed", checks["credentials"].State)
}
