package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/editor"
	"github.com/assaybot/assay/internal/config"
)

func newMCP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer search, ask and review to an editor, over the Model Context Protocol",
		Long: "Serve the Model Context Protocol on standard input and output, for the checkout that this runs in.\n" +
			"Nothing is posted, and the checkout is not changed. The tools search and ask are marked read-only.\n" +
			"The tool review is not: it sends the change to the model, " +
			"and can install and run its tests in the sandbox.",
		Args: cobra.NoArgs,
		RunE: action(runMCP),
	}
	config.AddFlags(cmd.Flags(), slices.Concat([]string{"llm."}, knowledgeFlags)...)
	return cmd
}

func runMCP(cmd *cobra.Command, _ []string) error {
	// A wrong setting shows now, and not at the editor's first call.
	a, err := loadApp(cmd)
	if err != nil {
		return err
	}
	a.Close()
	return editor.Serve(cmd.Context(), version(), func() (*app.Command, error) { return loadCommand(cmd) })
}
