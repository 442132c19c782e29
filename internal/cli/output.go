package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assaybot/assay/internal/terminal"
)

func addJSONFlag(flags *pflag.FlagSet) { flags.Bool("json", false, "Print the result as JSON.") }

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

func newPrinter(cmd *cobra.Command) *terminal.Printer {
	stdout := cmd.OutOrStdout()
	colour := terminal.IsTerminal(stdout) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return terminal.NewPrinter(stdout, colour)
}

// printf writes a command's result.
func printf(cmd *cobra.Command, format string, args ...any) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), format, args...)
	return err
}
