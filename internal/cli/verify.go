package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/terminal"
)

func newVerify() *cobra.Command {
	var flags targetFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "verify [DIR | OWNER/REPO#N]",
		Short: "Run a checkout's or a pull request's tests in the sandbox",
		Long: "Run a checkout's or a pull request's tests in the sandbox. Nothing is posted.\n" +
			"Exit status: 0 passed, 1 failed or timed out, 2 bad usage or settings, 3 could not run, 5 no tests.",
		Args: cobra.MaximumNArgs(1),
		RunE: action(
			func(command *cobra.Command, args []string) error { return runVerify(command, args, flags, asJSON) },
		),
	}
	flags.add(command)
	command.Flags().BoolVar(&asJSON, "json", false, "Print the result as JSON.")
	config.AddFlags(command.Flags(), "data_dir", "sandbox.")
	return command
}

func runVerify(command *cobra.Command, args []string, flags targetFlags, asJSON bool) error {
	ctx := command.Context()
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	tester, err := w.newTester()
	if err != nil {
		return err
	}
	target, err := w.openTarget(ctx, args, flags)
	if err != nil {
		return err
	}
	progress := terminal.NewProgress(os.Stderr)
	verdict := tester.run(ctx, target, progress)
	progress.Close()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if asJSON {
		err = terminal.VerdictJSON(os.Stdout, verdict)
	} else {
		err = newPrinter().Verdict(verdict)
	}
	if err != nil {
		return err
	}
	return verdictStatus(verdict)
}

// tester runs tests with no queue behind it, so it tries once.
type tester struct {
	backend  sandboxBackend
	verifier *verify.Verifier
}

func (w *wiring) newTester() (*tester, error) {
	// A folder that cannot be written costs only the cache of dependencies.
	if err := w.claimDataDir(); errors.Is(err, records.ErrNewer) {
		return nil, err
	}
	options, err := w.verifyOptions()
	if err != nil {
		return nil, err
	}
	backend, err := w.sandboxBackend()
	if err != nil {
		return nil, err
	}
	return &tester{backend, verify.New(backend, options)}, nil
}

func (t target) tests() verify.Request {
	return verify.Request{Change: t.change, RepositoryKey: t.cacheKey, Settings: t.settings.Tests, Fork: t.fork}
}

func (t *tester) run(ctx context.Context, target target, progress *terminal.Progress) *pb.Verdict {
	request := target.tests()
	request.Progress = func(step string) { progress.Step("sandbox", step) }
	verdict, err := t.verifier.Verify(ctx, request)
	if verdict == nil {
		verdict = &pb.Verdict{Detail: secret.MaskError(err)}
	}
	if verdictStatus(verdict) == nil || verdict.GetOutcome() == pb.Outcome_OUTCOME_NO_TESTS {
		progress.Step("sandbox", "done")
	} else {
		progress.Step("sandbox", "failed")
	}
	// No worker may be running to clear up after a command that was killed.
	reaping, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_ = t.backend.Reap(reaping)
	return verdict
}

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
