package system

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestOneTraceRunsFromTheWebhookToTheComment(t *testing.T) {
	s := newStack(t)
	var mutex sync.Mutex
	traces := map[string][]string{}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request collector.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(body, &request))
		mutex.Lock()
		defer mutex.Unlock()
		for _, resource := range request.GetResourceSpans() {
			for _, span := range resource.GetScopeSpans()[0].GetSpans() {
				name := span.GetName()
				if name == "GitHub POST" {
					name = span.GetAttributes()[0].GetValue().GetStringValue()
				}
				traces[string(span.GetTraceId())] = append(traces[string(span.GetTraceId())], name)
			}
		}
	}))
	defer receiver.Close()
	s.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = receiver.URL
	s.UseModel(finds(division))
	front, back := s.Start("serve", "ingress", "dispatcher"), s.Start("serve", "reviewer", "reporter")
	s.Send(openPull(s, addsAverage).Event("opened"))
	s.Drain("verify", "watch")
	require.NoError(t, errors.Join(front.Stop(), back.Stop()))

	mutex.Lock()
	defer mutex.Unlock()
	var whole []string
	for _, names := range traces {
		if slices.Contains(names, "webhook") {
			whole = names
		}
	}
	assert.Subset(
		t, whole,
		[]string{
			"events", "review-prepare", "model logic", "/repos/acme/shop/pulls/1/reviews",
			"/repos/acme/shop/issues/1/comments",
		},
	)
}

func TestMetricsHaveTheirOwnAddressAndAllThatTheChartUses(t *testing.T) {
	t.Parallel()
	s := stack.New(t, githubtest.Options{Limits: githubtest.Limits{RequestsPerHour: 5000}})
	s.UseNATS()
	s.GitHub.WebhookSecret = "the old one"
	s.Env["ASSAY_METRICS_LISTEN"], s.Env["ASSAY_GITHUB_WEBHOOK_SECRET_PREVIOUS"] = "127.0.0.1:0", s.GitHub.WebhookSecret
	s.UseModel(finds(division))
	up := s.Start("up")
	s.GitHub.Inject(githubtest.Fault{Path: "/comments$"})
	s.Send(openPull(s, addsAverage).Event("opened"))
	s.Drain("verify")

	_, status, _ := fetch(t, http.MethodGet, up.URL+"/metrics", nil)
	assert.Equal(t, http.StatusNotFound, status)
	inner := regexp.MustCompile(`"listening","address":"([^"]+)"`).FindAllStringSubmatch(up.Log(), -1)[1][1]
	_, _, metrics := fetch(t, http.MethodGet, "http://"+inner+"/metrics", nil)
	assert.Contains(t, metrics, `assay_queue_lag{topic="verify"} 1`)
	assert.Contains(t, metrics, `assay_stage_duration_seconds_count{outcome="done",stage="review"} 1`)
	for _, file := range []string{"alerts.yml", "dashboard.json"} {
		text, err := os.ReadFile("../../charts/assay/files/" + file)
		require.NoError(t, err)
		names := regexp.MustCompile(`assay_\w+`).FindAllString(string(text), -1)
		assert.NotEmpty(t, names)
		for _, name := range names {
			assert.True(t, regexp.MustCompile("(?m)^"+name+"[{ ]").MatchString(metrics), "%s uses %s", file, name)
		}
	}
}
