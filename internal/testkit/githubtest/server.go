// Package githubtest is a stateful GitHub over HTTP, for tests and the demo. It serves
// the REST API and git, delivers webhooks, and refuses what GitHub refuses.
//
// Each resource has a file with its state, its Go API and its routes. To add one, write
// such a file and list its routes in addRoutes. One lock guards all state: exported
// methods take it, while handlers and unexported methods run under it.
package githubtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Options adjust a Server. The zero value suits most tests.
type Options struct {
	// Listen is the address to serve on. Empty means a free port on loopback.
	Listen string
	// TokenLifetime is how long an installation token works. Zero means an hour.
	TokenLifetime time.Duration
	// TokenDelay is how long a new installation token is refused: with 401 by the API, and with 404 by git.
	TokenDelay time.Duration
	Limits     Limits
}

// Server is the double. It is safe for concurrent use.
type Server struct {
	// URL is the root of both the API and the git repositories.
	URL string
	// Token signs in as TokenLogin, who may write to every repository.
	Token string
	// WebhookSecret signs deliveries. Set it before the first one to use your own.
	WebhookSecret string

	dir      string
	gitPath  string
	options  Options
	http     *http.Server
	routes   *http.ServeMux
	closed   chan struct{}
	close    sync.Once
	test     testing.TB
	inFlight sync.RWMutex

	mu       sync.Mutex
	changed  chan struct{}
	err      error
	lastID   int64
	repos    []*Repo
	tokens   map[string]identity
	usage    map[string]*usage
	faults   []*injectedFault
	requests []*Request

	suspendedAt        time.Time
	withheld           []string
	deliveries         []delivery
	hooks              []Hook
	manifests          []Manifest
	receiver, browsing string
	// codes maps each unused code of a browser flow to whom it was given for.
	codes map[string]string
}

// New starts a server that keeps its repositories in dir. The methods that build its
// state return no errors: check Err after them.
func New(dir string, options Options) (*Server, error) {
	gitPath, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("the GitHub double needs git: %w", err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", cmp.Or(options.Listen, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL:           "http://" + listener.Addr().String(),
		Token:         "ghp_" + rand.Text(),
		WebhookSecret: rand.Text(),
		dir:           dir,
		gitPath:       gitPath,
		options:       options,
		routes:        http.NewServeMux(),
		closed:        make(chan struct{}),
		changed:       make(chan struct{}),
		// Above 32 bits, as GitHub's ids are.
		lastID: 1 << 32,
		tokens: map[string]identity{},
		usage:  map[string]*usage{},
		codes:  map[string]string{},
	}
	s.addRoutes()
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // Close ends it.
	return s, nil
}

// Start is New for a test, with at most one Options. A mistake in building the state
// fails the test at once, and the server closes when the test ends.
func Start(t testing.TB, options ...Options) *Server {
	t.Helper()
	s, err := New(t.TempDir(), cmp.Or(options...))
	if err != nil {
		t.Fatal(err)
	}
	s.test = t
	t.Cleanup(s.Close)
	return s
}

func (s *Server) addRoutes() {
	s.addSignInRoutes()
	s.addRepoRoutes()
	s.addContentRoutes()
	s.addGitDataRoutes()
	s.addPullRoutes()
	s.addCommentRoutes()
	s.addReviewRoutes()
	s.addThreadRoutes()
	s.addCheckRoutes()
	s.addStatusRoutes()
	s.addActionsRoutes()
	s.addIssueRoutes()
	s.addInstallationRoutes()
	s.addGraphQLRoutes()
	s.addHookRoutes()
	s.addBrowserRoutes()
	s.routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound().write(w) })
}

// Close stops the server, and returns once nothing uses its folder.
func (s *Server) Close() {
	s.close.Do(func() {
		close(s.closed)
		_ = s.http.Close() // Fails only if the listener is closed already.
		s.inFlight.Lock()
		defer s.inFlight.Unlock()
		s.routes = nil
	})
}

// Err is the first failure of a method that builds state, such as a commit to a bad path.
func (s *Server) Err() error {
	defer s.read()()
	return s.err
}

// Wait returns once condition holds, which it tries again after every request and every
// change. The condition may call the server's getters.
func (s *Server) Wait(ctx context.Context, condition func() bool) error {
	for {
		unlock := s.read()
		changed := s.changed
		unlock()
		if condition() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("wait for the GitHub double: %w", context.Cause(ctx))
		case <-s.closed:
			return fmt.Errorf("wait for the GitHub double: %w", http.ErrServerClosed)
		}
	}
}

// Await is Wait for a test, which fails after five minutes with the last requests in its log.
func (s *Server) Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	if err := s.Wait(ctx, condition); err != nil {
		requests := s.Requests()
		for _, request := range requests[max(0, len(requests)-30):] {
			t.Log(request)
		}
		t.Fatalf("never saw %s: %v", what, err)
	}
}

// read takes the lock; call its result to release it.
func (s *Server) read() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// write is read for a change, which wakes those who wait.
func (s *Server) write() (unlock func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

// must reports a failure to build state. Handlers answer with an error instead.
func (s *Server) must(err error) {
	if err == nil {
		return
	}
	s.err = cmp.Or(s.err, err)
	if s.test != nil {
		s.test.Fatalf("GitHub double: %v", err)
	}
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}
