package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/terminal"
)

type reviewFlags struct {
	targetFlags
	noVerify, asJSON bool
	sarif            string
}

func newReview() *cobra.Command {
	var flags reviewFlags
	command := &cobra.Command{
		Use:   "review [DIR | OWNER/REPO#N]",
		Short: "Review a checkout or a pull request, and run its tests; posts nothing",
		Long: "Review a checkout or a pull request, and run its tests in the sandbox. Nothing is posted.\n" +
			"Exit status: 0 done (findings are advice), 1 tests failed or timed out, 2 bad usage or settings, 3 could not finish.",
		Example: "  assay review\n  assay review --base main --head my-branch --no-verify\n  assay review acme/shop#12 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    action(func(command *cobra.Command, args []string) error { return runReview(command, args, flags) }),
	}
	flags.add(command)
	command.Flags().BoolVar(&flags.noVerify, "no-verify", false, "Run nothing: neither the tests nor the proofs.")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "Print the result as JSON.")
	command.Flags().StringVar(
		&flags.sarif, "sarif", "", "Also write the findings to this `file` as SARIF, for code scanning.",
	)
	config.AddFlags(command.Flags(), "data_dir", "llm.", "budget.pull")
	return command
}

func runReview(command *cobra.Command, args []string, flags reviewFlags) error {
	ctx := command.Context()
	if err := checkSARIFPath(flags.sarif); err != nil {
		return err
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	progress := terminal.NewProgress(os.Stderr)
	result, err := w.review(ctx, args, flags, progress)
	if progress.Close(); err != nil {
		return err
	}
	if err := errors.Join(
		printReview(result.review, result.verdict, flags.asJSON),
		writeSARIF(flags.sarif, result.review),
	); err != nil {
		return err
	}
	if err := reviewStatus(result.review, result.verdict); err != nil {
		return err
	}
	if result.heldBecause != "" {
		return usagef("%s", result.heldBecause)
	}
	return nil
}

// reviewed is the result of a one-shot review.
type reviewed struct {
	review *pb.Review
	// verdict is nil if the tests were not asked for.
	verdict *pb.Verdict
	// heldBecause is set if the settings could not be read, so that only the secret scan and the tests ran.
	heldBecause string
}

func (w *wiring) review(
	ctx context.Context, args []string, flags reviewFlags, progress *terminal.Progress,
) (reviewed, error) {
	models, err := w.models(ctx)
	if err != nil {
		return reviewed{}, err
	}
	var tester *tester
	if !flags.noVerify {
		if tester, err = w.newTester(); err != nil {
			return reviewed{}, err
		}
	}
	target, err := w.openTarget(ctx, args, flags.targetFlags)
	if err != nil {
		return reviewed{}, err
	}
	if err := w.admit(ctx, target.repository); err != nil {
		return reviewed{}, err
	}
	if target.change.Base == "" {
		return reviewed{}, usagef(
			"this shallow clone has no commit to compare with; run git fetch --unshallow, or name one with --base",
		)
	}
	input, err := review.Prepare(ctx, review.Request{
		Change: target.change, Title: target.title, Description: target.description,
		Settings: target.settings.Repository, HeldBecause: target.settings.HeldBecause, Untracked: target.untracked,
		Budget: w.reviewBudget(), Context: w.reviewContext(ctx, args),
	})
	if err != nil {
		return reviewed{}, err
	}

	model, _ := models.For(target.repository, target.number)
	var verdict *pb.Verdict
	var testing sync.WaitGroup
	if tester != nil {
		testing.Go(func() { verdict = tester.run(ctx, target, progress) })
	}
	if model != nil {
		for _, name := range review.Specialists {
			progress.Step(name, "reading")
		}
	}
	result := review.Run(
		ctx, model, input,
		func(status *pb.AgentStatus) { progress.Step(status.GetName(), stateNames[status.GetState()]) },
	)
	testing.Wait()
	if tester != nil {
		runner := prove.Runner{Verifier: tester.verifier, Request: target.tests()}
		rules := reader.ForReview(target.settings.Repository).WithUntracked(target.untracked)
		prove.Review(ctx, model, runner, rules, result, target.settings.Proofs, verdict, func(finding *pb.Finding) {
			progress.Step("proofs", fmt.Sprintf("%s:%d", finding.GetPath(), finding.GetLine()))
		})
	}
	if ctx.Err() != nil {
		return reviewed{}, ctx.Err()
	}
	return reviewed{review.ApplyVerdict(result, verdict), verdict, target.settings.HeldBecause}, nil
}

var stateNames = map[pb.AgentState]string{
	pb.AgentState_AGENT_STATE_DONE:    "done",
	pb.AgentState_AGENT_STATE_SKIPPED: "skipped", pb.AgentState_AGENT_STATE_FAILED: "failed",
}

func printReview(result *pb.Review, verdict *pb.Verdict, asJSON bool) error {
	if asJSON {
		return terminal.ReviewJSON(os.Stdout, result, verdict)
	}
	printer := newPrinter()
	if err := printer.Review(result); err != nil || verdict == nil {
		return err
	}
	return printer.Verdict(verdict)
}

// checkSARIFPath finds a mistake before the model is paid.
func checkSARIFPath(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return usagef("--sarif: %s is a folder; name a file", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return usagef("--sarif: there is no folder %s", filepath.Dir(path))
	}
	return nil
}

func writeSARIF(path string, result *pb.Review) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(terminal.ReviewSARIF(file, result, version()), file.Close())
}

func newPrinter() *terminal.Printer {
	colour := terminal.IsTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return terminal.NewPrinter(os.Stdout, colour)
}

func reviewStatus(result *pb.Review, verdict *pb.Verdict) error {
	if verdict != nil && verdict.GetOutcome() != pb.Outcome_OUTCOME_NO_TESTS {
		if err := verdictStatus(verdict); err != nil {
			return err
		}
	}
	unfinished := slices.ContainsFunc(result.GetAgents(), func(agent *pb.AgentStatus) bool {
		return agent.GetState() != pb.AgentState_AGENT_STATE_DONE &&
			agent.GetState() != pb.AgentState_AGENT_STATE_SKIPPED
	})
	if unfinished {
		return exitError{status: exitUnfinished}
	}
	return nil
}
