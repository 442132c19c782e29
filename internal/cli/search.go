package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/terminal"
)

// maxQueryInput is more than a search reads, and keeps an endless pipe from filling memory.
const maxQueryInput = 16 << 20

type searchFlags struct {
	repo, kind    string
	before, limit int
	asJSON        bool
}

func newSearch() *cobra.Command {
	var flags searchFlags
	command := &cobra.Command{
		Use:   "search --repo OWNER/REPO QUERY|-",
		Short: "Search a repository's code, docs and issues",
		Long:  "Search by meaning and by keywords. The query may be a name, a question or a whole issue; - reads it from standard input.",
		Example: "  assay search --repo acme/shop 'where are refunds rounded?'\n" +
			"  assay search --repo acme/shop --kind issues --before 120 --json - < report.txt",
		Args: cobra.MinimumNArgs(1),
		RunE: action(func(command *cobra.Command, args []string) error { return runSearch(command, args, flags) }),
	}
	command.Flags().StringVar(&flags.repo, "repo", "", "The repository to search, as `OWNER/REPO`.")
	command.Flags().StringVar(&flags.kind, "kind", "", "Search only code, docs or issues.")
	command.Flags().IntVar(&flags.before, "before", 0, "Leave out the issues with this `number` or a higher one.")
	command.Flags().IntVar(&flags.limit, "limit", 10, "The most hits to print.")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "Print the result as JSON.")
	config.AddFlags(command.Flags(), knowledgeFlags...)
	return command
}

func runSearch(command *cobra.Command, args []string, flags searchFlags) error {
	ctx := command.Context()
	query, err := flags.query(command, args)
	if err != nil {
		return usage(err)
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	hits, _, err := w.search(ctx, flags.repo, query)
	if err != nil {
		return err
	}
	if flags.asJSON {
		return terminal.HitsJSON(os.Stdout, hits)
	}
	return newPrinter().Hits(hits)
}

func (w *wiring) search(
	ctx context.Context, name string, query retrieve.Query,
) ([]retrieve.Hit, corpus.Repository, error) {
	k, err := w.knowledge()
	if err != nil {
		return nil, corpus.Repository{}, err
	}
	var hits []retrieve.Hit
	repository, err := w.lookupIndexed(ctx, k, name)
	if err == nil {
		query.Repositories = []int64{repository.ID}
		hits, err = k.retriever.Search(ctx, query)
	}
	if errors.Is(err, corpus.ErrNotIndexed) {
		return nil, repository, usagef("%s is %w; run: assay index [DIR] --repo %[1]s", name, err)
	} else if err != nil {
		return nil, corpus.Repository{}, err
	}
	if repository.Pending != "" {
		fmt.Fprintf(
			os.Stderr, "assay: the indexing of %s is not finished, so hits may be missing or out of date\n", name,
		)
	}
	return hits, repository, nil
}

// query takes the text from the arguments, or for - from standard input.
func (f searchFlags) query(command *cobra.Command, args []string) (retrieve.Query, error) {
	query, err := f.queryOf(strings.Join(args, " "))
	if f.before < 1 && command.Flags().Changed("before") {
		return query, fmt.Errorf("--before: want an issue's number, not %d", f.before)
	} else if err != nil || query.Text != "-" {
		return query, err
	}
	text, err := io.ReadAll(io.LimitReader(command.InOrStdin(), maxQueryInput))
	if err != nil {
		return query, fmt.Errorf("read the query: %w", err)
	}
	return f.queryOf(string(text))
}

func (f searchFlags) queryOf(text string) (retrieve.Query, error) {
	query := retrieve.Query{Text: text, Before: f.before, Limit: f.limit}
	switch kind := corpus.Kind(f.kind); {
	case !repositoryName.MatchString(f.repo):
		return query, fmt.Errorf("--repo: want OWNER/REPO, not %q", f.repo)
	case f.limit < 1 || f.limit > retrieve.MaxLimit:
		return query, fmt.Errorf("--limit: want 1 to %d, not %d", retrieve.MaxLimit, f.limit)
	case strings.TrimSpace(text) == "":
		return query, errors.New("the query is empty")
	case slices.Contains([]corpus.Kind{corpus.Code, corpus.Docs, corpus.Issues}, kind):
		query.Kinds = []corpus.Kind{kind}
	case kind != "":
		return query, fmt.Errorf("--kind: want code, docs or issues, not %q", f.kind)
	}
	return query, nil
}
