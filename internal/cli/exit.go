package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/oneshot"
	"github.com/assaybot/assay/internal/pb"
)

// The exit statuses, which scripts rely on.
const (
	exitTestsFailed = 1
	exitUsage       = 2
	exitUnfinished  = 3
	exitNoTests     = 5
)

// exitError ends a command with a status. Without a cause it prints nothing, because the result has said it.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

type runFunc = func(cmd *cobra.Command, args []string) error

// action gives each of a command's errors an exit status.
func action(run runFunc) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		return withStatus(cmd.Context(), run(cmd, args))
	}
}

func withStatus(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(exitError)):
		return err
	case app.IsUsage(err):
		return exitError{exitUsage, err}
	case ctx.Err() != nil:
		return exitError{exitUnfinished, errors.New("interrupted")}
	}
	return exitError{exitUnfinished, err}
}

// verdictStatus is how `assay verify` ends.
func verdictStatus(verdict *pb.Verdict) error {
	switch verdict.GetOutcome() {
	case pb.Outcome_OUTCOME_PASSED:
		return nil
	case pb.Outcome_OUTCOME_FAILED, pb.Outcome_OUTCOME_TIMED_OUT:
		return exitError{status: exitTestsFailed}
	case pb.Outcome_OUTCOME_NO_TESTS:
		return exitError{status: exitNoTests}
	default:
		return exitError{status: exitUnfinished}
	}
}

// reviewStatus is how `assay review` ends. Findings are advice, and having no tests is no failure.
func reviewStatus(result oneshot.Reviewed) error {
	if result.Verdict != nil && result.Verdict.GetOutcome() != pb.Outcome_OUTCOME_NO_TESTS {
		if err := verdictStatus(result.Verdict); err != nil {
			return err
		}
	}
	for _, part := range result.Review.GetAgents() {
		if part.GetState() != pb.AgentState_AGENT_STATE_DONE && part.GetState() != pb.AgentState_AGENT_STATE_SKIPPED {
			return exitError{status: exitUnfinished}
		}
	}
	if result.HeldBecause != "" {
		return app.Usagef("%s", result.HeldBecause)
	}
	return nil
}
