package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/oneshot"
)

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Work with a repository's settings",
		Args:  cobra.NoArgs,
		RunE:  wantSubcommand("check"),
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Check .github/assay.yml for mistakes",
		Args:  cobra.MaximumNArgs(1),
		RunE:  action(runConfigCheck),
	})
	return cmd
}

func runConfigCheck(cmd *cobra.Command, args []string) error {
	path := firstOr(args, "")
	if len(args) == 0 {
		found, err := oneshot.FindSettingsFile(cmd.Context())
		if err != nil {
			return err
		}
		path = found
	}
	mistakes, err := oneshot.CheckSettingsFile(path)
	if err != nil {
		return err
	}
	if len(mistakes) > 0 {
		fmt.Fprintln(cmd.OutOrStdout(), strings.Join(mistakes, "\n"))
		return app.Usagef("%s has mistakes", path)
	}
	return printf(cmd, "%s is valid.\n", path)
}
