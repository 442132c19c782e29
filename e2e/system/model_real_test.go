package system

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// callCounter stands before a real server. A call is wasted if it was refused or cut off, or its reply needed repair.
type callCounter struct {
	proxy         http.Handler
	calls, wasted atomic.Int32
}

func (c *callCounter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request that is cut short fails below.
	r.Body = io.NopCloser(bytes.NewReader(body))
	reply := httptest.NewRecorder()
	c.proxy.ServeHTTP(reply, r)
	if r.Method == http.MethodPost {
		c.calls.Add(1)
		if reply.Code != http.StatusOK || bytes.Contains(body, []byte("Your last reply could not be used")) {
			c.wasted.Add(1)
		}
	}
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

// TestARealServerWithOneSlot checks sizes and pacing, not the model's judgement; docs/measurements.md starts one.
func TestARealServerWithOneSlot(t *testing.T) {
	if os.Getenv("ASSAY_TEST_LLM_URL") == "" {
		t.Skip("ASSAY_TEST_LLM_URL is not set")
	}
	need.FullRun(t)
	address, err := url.Parse(os.Getenv("ASSAY_TEST_LLM_URL"))
	require.NoError(t, err)
	counter := &callCounter{proxy: httputil.NewSingleHostReverseProxy(address)}
	front := httptest.NewServer(counter)
	t.Cleanup(front.Close)

	s := newStack(t)
	s.Patience = time.Hour
	s.Env["ASSAY_TIME_SCALE"] = "1"
	s.Env["ASSAY_LLM_BASE_URL"] = front.URL
	s.Env["ASSAY_LLM_MODEL"] = cmp.Or(os.Getenv("ASSAY_TEST_LLM_MODEL"), "local")
	s.Env["ASSAY_LLM_EXTRA_BODY"] = os.Getenv("ASSAY_TEST_LLM_EXTRA_BODY")
	drain := startWithoutSandbox(s)
	repo := s.GitHub.CreateRepo("acme/shop", baseFiles)
	large := repo.OpenPull(githubtest.NewPull{Title: "Add prices", Files: twelveFiles()})
	s.Send(large.Event("opened"))
	pulls := append(openPulls(s, repo, 5), large)
	drain()

	t.Logf("%d calls, %d wasted\n%s", counter.calls.Load(), counter.wasted.Load(), s.Must("runs"))
	for _, pull := range pulls {
		// A tiny model's findings may well be malformed, which is no fault of size or pace.
		assert.NotRegexp(t, "too large|unavailable|refuse|not finished|review is running", summaryOf(t, pull))
	}
	assert.Contains(t, summaryOf(t, large), "in smaller pieces")
	assert.Less(t, counter.wasted.Load()*10, counter.calls.Load())
}
