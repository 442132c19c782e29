package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/ingest"
	"github.com/assaybot/assay/internal/core/phrase"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/terminal"
)

// maxIssueLine is far above any real issue, and keeps a file with no line ends from filling memory.
const maxIssueLine = 16 << 20

type indexFlags struct{ repo, ref, issues string }

func newIndex() *cobra.Command {
	var flags indexFlags
	command := &cobra.Command{
		Use:   "index [DIR]",
		Short: "Index a checkout, a repository on GitHub, or a file of issues",
		Long: "Index code and docs from a checkout, or with neither DIR nor --issues from GitHub. Only what has changed is read again.\n" +
			"What is indexed here serves the commands alone, never GitHub's users.",
		Example: "  assay index .\n  assay index --repo pallets/flask --ref 3.0.0\n  assay index --repo acme/shop --issues issues.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE:    action(func(command *cobra.Command, args []string) error { return runIndex(command, args, flags) }),
	}
	command.Flags().StringVar(
		&flags.repo, "repo", "", "The name to index under, as `OWNER/REPO`. Unset means that of the checkout's origin.",
	)
	command.Flags().StringVar(
		&flags.ref, "ref", "", "The `ref` to index. Unset means the working tree, or on GitHub the default branch.",
	)
	command.Flags().StringVar(
		&flags.issues, "issues", "",
		"A `file` of JSON Lines with number, title and body, and perhaps state, url and resolution.",
	)
	config.AddFlags(command.Flags(), append(knowledgeFlags, "index.")...)
	return command
}

// indexJob is what to index. Without files, its request has no Source.
type indexJob struct {
	name    string
	request ingest.Request
	issues  []ingest.Issue
}

