package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/terminal"
)

func newAsk() *cobra.Command {
	var repo string
	var asJSON bool
	command := &cobra.Command{
		Use:     "ask --repo OWNER/REPO QUESTION|-",
		Short:   "Answer a question about a repository, with sources",
		Long:    "Answer from an indexed repository's docs, code and issues; - reads the question from standard input.\nWith no model set, it lists the sources that it found.",
		Example: "  assay ask --repo acme/shop 'How do I change the timeout?'\n  assay ask --repo acme/shop --json - < question.txt",
		Args:    cobra.MinimumNArgs(1),
		RunE: action(
			func(command *cobra.Command, args []string) error { return runAsk(command, args, repo, asJSON) },
		),
	}
	command.Flags().StringVar(&repo, "repo", "", "The repository to ask about, as `OWNER/REPO`.")
	command.Flags().BoolVar(&asJSON, "json", false, "Print the result as JSON.")
	config.AddFlags(
		command.Flags(),
		append(
			[]string{"llm.", "web_search.", "answer.max_", "answer.context_", "answer.timeout"}, knowledgeFlags...,
		)...,
	)
	return command
}

func runAsk(command *cobra.Command, args []string, repo string, asJSON bool) error {
	query, err := searchFlags{repo: repo, limit: 1}.query(command, args)
	if err != nil {
		return usage(err)
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	agent, request, err := w.assistant(command.Context(), repo)
	if err != nil {
		return err
	}
	request.Thread = []answer.Turn{{Text: query.Text}}
	progress := terminal.NewProgress(os.Stderr)
	request.OnStep = func(step answer.Step) { progress.Step("answer", strings.ReplaceAll(step.Tool, "_", " ")) }
	result, err := agent.Answer(command.Context(), request)
	progress.Close()
	if err != nil {
		return err
	}
	if asJSON {
		return terminal.AnswerJSON(os.Stdout, result)
	}
	return newPrinter().Answer(result)
}
