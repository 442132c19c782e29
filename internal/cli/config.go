package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/core/settings"
)

func newConfig() *cobra.Command {
	command := &cobra.Command{
		Use: "config", Short: "Work with a repository's settings", Args: cobra.NoArgs,
		RunE: wantSubcommand("check"),
	}
	command.AddCommand(&cobra.Command{
		Use:   "check [FILE]",
		Short: "Check .github/assay.yml for mistakes",
		Args:  cobra.MaximumNArgs(1),
		RunE:  action(checkSettingsFile),
	})
	return command
}

func checkSettingsFile(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		args = findSettingsFile(command)
	}
	if len(args) == 0 {
		return usagef("there is no %s here; name the file to check", settings.FileNames[0])
	}
	file, err := os.Open(args[0])
	if err != nil {
		return usage(err)
	}
	defer file.Close()
	// One byte more lets the resolver refuse an oversized file in its own words.
	content, err := io.ReadAll(io.LimitReader(file, settings.MaxFileBytes+1))
	if err != nil {
		return usage(err)
	}
	_, problems := settings.Resolve(settings.Defaults(), settings.Layer{Name: args[0], Content: content})
	for _, problem := range problems {
		fmt.Fprintln(command.OutOrStdout(), problem)
	}
	if len(problems) > 0 {
		return usagef("%s has mistakes", args[0])
	}
	fmt.Fprintf(command.OutOrStdout(), "%s is valid.\n", args[0])
	return nil
}

func findSettingsFile(command *cobra.Command) []string {
	roots := []string{"."}
	if local, err := git.OpenLocal(command.Context(), "."); err == nil {
		defer local.Close()
		roots = append(roots, local.Root())
	}
	for _, root := range roots {
		for _, name := range settings.FileNames {
			if _, err := os.Stat(filepath.Join(root, name)); err == nil {
				return []string{filepath.Join(root, name)}
			}
		}
	}
	return nil
}
