package cli

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/oneshot"
	"github.com/assaybot/assay/internal/pb"
)

func statusOf(t *testing.T, err error) int {
	t.Helper()
	if err == nil {
		return 0
	}
	var exit exitError
	require.ErrorAs(t, err, &exit)
	return exit.status
}

func TestEachKindOfErrorHasItsStatus(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	failure := errors.New("GitHub is down")
	assert.Equal(t, 0, statusOf(t, withStatus(interrupted, nil)))
	assert.Equal(t, 2, statusOf(t, withStatus(t.Context(), fmt.Errorf("open: %w", app.Usage(failure)))))
	assert.Equal(t, 2, statusOf(t, withStatus(t.Context(), git.ErrUsage)))
	assert.Equal(t, 3, statusOf(t, withStatus(t.Context(), failure)))
	assert.Equal(t, 5, statusOf(t, withStatus(t.Context(), exitError{status: exitNoTests})))
	assert.Equal(t, exitError{3, errors.New("interrupted")}, withStatus(interrupted, failure))
}

func TestTheVerdictDecidesTheStatus(t *testing.T) {
	for outcome, want := range map[pb.Outcome]struct{ verify, review int }{
		pb.Outcome_OUTCOME_PASSED:    {0, 0},
		pb.Outcome_OUTCOME_FAILED:    {1, 1},
		pb.Outcome_OUTCOME_TIMED_OUT: {1, 1},
		pb.Outcome_OUTCOME_NO_TESTS:  {5, 0},
		pb.Outcome(0):                {3, 3},
	} {
		verdict := &pb.Verdict{Outcome: outcome}
		assert.Equal(t, want.verify, statusOf(t, verdictStatus(verdict)), outcome)
		assert.Equal(t, want.review, statusOf(t, reviewStatus(oneshot.Reviewed{Verdict: verdict})), outcome)
	}
}

func TestAReviewThatDidNotFinishIsNoSuccess(t *testing.T) {
	for state, want := range map[pb.AgentState]int{
		pb.AgentState_AGENT_STATE_DONE:    0,
		pb.AgentState_AGENT_STATE_SKIPPED: 0,
		pb.AgentState_AGENT_STATE_FAILED:  3,
	} {
		result := oneshot.Reviewed{Review: &pb.Review{Agents: []*pb.AgentStatus{{State: state}}}}
		assert.Equal(t, want, statusOf(t, reviewStatus(result)), state)
	}
	assert.True(t, app.IsUsage(reviewStatus(oneshot.Reviewed{HeldBecause: "the settings have a mistake"})))
}
