package responder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
)

func (r *Responder) client(repository *pb.Repository) *github.RepoClient {
	return r.GitHub.Repo(github.RepoOf(repository), github.PriorityPerson)
}

// tools fixes what the model can read before it starts, by what GitHub says now of each repository.
func (r *Responder) tools(ctx context.Context, question *pb.Question, chosen settings.Answers, home github.RepoInfo) (answer.Tools, []*pb.DrawnRepository, error) {
	target := question.GetTarget()
	tools := answer.Tools{Repositories: []answer.Repository{r.readable(target.GetRepository(), home)}, Index: r.Index, Number: int(target.GetNumber())}
	webAllowed := settings.AllowsWeb(chosen.WebSearch, home.Private)
	_, ownModel := r.Models.For(target.GetRepository(), 0)
	var drawnOn []*pb.DrawnRepository
	for _, other := range question.GetOthers() {
		info, err := r.client(other.GetRepository()).Current(ctx)
		if fault.IsPermanent(err) {
			continue
		} else if err != nil {
			return tools, nil, err
		}
		// It may be bound to another model than the one that would read it here.
		_, itsModel := r.Models.For(other.GetRepository(), 0)
		if !strings.EqualFold(info.Owner, home.Owner) || itsModel != ownModel || info.Private && (!home.Private || !other.GetShares()) {
			continue
		}
		// The model writes the web's queries, and could put in them anything that it has read.
		webAllowed = webAllowed && (!info.Private || settings.AllowsWeb(other.GetWebSearch(), true))
		tools.Repositories = append(tools.Repositories, r.readable(other.GetRepository(), info))
		drawnOn = append(drawnOn, &pb.DrawnRepository{Repository: other.GetRepository(), Private: info.Private})
	}
	if webAllowed && r.Web != nil {
		tools.Web = loggedWeb{r.Web, r.Log}
	}
	return tools, drawnOn, nil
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

func (r *Responder) readable(repository *pb.Repository, info github.RepoInfo) answer.Repository {
	readable := Readable(r.client(repository), info)
	readable.Open = func(ctx context.Context) (source.Repository, string, func(), error) {
		return r.OpenCommit(ctx, repository, info.CloneURL)
	}
	return readable
}

// Readable gives the tools that GitHub's API serves for a repository.
func Readable(client *github.RepoClient, info github.RepoInfo) answer.Repository {
	return answer.Repository{
		ID: info.ID, Name: info.Owner + "/" + info.Name, URL: info.HTMLURL,
		Issue: func(ctx context.Context, number int) (answer.Issue, error) {
			return readIssue(ctx, client, int32(number))
		},
		Facts: func(ctx context.Context) (string, error) { return facts(ctx, client, info) },
	}
}

// readIssue leaves out what bots wrote, so that Assay never cites itself.
func readIssue(ctx context.Context, client *github.RepoClient, number int32) (answer.Issue, error) {
	c, err := client.Conversation(ctx, pb.ThreadKind_THREAD_KIND_ISSUE, number)
	if errors.Is(err, github.ErrNotFound) {
		c, err = client.Conversation(ctx, pb.ThreadKind_THREAD_KIND_DISCUSSION, number)
	}
	if errors.Is(err, github.ErrNotFound) {
		return answer.Issue{}, fs.ErrNotExist
	}
	issue := answer.Issue{Title: c.Title, State: "closed", Discussion: c.NodeID != ""}
	if c.Open {
		issue.State = "open"
	}
	for _, post := range c.Posts {
		if post.ID == 0 || !post.AuthorIsBot && !strings.HasPrefix(post.Body, "<!-- assay:") {
			issue.Thread = append(issue.Thread, answer.Turn{Author: post.Author, Text: post.Body})
		}
	}
	return issue, err
}

func facts(ctx context.Context, client *github.RepoClient, info github.RepoInfo) (string, error) {
	activity, err := client.Activity(ctx)
	release := "none"
	if latest := activity.LatestRelease; latest != nil {
		release = fmt.Sprintf("%s, published on %s", latest.TagName, latest.PublishedAt.Format(time.DateOnly))
	}
	return fmt.Sprintf("Description: %s\nStars: %d\nForks: %d\nCommits on %s: %d\nLatest release: %s",
		info.Description, info.Stars, info.Forks, info.DefaultBranch, activity.Commits, release), err
}
