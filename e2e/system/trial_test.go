package system

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func findsTheTrialsBug(call modeltest.Call) modeltest.Response {
	if call.Task == "prove" {
		return modeltest.JSON(map[string]any{
			"test_path":        "test_last_page.py",
			"test_name":        "test_last_page",
			"expected_failure": "the last page is lost",
			"test_code": "from paging import page_count\n\n\ndef test_last_page():\n" +
				"    assert page_count(21, 10) == 3, 'the last page is lost'\n",
		})
	}
	return finds(finding{
		"path": "paging.py", "line": 3, "severity": "major", "title": "The last page is not counted",
		"body": "21 items need 3 pages of 10, and this gives 2.", "evidence": "return items // per_page",
	})(call)
}

func TestTheTrialFindsAndReproducesItsBug(t *testing.T) {
	need.FullRun(t)
	t.Parallel()
	s := stack.New(t)
	s.UseDocker()
	s.UseModel(findsTheTrialsBug)
	status, checks := doctor(t, s, "trial")
	assert.Zero(t, status, "%+v", checks)
	assert.Regexp(t, `found, and reproduced .* [1-9]\d* input tokens`, checks["trial"].Detail)
	t.Logf("%+v", checks)

	// No name server listens on the sandbox's own loopback.
	s.Env["ASSAY_SANDBOX_DNS"] = "127.0.0.1"
	status, checks = doctor(t, s, "trial")
	assert.Equal(t, 3, status)
	assert.Contains(t, checks["sandbox"].Fix, "ASSAY_SANDBOX_DNS")
	assert.Contains(t, checks["trial"].Detail, "found, but not reproduced")
	t.Logf("%+v", checks)
}

func TestTheTrialNamesEachCause(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseModel(func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Status: http.StatusUnauthorized, Text: "Incorrect API key provided"}
	})
	status, checks := doctor(t, s, "trial")
	assert.Equal(t, 3, status)
	assert.Contains(t, checks["model"].Fix, "ASSAY_LLM_API_KEY")
	assert.Contains(t, checks["sandbox"].Fix, "Docker")
	assert.Contains(t, checks["trial"].Detail, "not found")

	s.UseModel(finds())
	_, checks = doctor(t, s, "trial")
	assert.Contains(t, checks["trial"].Fix, "stronger ASSAY_LLM_MODEL")
}
