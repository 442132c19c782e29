package cli

import (
	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/admin"
)

func newPurge() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge OWNER/REPO|ID --yes",
		Short: "Delete all that is held on a repository, and switch it off",
		Long: "Delete a repository's records, runs, rules, assistant, index and cached source, " +
			"and switch it off so that none comes back.\n" +
			"An embedded queue stops for a moment while its files are rewritten. What was posted on GitHub stays.",
		Args: cobra.ExactArgs(1),
	}
	confirmed := cmd.Flags().Bool("yes", false, "Confirm that it cannot be undone.")
	addOperatorFlags(cmd, knowledgeFlags...)
	cmd.RunE = operate(admin.OpenForPurge, func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		return runPurge(cmd, a, args[0], *confirmed)
	})
	return cmd
}

func runPurge(cmd *cobra.Command, a *admin.Admin, name string, confirmed bool) error {
	repository, err := a.FindToPurge(cmd.Context(), name)
	if err != nil {
		return err
	}
	if !confirmed {
		return app.Usagef("this cannot be undone; add --yes to purge %s (id %d)", name, repository.GetId())
	}
	done, err := a.Purge(cmd.Context(), repository)
	if err != nil {
		return err
	}
	if done.OnlyIndexed {
		return printf(cmd, "%s is purged from the index.\n", done.Name)
	}
	const summary = "%s is purged and off. Running processes that emptied their caches: %d.\n"
	return printf(cmd, summary, done.Name, done.Processes)
}
