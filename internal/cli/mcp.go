package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/terminal"
)

type (
	mcpSearch struct {
		Query string `json:"query" jsonschema:"A name, a question or a whole issue"`
		Repo  string `json:"repo,omitempty" jsonschema:"OWNER/REPO; the current checkout if left out"`
		Kind  string `json:"kind,omitempty" jsonschema:"code, docs or issues; all if left out"`
		Limit int    `json:"limit,omitempty" jsonschema:"The most hits; 10 if left out"`
	}
	mcpAsk struct {
		Question string `json:"question"`
		Repo     string `json:"repo,omitempty" jsonschema:"OWNER/REPO; the current checkout if left out"`
	}
	mcpReview struct {
		Base     string `json:"base,omitempty" jsonschema:"The ref to compare with; the default branch if left out"`
		RunTests bool   `json:"run_tests,omitempty" jsonschema:"Also run the tests and the proofs in the sandbox, which can take minutes"`
	}
)

var (
	searchTool = &mcp.Tool{
		Name:        "search",
		Description: "Search an indexed repository's code, docs and issues, by meaning and by keywords.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	askTool = &mcp.Tool{
		Name:        "ask",
		Description: "Answer a question about an indexed repository, with checked sources. It asks the model.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}
	// An editor may run a read-only tool without asking, and this one can run the checkout's code.
	reviewTool = &mcp.Tool{
		Name: "review",
		Description: "Review the working tree's changes with four specialists. It sends them to the model. " +
			"With run_tests, it also installs the dependencies and runs the tests in the sandbox.",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: false},
	}
)

func newMCP() *cobra.Command {
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Offer search, ask and review to an editor, over the Model Context Protocol",
		Long: "Serve the Model Context Protocol on standard input and output, for the checkout that this runs in.\n" +
			"Nothing is posted, and the checkout is not changed. The tools search and ask are marked read-only.\n" +
			"The tool review is not: it sends the change to the model, and can install and run its tests in the sandbox.",
		Args: cobra.NoArgs,
		RunE: action(func(command *cobra.Command, _ []string) error {
			if _, err := wire(command); err != nil {
				return err
			}
			server := mcp.NewServer(&mcp.Implementation{Name: "assay", Version: version()}, nil)
			addTool(server, command, searchTool, (*wiring).mcpSearch)
			addTool(server, command, askTool, (*wiring).mcpAsk)
			addTool(server, command, reviewTool, (*wiring).mcpReview)
			if err := server.Run(command.Context(), &mcp.StdioTransport{}); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		}),
	}
	config.AddFlags(command.Flags(), append([]string{"llm."}, knowledgeFlags...)...)
	return command
}

// addTool wires each call afresh, as a command would be, so that budgets and open files end with it.
func addTool[In, Out any](
	server *mcp.Server, command *cobra.Command, tool *mcp.Tool,
	run func(*wiring, context.Context, In) (Out, error),
) {
	mcp.AddTool(
		server,
		tool,
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, _ error) {
			w, err := wire(command)
			if err != nil {
				return nil, out, err
			}
			defer w.close()
			out, err = run(w, ctx, in)
			return nil, out, err
		},
	)
}

func nameOrCheckout(ctx context.Context, name string) (string, error) {
	if name != "" {
		return name, nil
	}
	local, err := git.OpenLocal(ctx, ".")
	if err != nil {
		return "", err
	}
	defer local.Close()
	return checkoutName(ctx, local), nil
}

func (w *wiring) mcpSearch(ctx context.Context, in mcpSearch) (out view.Hits, err error) {
	if in.Repo, err = nameOrCheckout(ctx, in.Repo); err != nil {
		return out, err
	}
	query, err := searchFlags{repo: in.Repo, kind: in.Kind, limit: cmp.Or(in.Limit, 10)}.queryOf(in.Query)
	if err != nil {
		return out, err
	}
	hits, indexed, err := w.search(ctx, in.Repo, query)
	if len(hits) == 0 {
		return view.OfHits(nil), err
	}
	// The hits go to the editor's model, and the index may be older than the rules.
	repository, err := w.openAsked(ctx, indexed)
	if err != nil {
		return out, err
	}
	withheld := func(hit retrieve.Hit) bool { return hit.Path != "" && repository.Rules.Withholds(hit.Path) != "" }
	return view.OfHits(slices.DeleteFunc(hits, withheld)), nil
}

func (w *wiring) mcpAsk(ctx context.Context, in mcpAsk) (out view.Answer, err error) {
	if in.Repo, err = nameOrCheckout(ctx, in.Repo); err != nil {
		return out, err
	}
	agent, request, err := w.assistant(ctx, in.Repo)
	if err != nil {
		return out, err
	}
	request.Thread = []answer.Turn{{Text: in.Question}}
	result, err := agent.Answer(ctx, request)
	return view.OfAnswer(result), err
}

func (w *wiring) mcpReview(ctx context.Context, in mcpReview) (view.Review, error) {
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Close()
	result, err := w.review(
		ctx, nil, reviewFlags{targetFlags: targetFlags{base: in.Base}, noVerify: !in.RunTests}, progress,
	)
	return *view.OfReview(result.review, result.verdict), err
}
