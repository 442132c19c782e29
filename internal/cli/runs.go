package cli

import (
	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/admin"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/terminal"
)

type runsFlags struct {
	repository string
	limit      int
}

func newRuns() *cobra.Command {
	f := &runsFlags{}
	cmd := &cobra.Command{
		Use:     "runs [OWNER/REPO[#N]]",
		Short:   "List and show runs, and retry dead letters",
		Example: "  assay runs acme/shop\n  assay runs show acme/shop#12\n  assay runs dead\n  assay runs retry --all",
		Args:    cobra.MaximumNArgs(1),
		RunE:    operate(admin.Open, f.list),
	}
	cmd.AddCommand(
		&cobra.Command{
			Use:   "list [OWNER/REPO[#N]]",
			Short: "List the latest runs",
			Args:  cobra.MaximumNArgs(1),
			RunE:  operate(admin.Open, f.list),
		},
		&cobra.Command{
			Use:   "show RUN | OWNER/REPO#N",
			Short: "Show one run, or a thread's latest, with its dropped findings",
			Args:  cobra.ExactArgs(1),
			RunE:  operate(admin.Open, showRun),
		},
		&cobra.Command{
			Use:   "dead",
			Short: "List the messages that workers gave up on",
			Args:  cobra.NoArgs,
			RunE:  operate(admin.Open, listDeadLetters),
		},
		newLetterCommand("retry", "Try dead letters again", (*admin.Admin).Retry),
		newLetterCommand("discard", "Delete dead letters", (*admin.Admin).Discard),
	)
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.repository, "repo", "", "List only the runs of `OWNER/REPO`.")
	flags.IntVar(&f.limit, "limit", 20, "The most runs to list.")
	addJSONFlag(flags)
	addOperatorFlags(cmd)
	return cmd
}

func (f *runsFlags) list(cmd *cobra.Command, a *admin.Admin, args []string) error {
	if f.limit < 1 || f.limit > 10000 {
		return app.Usagef("--limit: want 1 to 10000, not %d", f.limit)
	}
	runs, err := a.Runs(cmd.Context(), firstOr(args, f.repository), f.limit)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return terminal.WriteJSON(cmd.OutOrStdout(), map[string]any{"runs": runs})
	}
	return newPrinter(cmd).Runs(runs)
}

func showRun(cmd *cobra.Command, a *admin.Admin, args []string) error {
	results, err := a.Run(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return terminal.WriteJSON(cmd.OutOrStdout(), view.OfRunDetail(results))
	}
	return newPrinter(cmd).Run(results)
}
