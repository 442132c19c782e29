package speed

import (
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// BenchmarkEndurance compares a process at rest after 1,000 events and after 10,000. One in twenty opens a pull
// request, which is reviewed; the others edit it and close it. NATS runs apart, since what it stores must grow.
func BenchmarkEndurance(b *testing.B) {
	s := stack.New(b).AsApp()
	s.UseNATS()
	s.UseModel(stack.Oracle())
	s.Env["ASSAY_GITHUB_CREATIONS_PER_HOUR"], s.Env["ASSAY_GITHUB_CREATIONS_PER_MINUTE"] = "0", "0"
	process := s.Start("up")
	repo, version := s.GitHub.CreateRepo("acme/shop", modules(ordinaryFiles, 0)), 0
	after := func(events int) (heap, goroutines float64) {
		for version < events/20 {
			version++
			pull := openOrdinary(repo, version)
			s.Send(pull.Event("opened"))
			for range 18 {
				s.Send(pull.Event("edited"))
			}
			s.Await("the review", reviewed(pull))
			pull.Close()
			s.Send(pull.Event("closed"))
		}
		s.Drain()
		// The goal is twice what the last collection left alive. The least of several leaves out work under way.
		heap, goroutines = math.Inf(1), math.Inf(1)
		for range 50 {
			time.Sleep(100 * time.Millisecond)
			heap, goroutines = min(
				heap, gauge(b, process, "go_memstats_next_gc_bytes")/2,
			), min(goroutines, gauge(b, process, "go_goroutines"))
		}
		return heap, goroutines
	}
	earlyHeap, earlyGoroutines := after(1000)
	lateHeap, lateGoroutines := after(10000)
	b.ReportMetric(earlyHeap/1e6, "early-heap-MB")
	b.ReportMetric(lateHeap/1e6, "late-heap-MB")
	b.ReportMetric(earlyGoroutines, "early-goroutines")
	b.ReportMetric(lateGoroutines, "late-goroutines")
}

func reviewed(pull *githubtest.Pull) func() bool {
	return func() bool { return len(pull.Reviews()) > 0 }
}

func gauge(b *testing.B, process *stack.Process, name string) float64 {
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, process.URL+"/metrics", nil)
	require.NoError(b, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(b, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(b, match, name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(b, err)
	return value
}
