package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/git"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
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
		RunE:    action(func(command *cobra.Command, args []string) error { return runAsk(command, args, repo, asJSON) }),
	}
	command.Flags().StringVar(&repo, "repo", "", "The repository to ask about, as `OWNER/REPO`.")
	command.Flags().BoolVar(&asJSON, "json", false, "Print the result as JSON.")
	config.AddFlags(command.Flags(), append([]string{"llm.", "web_search.", "answer.max_", "answer.context_", "answer.timeout"}, knowledgeFlags...)...)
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

// assistant gives an agent and a request that lacks only its thread, for the index's owner, who may see all of it.
func (w *wiring) assistant(ctx context.Context, name string) (agent answer.Agent, request answer.Request, err error) {
	models, err := w.models(ctx)
	if err != nil {
		return agent, request, err
	}
	web, err := w.webSearch()
	if err != nil {
		return agent, request, err
	}
	k, err := w.knowledge()
	if err != nil {
		return agent, request, err
	}
	indexed, err := w.lookupServed(ctx, k, name)
	if errors.Is(err, corpus.ErrNotIndexed) {
		return agent, request, usagef("%s is %w; run: assay index [DIR] --repo %[1]s", name, err)
	} else if err != nil {
		return agent, request, err
	}
	home, private := w.askedRepository(ctx, indexed)
	chosen := w.askSettings(ctx, home)
	request = answer.Request{
		Instructions: chosen.Instructions, Language: chosen.Language,
		Tools: answer.Tools{Repositories: []answer.Repository{home}, Index: k.retriever},
	}
	if err := w.bindByName(ctx, named(indexed)); err != nil {
		return agent, request, err
	}
	m, modelName := models.For(named(indexed), 0)
	owner := named(indexed).GetOwner()
	for _, entry := range chosen.DrawOn {
		sibling, ok := settings.Sibling(owner, entry)
		other, err := w.lookupServed(ctx, k, owner+"/"+sibling)
		if _, itsModel := models.For(named(other), 0); ok && err == nil && other.ID != home.ID && itsModel == modelName {
			// Nothing here says that the other may reach the web.
			request.Tools.Repositories, web = append(request.Tools.Repositories, answer.Repository{ID: other.ID, Name: other.Name}), nil
		}
	}
	if settings.AllowsWeb(chosen.WebSearch, private) {
		request.Tools.Web = web
	}
	return answer.Agent{Model: m, Limits: w.answerLimits()}, request, nil
}

// lookupServed also gives ErrNotIndexed for what another embedder indexed, which would read as having no answer.
func (w *wiring) lookupServed(ctx context.Context, k *knowledge, name string) (corpus.Repository, error) {
	indexed, err := w.lookupIndexed(ctx, k, name)
	if err == nil {
		_, err = k.retriever.Search(ctx, retrieve.Query{Repositories: []int64{indexed.ID}})
	}
	return indexed, err
}

func named(indexed corpus.Repository) *pb.Repository {
	owner, name, _ := strings.Cut(indexed.Name, "/")
	return &pb.Repository{Id: max(indexed.ID, 0), Owner: owner, Name: name}
}

// askedRepository reads files from the checkout that the command runs in if that is the repository, and else from
// GitHub if there are credentials. With neither there is only the index, and the repository counts as private.
func (w *wiring) askedRepository(ctx context.Context, indexed corpus.Repository) (_ answer.Repository, private bool) {
	repository, private := answer.Repository{Name: indexed.Name}, true
	if c := w.config.GitHub; c.Token != "" || c.AppID != 0 {
		if hosted, info, err := w.hostedRepository(ctx, indexed); err == nil {
			repository, private = hosted, info.Private
		} else if !errors.Is(err, github.ErrNotFound) {
			fmt.Fprintln(os.Stderr, "assay: answering without GitHub:", err)
		}
	}
	repository.ID = indexed.ID
	local, err := git.OpenLocal(ctx, ".")
	if err != nil {
		return repository, private
	}
	w.onClose(func() { _ = local.Close() })
	files, commit, err := local.Resolve(ctx, indexed.Revision)
	if err != nil {
		// It may have been indexed from the working tree.
		if files, commit, err = local.Resolve(ctx, ""); commit != indexed.Revision && !strings.EqualFold(checkoutName(ctx, local), indexed.Name) {
			return repository, private
		}
	}
	if err == nil && indexed.Revision != "" {
		repository.Open = func(context.Context) (source.Repository, string, func(), error) { return files, commit, func() {}, nil }
	}
	return repository, private
}

func (w *wiring) hostedRepository(ctx context.Context, indexed corpus.Repository) (answer.Repository, github.RepoInfo, error) {
	remote, err := w.remoteSource()
	if err != nil {
		return answer.Repository{}, github.RepoInfo{}, err
	}
	hosted, info, err := remote.readable(ctx, named(indexed))
	if indexed.ID < 0 {
		hosted.URL = "" // What a command indexed need not be on GitHub.
	}
	return hosted, info, err
}

// askSettings goes on with the defaults when the repository's own cannot be read.
func (w *wiring) askSettings(ctx context.Context, repository answer.Repository) settings.Answers {
	resolved := w.defaults()
	if repository.Open == nil {
		return resolved.Answers
	}
	files, commit, release, err := repository.Open(ctx)
	if err == nil {
		defer release()
		resolved, err = w.repositorySettings(ctx, source.Change{Repository: files, Target: commit}, settings.Layer{})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "assay: using the default settings:", err)
	}
	return resolved.Answers
}
