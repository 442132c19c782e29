package stack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/natstest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// Stack is one installation of Assay with a GitHub double of its own. It
// starts with a token, no model and no Docker engine.
type Stack struct {
	GitHub *githubtest.Server
	// Env holds the settings of the processes that are started next.
	Env map[string]string
	// Dir is the folder that they start in. Empty means a new one for each.
	Dir string
	// Program replaces the binary that they run.
	Program string
	// Patience is how long Drain waits. Zero means five minutes.
	Patience time.Duration

	t       testing.TB
	app     bool
	indexes bool
	webhook string
	js      jetstream.JetStream
}

const maxShownLog = 64 << 10

// New starts the double, and no part of Assay yet.
func New(t testing.TB, options ...githubtest.Options) *Stack {
	t.Helper()
	s := &Stack{t: t, GitHub: githubtest.Start(t, options...)}
	s.Env = map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": t.TempDir(), "GORACE": "atexit_sleep_ms=0",
		"ASSAY_DATA_DIR": t.TempDir(), "ASSAY_LISTEN": "127.0.0.1:0",
		"ASSAY_GITHUB_API_URL":  s.GitHub.URL,
		"GITHUB_TOKEN":          s.GitHub.Token,
		"GITHUB_WEBHOOK_SECRET": s.GitHub.WebhookSecret,
		"ASSAY_TIME_SCALE":      "0.02", "ASSAY_GITHUB_WRITE_INTERVAL": "0s", "ASSAY_DRAIN_TIMEOUT": "0s",
		"ASSAY_EMBEDDER": "none",
		"DOCKER_HOST":    "unix://" + filepath.Join(t.TempDir(), "none"),
	}
	return s
}

// AsApp signs in as the double's App.
func (s *Stack) AsApp() *Stack {
	key := filepath.Join(s.t.TempDir(), "app.pem")
	require.NoError(s.t, os.WriteFile(key, githubtest.AppKey(), 0o600))
	delete(s.Env, "GITHUB_TOKEN")
	s.Env["ASSAY_GITHUB_APP_ID"], s.Env["ASSAY_GITHUB_APP_KEY_FILE"], s.app = fmt.Sprint(githubtest.AppID), key, true
	return s
}

// UseModel starts a scripted model.
func (s *Stack) UseModel(script modeltest.Script) *modeltest.Server {
	server := modeltest.NewServer(s.t, script)
	s.Env["ASSAY_LLM_PROVIDER"] = "openai"
	s.Env["ASSAY_LLM_BASE_URL"] = server.URL
	s.Env["ASSAY_LLM_MODEL"] = modeltest.Name
	return server
}

// UseDocker gives the sandbox the real engine, or skips the test. The test fails if a container is left.
func (s *Stack) UseDocker() *sandboxtest.Engine {
	engine := sandboxtest.Docker(s.t)
	sandboxtest.Image(s.t, "python")
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "ASSAY_SANDBOX_") || strings.HasPrefix(name, "DOCKER_") {
			s.Env[name] = value
		}
	}
	s.Env["ASSAY_SANDBOX_SCOPE"] = engine.Config.Scope
	return engine
}

// UseNATS starts a server outside Assay's processes.
func (s *Stack) UseNATS() *natstest.Server {
	server := natstest.Start(s.t)
	s.UseNATSAt(server.URL, server.Connect())
	return server
}

// UseNATSAt is UseNATS for servers that the test runs itself.
func (s *Stack) UseNATSAt(url string, js jetstream.JetStream) {
	s.Env["ASSAY_NATS_URL"], s.js = url, js
}

func (s *Stack) environment() (env []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}

// Start runs `assay up` or `assay serve` until the test ends. If the test fails, its log is shown.
func (s *Stack) Start(args ...string) *Process {
	s.t.Helper()
	binary := s.Program
	if binary == "" {
		binary = Binary(s.t)
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	process, err := Launch(ctx, binary, cmp.Or(s.Dir, s.t.TempDir()), s.environment(), args...)
	require.NoError(s.t, err)
	if args[0] == "up" || slices.Contains(args, "ingress") {
		s.webhook = process.URL + "/webhook"
		s.GitHub.MoveReceiver(s.webhook)
	}
	s.indexes = s.indexes || args[0] == "up" || slices.Contains(args, "indexer")
	s.t.Cleanup(func() {
		assert.NoError(s.t, process.Stop())
		assert.False(s.t, strings.Contains(process.Log(), "DATA RACE"), "a data race")
		if s.t.Failed() {
			log := process.Log()
			s.t.Logf("assay %s:\n%s", strings.Join(args, " "), log[max(0, len(log)-maxShownLog):])
		}
	})
	return process
}

// Send delivers a signed webhook, from the App or from an organisation's hook as the stack signs in.
func (s *Stack) Send(event githubtest.Event) {
	s.t.Helper()
	status, err := s.Try(event)
	require.NoError(s.t, err)
	require.Equal(s.t, 2, status/100, "the webhook got %d", status)
}

// Try is Send for a delivery that may fail.
func (s *Stack) Try(event githubtest.Event) (status int, err error) {
	return s.GitHub.Deliver(s.t.Context(), s.webhook, s.Addressed(event))
}

// Addressed gives the event as it comes to the stack: with a token, from an organisation's hook.
func (s *Stack) Addressed(event githubtest.Event) githubtest.Event {
	if !s.app && event.Payload["installation"] != nil {
		guid := event.GUID
		event = event.FromOrganization()
		event.GUID = guid
	}
	return event
}

// Await waits for a condition on the double.
func (s *Stack) Await(what string, condition func() bool) {
	s.t.Helper()
	s.GitHub.Await(s.t, what, condition)
}

// Drain waits until no event and no job is left, but for those of the named topics. It needs UseNATS.
func (s *Stack) Drain(except ...string) {
	s.t.Helper()
	if !s.indexes {
		except = append(slices.Clone(except), "index", "index-vectors")
	}
	require.EventuallyWithT(s.t, func(try *assert.CollectT) {
		// Events first: a message's successors are stored before it goes.
		for _, name := range []string{"ASSAY_EVENTS", "ASSAY_JOBS"} {
			left, err := s.backlog(name)
			require.NoError(try, err)
			for _, topic := range except {
				delete(left, "assay.jobs."+topic)
			}
			require.Empty(try, left, "still queued")
		}
	}, cmp.Or(s.Patience, 5*time.Minute), 100*time.Millisecond)
}

// DeadLetters counts them by subject. It needs UseNATS.
func (s *Stack) DeadLetters() map[string]uint64 {
	letters, err := s.backlog("ASSAY_DEAD")
	require.NoError(s.t, err)
	return letters
}

func (s *Stack) backlog(name string) (map[string]uint64, error) {
	stream, err := s.js.Stream(s.t.Context(), name)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(s.t.Context(), jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// Result is how a one-shot command ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a one-shot command in dir.
func (s *Stack) Run(dir string, args ...string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	command := s.Command(dir, args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(s.t, err)
	}
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Command is a one-shot command that has not been started.
func (s *Stack) Command(dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), Binary(s.t), args...)
	command.Dir, command.Env = dir, s.environment()
	return command
}

// Must runs a command that has to succeed, and gives its standard output.
func (s *Stack) Must(args ...string) string {
	s.t.Helper()
	result := s.Run(s.t.TempDir(), args...)
	require.Zero(s.t, result.Status, "assay %s: %s", strings.Join(args, " "), result.Stderr)
	return result.Stdout
}

// JetStream needs UseNATS.
func (s *Stack) JetStream() jetstream.JetStream { return s.js }
