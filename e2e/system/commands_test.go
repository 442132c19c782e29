package system

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

type reviewJSON struct {
	Findings []struct {
		Path, Agent, Severity string
		Line                  int
	}
	Agents  map[string]string
	Verdict *struct{ Outcome string }
}

func decode[T any](t *testing.T, result stack.Result) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &value), result.Stderr)
	return value
}

func checkout(t *testing.T, committed, changed map[string]string) string {
	repo := gittest.New(t)
	repo.Commit(committed)
	repo.Write(changed)
	return repo.Dir
}

func TestReviewTakesTheWorkingTreeOrAPullRequest(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseModel(finds(division))
	dir := checkout(t, baseFiles, addsAverage)
	openPull(s, addsAverage)
	for _, target := range []string{".", "acme/shop#1", "https://github.com/acme/shop/pull/1/files"} {
		result := s.Run(dir, "review", target, "--no-verify", "--json")
		assert.Zero(t, result.Status)
		review := decode[reviewJSON](t, result)
		require.Len(t, review.Findings, 1)
		assert.Equal(
			t, []any{"shop.py", 6, "logic"},
			[]any{review.Findings[0].Path, review.Findings[0].Line, review.Findings[0].Agent},
		)
		assert.Equal(
			t, map[string]string{"logic": "done", "security": "done", "style": "done", "tests": "done"}, review.Agents,
		)
		assert.Nil(t, review.Verdict)
	}
	for _, request := range s.GitHub.Requests() {
		assert.True(t, request.Git || request.Method == http.MethodGet, request.String())
	}
	assert.Contains(t, s.Run(dir, "review", "--no-verify").Stdout, "shop.py:6")
}

func TestReviewNeverReadsACheckoutsDotEnv(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	model := modeltest.NewServer(t, finds())
	dir := checkout(
		t, baseFiles, map[string]string{".env": "ASSAY_LLM_MODEL=m\nASSAY_LLM_BASE_URL=" + model.URL + "\n"},
	)
	result := s.Run(dir, "review", "--no-verify", "--json")
	assert.Zero(t, result.Status)
	assert.Equal(t, "skipped", decode[reviewJSON](t, result).Agents["logic"])
	assert.Empty(t, model.Calls())
}

func TestAProviderWithNoModelSkipsTheSpecialists(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	model := s.UseModel(finds(division))
	delete(s.Env, "ASSAY_LLM_MODEL")
	result := s.Run(checkout(t, baseFiles, addsAverage), "review", "--no-verify", "--json")
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stdout, `"skipped"`)
	assert.Contains(t, result.Stderr, "ASSAY_LLM_MODEL")
	assert.Empty(t, model.Calls())
}

func TestExitStatusWithoutASandbox(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	dir := checkout(t, baseFiles, addsAverage)
	assert.Equal(t, 2, s.Run(t.TempDir(), "review").Status, "not a repository")
	assert.Equal(t, 2, s.Run(dir, "review", "--base", "nowhere").Status)
	assert.Equal(t, 2, s.Run(dir, "review", "acme/shop#9").Status)
	result := s.Run(dir, "review", "--json")
	assert.Equal(t, 3, result.Status)
	assert.Equal(t, "error", decode[reviewJSON](t, result).Verdict.Outcome)
}

func TestExitStatusFollowsTheTests(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseDocker()
	untested := checkout(t, map[string]string{"shop.py": baseFiles["shop.py"]}, addsAverage)
	assert.Equal(t, 5, s.Run(untested, "verify").Status)
	assert.Equal(t, 0, s.Run(untested, "review").Status)

	s.UseModel(func(modeltest.Call) modeltest.Response { return modeltest.Response{Status: 404} })
	assert.Equal(t, 3, s.Run(untested, "review", "--no-verify").Status)
	result := s.Run(checkout(t, baseFiles, breaksTotal), "review", "--json")
	assert.Equal(t, 1, result.Status, "failed tests win over a failed specialist")
	assert.Equal(t, "failed", decode[reviewJSON](t, result).Verdict.Outcome)
}

func TestConfigCheckNamesLineAndKey(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	dir := checkout(
		t, baseFiles,
		map[string]string{".github/assay.yml": "review:\n  max_coments: 3\n", "good.yml": "review: {bots: no}\n"},
	)
	result := s.Run(dir, "config", "check")
	assert.Equal(t, 2, result.Status)
	assert.Regexp(t, `2.*max_coments.*max_comments`, result.Stdout)
	assert.Zero(t, s.Run(dir, "config", "check", "good.yml").Status)
}
