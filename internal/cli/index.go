package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app/oneshot"
	"github.com/assaybot/assay/internal/config"
)

func newIndex() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index [DIR]",
		Short: "Index a checkout, a repository on GitHub, or a file of issues",
		Long: "Index code and docs from a checkout, or with neither DIR nor --issues from GitHub. " +
			"Only what has changed is read again.\n" +
			"What is indexed here serves the commands alone, never GitHub's users.",
		Example: "  assay index .\n" +
			"  assay index --repo pallets/flask --ref 3.0.0\n" +
			"  assay index --repo acme/shop --issues issues.jsonl",
		Args: cobra.MaximumNArgs(1),
	}
	var request oneshot.IndexRequest
	flags := cmd.Flags()
	flags.StringVar(&request.Repository, "repo", "",
		"The name to index under, as `OWNER/REPO`. Unset means that of the checkout's origin.")
	flags.StringVar(&request.Ref, "ref", "",
		"The `ref` to index. Unset means the working tree, or on GitHub the default branch.")
	flags.StringVar(&request.IssuesFile, "issues", "",
		"A `file` of JSON Lines with number, title and body, and perhaps state, url and resolution.")
	config.AddFlags(flags, slices.Concat(knowledgeFlags, []string{"index."})...)
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			request.Dir = cmp.Or(args[0], ".")
		}
		return runIndex(cmd, request)
	})
	return cmd
}

func runIndex(cmd *cobra.Command, request oneshot.IndexRequest) error {
	if err := request.Check(); err != nil {
		return err
	}
	done, err := runJob(cmd, func(r *oneshot.Runner, progress oneshot.Progress) (oneshot.Indexed, error) {
		return r.Index(cmd.Context(), request, progress)
	})
	if err != nil {
		return err
	}
	var summary string
	if done.Revision != "" {
		summary += fmt.Sprintf("files %d at %.12s, removed %d, ", done.Files, done.Revision, done.Removed)
	}
	if done.Issues > 0 || done.Revision == "" {
		summary += fmt.Sprintf("issues %d, ", done.Issues)
	}
	return printf(cmd, "%s: %snew passages %d\n", done.Repository, summary, done.NewPassages)
}
