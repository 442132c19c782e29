package system

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAModelThatIsNotThereIsNeverNoFindings(t *testing.T) {
	s := newStack(t)
	s.UseModel(
		func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: 404, Text: "no such model"} },
	)
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	summary := summaryOf(t, pull)
	assert.Contains(t, summary, "The review could not run")
	assert.NotContains(t, summary, "no such model", "the provider's words are for the operator")
	assert.NotRegexp(t, "(?i)no findings", summary)
}

func TestASilentSpecialistIsNamed(t *testing.T) {
	s := newStack(t)
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task == "security" {
			return modeltest.Response{}
		}
		return finds(division)(call)
	})
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	drain()
	assert.Len(t, pull.ReviewComments(), 1)
	assert.Contains(t, summaryOf(t, pull), "security failed")
}

func TestAReviewOutlastsAnOutage(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_TIME_SCALE"] = "0.002"
	var refused atomic.Int32
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		// Several times the attempts that five jobs have.
		if refused.Add(1) < 200 {
			return modeltest.Response{Status: 503}
		}
		return finds(division)(call)
	})
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Await("the review", reviewFound(pull, "Division by zero"))
	drain()
	assert.Len(t, pull.ReviewComments(), 1)
	assert.NotContains(t, summaryOf(t, pull), "could not run")
	assert.Empty(t, s.DeadLetters())
}

func TestALateSpecialistUpdatesTheSummary(t *testing.T) {
	s := newStack(t)
	s.Env["ASSAY_REVIEW_DEADLINE"] = "200ms"
	release := make(chan struct{})
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task != "style" {
			return finds(division)(call)
		}
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return modeltest.JSON(map[string]any{"findings": []finding{{
			"path": "shop.py", "line": 5, "evidence": "def average(prices):", "severity": "minor",
			"title": "The name hides the unit", "body": "Its neighbours say what they return.",
		}}})
	})
	drain := startWithoutSandbox(s)
	pull := openPull(s, addsAverage)
	s.Send(pull.Event("opened"))
	s.Await("the review without style", reviewFound(pull, "Division by zero"))
	assert.Regexp(t, "style.* not finished", summaryOf(t, pull))
	close(release)
	drain()
	assert.Contains(t, summaryOf(t, pull), "Its neighbours say what they return.")
	assert.NotContains(t, summaryOf(t, pull), "not finished")
	assert.Len(t, pull.Reviews(), 1)
}