func runIndex(command *cobra.Command, args []string, flags indexFlags) error {
	ctx := command.Context()
	switch {
	case flags.repo == "" && len(args) == 0:
		return usagef("name a checkout, as in `assay index .`, or a repository with --repo OWNER/REPO")
	case flags.repo != "" && !repositoryName.MatchString(flags.repo):
		return usagef("--repo: want OWNER/REPO, not %q", flags.repo)
	case flags.ref != "" && flags.issues != "" && len(args) == 0:
		return usagef("--ref is for files; with --issues, name a checkout too")
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	job := &indexJob{name: flags.repo}
	if flags.issues != "" {
		if job.issues, err = readIssues(flags.issues); err != nil {
			return usagef("--issues: %w", err)
		}
	}
	k, err := w.knowledge()
	if err != nil {
		return err
	}
	if len(args) > 0 {
		err = w.openIndexedCheckout(ctx, job, args[0], flags.ref)
	} else if flags.issues == "" {
		err = w.fetchIndexed(ctx, job, flags.ref)
	}
	if err != nil {
		return err
	}
	if err := w.admit(ctx, named(corpus.Repository{Name: job.name})); err != nil {
		return err
	}
	job.request.ID = corpus.LocalID(job.name)
	if err := w.lockIndexed(ctx, job); err != nil {
		return err
	}
	summary, err := job.run(ctx, k.ingester)
	if err == nil {
		_, err = fmt.Printf("%s: %s\n", job.name, summary)
	}
	return err
}

func (w *wiring) openIndexedCheckout(ctx context.Context, job *indexJob, dir, ref string) error {
	local, err := git.OpenLocal(ctx, dir)
	if err != nil {
		return err
	}
	w.onClose(func() { _ = local.Close() })
	job.name = cmp.Or(job.name, checkoutName(ctx, local))
	if err := w.checkIndexedName(ctx, local, job.name); err != nil {
		return err
	}
	if job.request.Source, job.request.Revision, err = local.Resolve(ctx, ref); err != nil {
		return err
	}
	// The organisation is the origin's, whatever name the checkout is indexed under.
	repository := named(corpus.Repository{Name: job.name})
	if owner, name, ok := local.Origin(ctx); ok {
		repository = &pb.Repository{Owner: owner, Name: name}
	}
	resolved, err := w.commandSettings(
		ctx,
		settings.Request{Repository: repository, Read: job.request.Source.ReadFile, Revision: job.request.Revision},
	)
	if err != nil {
		return err
	}
	if resolved, err = withCheckoutPrivacy(ctx, resolved, local, ""); err != nil {
		return err
	}
	return job.obey(resolved, local.Withheld(job.request.Revision))
}

// obey gives the job the rules that follow from the settings.
func (job *indexJob) obey(resolved settings.Resolved, untracked []string) error {
	if resolved.HeldBecause != "" {
		return usagef("%s", resolved.HeldBecause)
	}
	job.request.Rules = reader.ForKnowledge(resolved.Privacy).WithUntracked(untracked)
	if len(untracked) > 0 {
		fmt.Fprintf(
			os.Stderr, "assay: left out %s, such as %q: %s\n", phrase.Count(len(untracked), "file"), untracked[0],
			reader.Untracked,
		)
	}
	return nil
}

func (w *wiring) fetchIndexed(ctx context.Context, job *indexJob, ref string) error {
	remote, err := w.remoteSource()
	if err != nil {
		return err
	}
	owner, name, _ := strings.Cut(job.name, "/")
	info, err := remote.github.Repo(github.Repo{Owner: owner, Name: name}, github.PriorityPerson).Info(ctx)
	switch {
	case errors.Is(err, github.ErrNotFound):
		return usagef("GitHub shows no repository %s; a private one needs GITHUB_TOKEN", job.name)
	case errors.Is(err, github.ErrCredentials):
		return usage(err)
	case err != nil:
		return err
	}
	fmt.Fprintln(os.Stderr, "Fetching", job.name)
	repository := &pb.Repository{Id: info.ID, Owner: info.Owner, Name: info.Name}
	source, revision, release, err := remote.OpenCommit(ctx, repository, info.CloneURL, ref)
	if errors.Is(err, git.ErrCommitGone) {
		return usagef("%s has no %s", job.name, cmp.Or(ref, "commits"))
	} else if err != nil {
		return err
	}
	w.onClose(release)
	job.request.Source, job.request.Revision = source, revision
	// With a Branch, the resolver adds what the default branch withholds.
	resolved, err := w.commandSettings(ctx, settings.Request{
		Repository:    repository,
		Branch:        ref,
		DefaultBranch: info.DefaultBranch,
		Read:          source.ReadFile,
		Revision:      revision,
	})
	if err != nil {
		return err
	}
	return job.obey(resolved, nil)
}

// lockIndexed makes two commands on one repository take turns, or the index could end up as neither asked.
func (w *wiring) lockIndexed(ctx context.Context, job *indexJob) error {
	if err := os.MkdirAll(w.indexDir(), 0o700); err != nil {
		return usagef("ASSAY_DATA_DIR: %w", err)
	}
	lock := flock.New(filepath.Join(w.indexDir(), fmt.Sprintf("writer%d.lock", job.request.ID)))
	w.onClose(func() { _ = lock.Close() })
	if locked, err := lock.TryLock(); locked || err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Waiting for another `assay index` of", job.name)
	_, err := lock.TryLockContext(ctx, 200*time.Millisecond)
	return err
}

func (job *indexJob) run(ctx context.Context, ingester *ingest.Ingester) (summary string, err error) {
	_, rebuilt, err := ingester.Register(ctx, job.request.ID, job.name)
	if err != nil {
		return "", err
	}
	if rebuilt {
		fmt.Fprintf(
			os.Stderr,
			"assay: %s was indexed with another embedder or version, so its files and issues must all be indexed again\n",
			job.name,
		)
	}
	progress := terminal.NewProgress(os.Stderr)
	defer progress.Close()
	embedded := 0
	if job.request.Source != nil {
		job.request.OnProgress = func(p ingest.Progress) {
			progress.Step("files", fmt.Sprintf("%d of %d", p.Current, p.Files))
		}
		done, err := ingester.Sync(ctx, job.request)
		if err != nil {
			return "", err
		}
		summary, embedded = fmt.Sprintf(
			"files %d at %.12s, removed %d, ", done.Files, job.request.Revision, done.Deleted,
		), done.Embedded
	}
	const issuesPerStep = 256
	imported := 0
	for issues := range slices.Chunk(job.issues, issuesPerStep) {
		progress.Step("issues", fmt.Sprintf("%d of %d", imported, len(job.issues)))
		count, err := ingester.PutIssues(ctx, job.request.ID, issues...)
		if err != nil {
			return "", err
		}
		imported, embedded = imported+len(issues), embedded+count
	}
	if imported > 0 || job.request.Source == nil {
		summary += fmt.Sprintf("issues %d, ", imported)
	}
	return summary + fmt.Sprintf("new passages %d", embedded), nil
}

// readIssues checks the whole file before anything is imported.
func readIssues(name string) ([]ingest.Issue, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var issues []ingest.Issue
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxIssueLine)
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		var row struct {
			ingest.Issue
			// In GitHub's own JSON this is the page, and url is the API's.
			Page string `json:"html_url"`
		}
		var wrongType *json.UnmarshalTypeError
		switch err := json.Unmarshal(line, &row); {
		case errors.As(err, &wrongType) && wrongType.Field != "":
			return nil, fmt.Errorf(
				"line %d: %s has the wrong type (%s)", number,
				strings.ToLower(strings.TrimPrefix(wrongType.Field, "Issue.")), wrongType.Value,
			)
		case err != nil:
			return nil, fmt.Errorf("line %d: want one JSON object on each line, in UTF-8", number)
		case row.Number <= 0 || row.Number > math.MaxInt32:
			return nil, fmt.Errorf("line %d: want a number from 1 to %d", number, math.MaxInt32)
		}
		row.URL, row.State = cmp.Or(row.Page, row.URL), strings.ToLower(row.State)
		issues = append(issues, row.Issue)
	}
	return issues, lines.Err()
}
