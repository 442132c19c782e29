package system

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestAFailureIsToldByItsKindAndItsRun(t *testing.T) {
	s := newStack(t).AsApp()
	model := s.UseModel(func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Status: http.StatusServiceUnavailable, Text: "the account org-moonshot is overloaded"}
	})
	s.Start("up")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Await("both failures", func() bool {
		return summaryHas(pull, "the model is unavailable")() && summaryHas(pull, "Docker engine does not answer")()
	})

	socket := strings.TrimPrefix(s.Env["DOCKER_HOST"], "unix://")
	for _, request := range writes(s) {
		for _, detail := range []string{"moonshot", socket, "DOCKER_HOST", strings.TrimPrefix(model.URL, "http://")} {
			assert.NotContains(t, string(request.Body), detail)
		}
	}
	runs := listRuns(t, s, "acme/shop")
	require.Len(t, runs, 1)
	assert.Contains(t, summaryOf(t, pull), runs[0].ID)
	shown := s.Must("runs", "show", runs[0].ID, "--json")
	assert.Contains(t, shown, "org-moonshot")
	assert.Contains(t, shown, socket)
}

func TestAFailedFetchShowsNoAddress(t *testing.T) {
	s := newStack(t)
	s.GitHub.Inject(githubtest.Fault{Path: "/info/refs$", Status: http.StatusForbidden, Times: githubtest.Always})
	s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Drain()

	summary := summaryOf(t, pull)
	assert.Regexp(
		t, `(?s)Tests could not run.*could not be fetched.*review could not run.*could not be fetched`, summary,
	)
	assert.NotContains(t, summary, "shop.git")
	assert.NotContains(t, summary, s.Env["ASSAY_DATA_DIR"])
}
