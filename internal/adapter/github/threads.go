package github

import (
	"context"
	"fmt"
	"net/http"

	gh "github.com/google/go-github/v66/github"
)

// ReplyInThread answers the first comment of a thread on the diff.
func (r *RepoClient) ReplyInThread(
	ctx context.Context, number int, firstComment int64, body string,
) (id int64, err error) {
	return create(r, func(api *gh.Client) (*gh.PullRequestComment, *gh.Response, error) {
		// The library has only the older way, which GitHub's description no longer allows.
		path := fmt.Sprintf("repos/%s/%s/pulls/%d/comments/%d/replies", r.repo.Owner, r.repo.Name, number, firstComment)
		request, err := api.NewRequest(http.MethodPost, path, map[string]string{"body": body})
		if err != nil {
			return nil, nil, err
		}
		reply := &gh.PullRequestComment{}
		response, err := api.Do(ctx, request, reply)
		return reply, response, err
	})
}

// React adds a reaction, such as "+1", to a comment in the conversation or on the diff. Repeating it adds nothing.
func (r *RepoClient) React(ctx context.Context, commentID int64, onDiff bool, reaction string) error {
	_, err := call(r, edit, func(api *gh.Client) (*gh.Reaction, *gh.Response, error) {
		if onDiff {
			return api.Reactions.CreatePullRequestCommentReaction(ctx, r.repo.Owner, r.repo.Name, commentID, reaction)
		}
		return api.Reactions.CreateIssueCommentReaction(ctx, r.repo.Owner, r.repo.Name, commentID, reaction)
	})
	return err
}
