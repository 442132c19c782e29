package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// timeScale is the one factor for rate windows, back-offs and leases, in the product and the double.
const timeScale = 0.02

// tokenDelay is how long the double refuses a new token. It is longer than scaled, so that git starts within it.
const tokenDelay = 300 * time.Millisecond

var roles = []string{"dispatcher", "ingress", "indexer", "reviewer", "responder", "sandbox", "reporter", "portal"}

// weather is how hard a storm blows. A mishap begins every few events, and lasts until the next.
type weather struct {
	events, repositories, mishapEvery int
	// modelOutage is before scaling. All of a job's retries take half a minute.
	modelOutage time.Duration
	// loaded adds a bot's flood, large changes, a slow clone, and fixes.
	loaded bool
	// asReleased keeps to what the last release knows.
	asReleased bool
	// allPass makes every head's tests pass.
	allPass bool
}

var squall = weather{events: 60, repositories: 3, mishapEvery: 4, modelOutage: 10 * time.Minute}

func TestNothingIsLostOrRepeated(t *testing.T) {
	events, err := strconv.Atoi(cmp.Or(os.Getenv("ASSAY_TEST_EVENTS"), "3000"))
	require.NoError(t, err)
	w := weather{events: events, repositories: 20, mishapEvery: 16, modelOutage: 2 * time.Hour, loaded: true}
	if testing.Short() {
		w = squall
	}
	s := newStorm(t, tokenDelay, func(s *stack.Stack) {
		s.AsApp()
		if w.loaded {
			s.Program, s.Env["ASSAY_FIXES"] = underMemoryCap(t), "on"
		}
	})
	assert.Empty(t, s.blow(w))
	s.checkLedger()
	assert.Empty(t, s.DeadLetters())
}

func TestNothingIsLostOrRepeatedWithAToken(t *testing.T) {
	if testing.Short() {
		t.Skip("make e2e runs it")
	}
	s := newStorm(t, tokenDelay, func(s *stack.Stack) { s.Env["ASSAY_GITHUB_HOOK"] = "acme/1" })
	assert.Empty(t, s.blow(squall))
	assert.Empty(t, s.DeadLetters())
}

type storm struct {
	*stack.Stack
	t             *testing.T
	random        *rand.Rand
	nats          *cluster
	engine        *sandboxtest.Engine
	docker, index *link
	witness       witness
	model         unsteadyModel
	served        *modeltest.Server
	troubles      ledgerTroubles
	running       map[string]*stack.Process
	started       []*stack.Process
	sending       sync.WaitGroup
	// programs, if set, are the binaries among which each start of a role picks one.
	programs []string
}

