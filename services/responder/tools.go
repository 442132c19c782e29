package responder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

// repositoryReader is what an answer needs of GitHub.
type repositoryReader interface {
	Info(ctx context.Context) (github.RepoInfo, error)
	Activity(ctx context.Context) (github.Activity, error)
	Labels(ctx context.Context) ([]github.Label, error)
	PullRequest(ctx context.Context, number int) (github.PullRequest, error)
	Thread(ctx context.Context, target *pb.ReplyTarget) (conversation.Thread, error)
	MarkMaintainers(ctx context.Context, thread *conversation.Thread) error
}

func (r *Responder) reader(repository *pb.Repository) repositoryReader {
	return r.GitHub.Repo(github.RepoOf(repository), github.PriorityPerson)
}

// tools fixes what the model can read before it starts, by what GitHub says now of each repository.
func (q *inquiry) tools(ctx context.Context, rules reader.Rules) (answer.Tools, []*pb.DrawnRepository, error) {
	r, question, chosen, home, target := q.Responder, q.question, q.settings.Answers, q.home, q.target
	own, err := r.readable(ctx, target.GetRepository(), home, rules)
	if err != nil {
		return answer.Tools{}, nil, err
	}
	tools := answer.Tools{Repositories: []answer.Repository{own}, Index: r.Index, Number: int(target.GetNumber())}
	webAllowed := settings.AllowsWeb(chosen.WebSearch, home.Private)
	var drawnOn []*pb.DrawnRepository
	for _, other := range question.GetOthers() {
		info, allowed, err := r.mayDrawOn(ctx, target.GetRepository(), home, other)
		if err != nil {
			return tools, nil, err
		}
		if !allowed {
			continue
		}
		itsRules := reader.ForKnowledge(settings.Privacy{NeverSend: other.GetNeverSend()})
		readable, err := r.readable(ctx, other.GetRepository(), info, itsRules)
		if err != nil {
			return tools, nil, err
		}
		// The model writes the web's queries, and could put in them anything that it has read.
		webAllowed = webAllowed && (!info.Private || settings.AllowsWeb(other.GetWebSearch(), true))
		tools.Repositories = append(tools.Repositories, readable)
		drawnOn = append(drawnOn, &pb.DrawnRepository{Repository: other.GetRepository(), Private: info.Private})
	}
	if webAllowed && r.Web != nil {
		tools.Web = loggedWeb{r.Web, r.Log}
	}
	return tools, drawnOn, nil
}

// mayDrawOn reports whether another repository may be shown to the question's model and to its audience.
func (r *Responder) mayDrawOn(
	ctx context.Context, asked *pb.Repository, home github.RepoInfo, other *pb.NamedRepository,
) (github.RepoInfo, bool, error) {
	info, err := r.reader(other.GetRepository()).Info(ctx)
	if fault.IsPermanent(err) {
		return info, false, nil
	}
	if err != nil {
		return info, false, err
	}
	mode, err := r.Gate.Pass(ctx, other.GetRepository(), info.Topics)
	if err != nil {
		return info, false, err
	}
	// It may be bound to another model than the one that would read it here.
	_, ownModel := r.Models.For(asked, 0)
	_, itsModel := r.Models.For(other.GetRepository(), 0)
	visible := !info.Private || home.Private && other.GetShares()
	return info, mode != pb.Mode_MODE_OFF && itsModel == ownModel && visible &&
		strings.EqualFold(info.Owner, home.Owner), nil
}

// loggedWeb tells the operator of the failures that an answer goes on without.
type loggedWeb struct {
	answer.Web
	log *zap.Logger
}

func (w loggedWeb) Search(ctx context.Context, query string, limit int) ([]answer.Page, error) {
	pages, err := w.Web.Search(ctx, query, limit)
	if err != nil {
		w.log.Warn("cannot search the web", zap.Error(err))
	}
	return pages, err
}

// readable adds the paths that the portal leaves out to the rules.
func (r *Responder) readable(
	ctx context.Context, repository *pb.Repository, info github.RepoInfo, rules reader.Rules,
) (answer.Repository, error) {
	curation, err := r.Assistants.Curation(ctx, repository.GetId())
	if err != nil {
		return answer.Repository{}, fmt.Errorf("read the paths that are left out: %w", err)
	}
	readable := Readable(r.reader(repository), info)
	readable.Rules = rules.Excluding(curation.GetExclude())
	readable.Open = func(ctx context.Context) (source.Repository, string, func(), error) {
		return r.OpenCommit(ctx, repository, info.CloneURL)
	}
	return readable, nil
}

// Readable gives the tools that GitHub's API serves for a repository.
func Readable(client repositoryReader, info github.RepoInfo) answer.Repository {
	return answer.Repository{
		ID: info.ID, Name: info.Owner + "/" + info.Name, URL: info.HTMLURL,
		Issue: func(ctx context.Context, number int) (answer.Issue, error) {
			return readIssue(ctx, client, int32(number))
		},
		Facts: func(ctx context.Context) (string, error) { return facts(ctx, client, info) },
	}
}

// readIssue reads the issue or the discussion with a number.
func readIssue(ctx context.Context, client repositoryReader, number int32) (answer.Issue, error) {
	for _, kind := range []pb.ThreadKind{pb.ThreadKind_THREAD_KIND_ISSUE, pb.ThreadKind_THREAD_KIND_DISCUSSION} {
		thread, err := client.Thread(ctx, &pb.ReplyTarget{Kind: kind, Number: number})
		if errors.Is(err, github.ErrNotFound) {
			continue
		}
		if err != nil {
			return answer.Issue{}, err
		}
		return thread.Citable(), nil
	}
	return answer.Issue{}, fs.ErrNotExist
}

func facts(ctx context.Context, client repositoryReader, info github.RepoInfo) (string, error) {
	activity, err := client.Activity(ctx)
	release := "none"
	if latest := activity.LatestRelease; latest != nil {
		release = fmt.Sprintf("%s, published on %s", latest.TagName, latest.PublishedAt.Format(time.DateOnly))
	}
	return fmt.Sprintf("Description: %s\nStars: %d\nForks: %d\nCommits on %s: %d\nLatest release: %s",
		info.Description, info.Stars, info.Forks, info.DefaultBranch, activity.Commits, release), err
}