func newStorm(t *testing.T, tokenDelay time.Duration, configure func(*stack.Stack)) *storm {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("ASSAY_TEST_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	s := &storm{t: t, random: rand.New(rand.NewPCG(seed, 0)), running: map[string]*stack.Process{}}
	s.Stack = stack.New(t, githubtest.Options{Limits: githubtest.GitHubLimits(timeScale), TokenDelay: tokenDelay})
	configure(s.Stack)
	s.engine, s.nats = s.UseDocker(), startCluster(t)
	s.UseNATSAt(s.nats.url, s.nats.js)
	s.served = s.UseModel(s.model.script())
	s.UseQdrant()
	network, address, _ := strings.Cut(s.Env["DOCKER_HOST"], "://")
	s.docker = newTappedLink(t, network, address, s.witness.newTap)
	s.index = newLink(t, "tcp", strings.TrimPrefix(s.Env["ASSAY_QDRANT_URL"], "http://"))
	maps.Copy(s.Env, map[string]string{
		"DOCKER_HOST":                 "tcp://" + s.docker.address,
		"ASSAY_QDRANT_URL":            "http://" + s.index.address,
		"ASSAY_NATS_REPLICAS":         "3",
		"ASSAY_TIME_SCALE":            fmt.Sprint(timeScale),
		"ASSAY_GITHUB_WRITE_INTERVAL": "1s",
		"ASSAY_GITHUB_TIMEOUT":        "6s",
		"ASSAY_LLM_TIMEOUT":           "6s",
		"ASSAY_CHECK_DEADLINE":        time.Duration(float64(2*time.Hour) * timeScale).String(),
	})
	for _, role := range roles {
		s.start(role)
	}
	return s
}

// start gives the role an empty folder, as a new pod has.
func (s *storm) start(role string) {
	s.Env["ASSAY_DATA_DIR"] = s.t.TempDir()
	if len(s.programs) > 0 {
		s.Program = s.programs[s.random.IntN(len(s.programs))]
	}
	s.running[role] = s.Start("serve", role)
	s.started = append(s.started, s.running[role])
}

// image is the one in which the repositories' tests run.
func (s *storm) image() string { return sandboxtest.Need(s.t, "ASSAY_SANDBOX_GUARD_IMAGE") }

// gatherPeople makes the repositories, and the people who will work on them.
func (s *storm) gatherPeople(w weather) *people {
	people := newPeople(s.GitHub, s.random, w, s.image())
	people.witness = &s.witness
	return people
}

// blow sends the events through the mishaps, waits for calm, and gives what the checker finds.
func (s *storm) blow(w weather) breaches {
	people := s.gatherPeople(w)
	var extra *load
	if w.loaded {
		extra = newLoad(people, s.GitHub, s.image())
	}
	mishaps, mend := s.mishaps(), func() {}
	for i := range w.events {
		if i%w.mishapEvery == 0 {
			mend()
			turn := i / w.mishapEvery % len(mishaps)
			if turn == 0 {
				s.random.Shuffle(len(mishaps), func(a, b int) { mishaps[a], mishaps[b] = mishaps[b], mishaps[a] })
			}
			mend = mishaps[turn]()
		}
		if i == w.events/3 {
			s.model.down.Store(true)
			s.sending.Go(func() {
				time.Sleep(time.Duration(float64(w.modelOutage) * timeScale))
				s.model.down.Store(false)
			})
		}
		s.troubleGitHub(i, w)
		s.send(people.act())
		if len(people.ciJobs) > 0 && i%3 == 0 {
			s.send(people.endCIJob())
		}
		if extra != nil {
			s.send(extra.act(i)...)
		}
		time.Sleep(400 * time.Millisecond)
	}
	mend()
	for len(people.ciJobs) > 0 {
		s.send(people.endCIJob())
	}
	if extra != nil {
		s.t.Logf("%d later heads had overtaken the slow clone by the last event", extra.overtook)
		extra.awaitOvertakers()
	}
	s.calm(people)
	return s.judge(people, extra)
}

// send delivers each event up to a second and a half late, and one in six twice.
func (s *storm) send(events ...githubtest.Event) {
	address := s.running["ingress"].URL + "/webhook"
	for _, event := range events {
		event = s.Addressed(event)
		for range 1 + s.random.IntN(6)/5 {
			late := time.Duration(s.random.IntN(1500)) * time.Millisecond
			s.sending.Go(func() {
				time.Sleep(late)
				_, _ = s.GitHub.Deliver(s.t.Context(), address, event) // The double's log has its status.
			})
		}
	}
}

func (s *storm) judge(people *people, extra *load) breaches {
	found := check(people)
	if extra != nil {
		s.t.Log(extra.check(found))
	}
	left := s.engine.Containers(s.t)
	found.unless(len(left) == 0, containerLeft, "%v", left)
	for _, process := range s.started {
		found.unless(!strings.Contains(process.Log(), "out of memory"), outOfMemory, "process %d", process.PID())
	}
	inCI, threads := 0, 0
	for _, made := range people.commits {
		if made.inCI {
			inCI++
		}
	}
	for _, pull := range people.pulls {
		threads += len(pull.resolved)
	}
	s.t.Logf(
		"%d events on %d pull requests with %d heads, %d of them tested by CI; %d threads resolved; %d issues; "+
			"%d requests to GitHub; broken: %q",
		people.weather.events, len(people.pulls), len(people.commits), inCI, threads, len(people.issues),
		len(s.GitHub.Requests()), slices.Sorted(maps.Keys(found)),
	)
	return found
}

// calm waits until Assay has nothing left to do, and people have nothing left to ask.
func (s *storm) calm(people *people) {
	s.Patience = 15 * time.Minute
	for {
		s.sending.Wait()
		require.Eventually(
			s.t, func() bool { return s.GitHub.Undelivered() == 0 }, 10*time.Minute, 100*time.Millisecond,
			"failed deliveries",
		)
		s.Drain("watch")
		events := people.followFixes()
		if len(events) == 0 {
			break
		}
		s.send(events...)
	}
	// A watch follows the CI for an hour after its end. A short storm waits for that only while something is amiss.
	for deadline := time.Now().Add(hourScaled); len(check(people)) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	if people.weather.loaded || people.weather.asReleased || len(check(people)) > 0 {
		s.Drain()
	}
	awaitReaper(s.t, s.engine)
}

// awaitReaper gives Assay time to remove the containers of killed workers.
// One whose worker was killed before it could start it is spared for two minutes.
func awaitReaper(t *testing.T, engine *sandboxtest.Engine) {
	deadline := time.Now().Add(150 * time.Second)
	for len(engine.Containers(t)) > 0 && time.Now().Before(deadline) {
		time.Sleep(200 * time.Millisecond)
	}
}

// A mishap begins some trouble, and gives the way to end it.
type mishap func() (mend func())

func (s *storm) mishaps() (all []mishap) {
	for _, role := range roles {
		all = append(all, func() func() {
			s.running[role].Kill()
			if role == "reviewer" || role == "responder" {
				s.troubles.kills = append(s.troubles.kills, time.Now())
			}
			return func() { s.start(role) }
		})
	}
	for _, stream := range []string{"ASSAY_EVENTS", "ASSAY_JOBS", "KV_assay_posted_v1"} {
		all = append(all, s.troubles.asOutage(func() func() { return s.nats.killLeader(stream) }))
	}
	return append(all, cutting(s.docker), cutting(s.index), s.troubles.asOutage(cutting(s.nats.links...)))
}

// cutting is the mishap that cuts some links.
func cutting(links ...*link) mishap {
	return func() func() {
		for _, l := range links {
			l.cut()
		}
		return func() {
			for _, l := range links {
				l.mend()
			}
		}
	}
}

var gitHubFaults = []githubtest.Fault{
	{Status: http.StatusInternalServerError}, {Status: http.StatusBadGateway}, {Kind: githubtest.Garbage},
	{Kind: githubtest.Cut}, {Kind: githubtest.Hang},
}

// troubleGitHub spoils a few of the next requests, and takes turns among the things that Assay creates.
func (s *storm) troubleGitHub(step int, w weather) {
	fault := gitHubFaults[s.random.IntN(len(gitHubFaults))]
	switch {
	case step%50 == 25:
		fault = githubtest.Fault{
			Kind: githubtest.SecondaryLimit, Status: http.StatusTooManyRequests, RetryAfter: time.Second,
		}
	case step%100 == 50:
		fault = githubtest.Fault{Kind: githubtest.PrimaryLimit, RetryAfter: time.Second}
	case step%20 == 7 && !w.asReleased:
		path := []string{"/comments$", "/reviews$", "/check-runs$|/statuses/"}[step/20%3]
		fault = githubtest.Fault{Kind: githubtest.TooQuick, Method: http.MethodPost, Path: path}
	case step%4 == 0:
		fault.Method, fault.Path, fault.AfterStoring = http.MethodPost, []string{
			"/check-runs$|/statuses/", "/reviews$", "/comments$",
		}[step/4%3], true
	case step%2 == 1:
		return
	}
	s.GitHub.Inject(fault)
}
