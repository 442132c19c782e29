package github

import (
	"context"
	"time"

	gh "github.com/google/go-github/v66/github"
)

// PullRequest is a pull request as it is now.
type PullRequest struct {
	Number                      int
	Open, Merged, Draft, Locked bool
	Title, Body                 string
	Author                      string
	AuthorIsBot                 bool
	Labels                      []string
	HeadSHA, BaseSHA, BaseRef   string
	// Fork is true when the head is in another repository, or in one that was deleted.
	Fork bool
	// HeadOwner owns the head's repository; it is empty if that was deleted.
	HeadOwner string
	UpdatedAt time.Time
	// Repo is the base repository.
	Repo RepoInfo
}

// PullRequest reads a pull request.
func (r *RepoClient) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	pull, err := call(r, read, func(api *gh.Client) (*gh.PullRequest, *gh.Response, error) {
		return api.PullRequests.Get(ctx, r.repo.Owner, r.repo.Name, number)
	})
	if err != nil {
		return PullRequest{}, err
	}
	if pull.GetHead().GetSHA() == "" {
		return PullRequest{}, incomplete(read, "the pull request's head")
	}
	result := PullRequest{
		Number:      number,
		Open:        pull.GetState() != "closed",
		Merged:      pull.GetMerged(),
		Draft:       pull.GetDraft(),
		Locked:      pull.GetLocked(),
		Title:       pull.GetTitle(),
		Body:        pull.GetBody(),
		Author:      pull.GetUser().GetLogin(),
		AuthorIsBot: isBot(pull.GetUser()),
		HeadSHA:     pull.GetHead().GetSHA(),
		BaseSHA:     pull.GetBase().GetSHA(),
		BaseRef:     pull.GetBase().GetRef(),
		HeadOwner:   pull.GetHead().GetRepo().GetOwner().GetLogin(),
		UpdatedAt:   pull.GetUpdatedAt().Time,
		Repo:        r.describe(pull.GetBase().GetRepo()),
	}
	result.Fork = !isSameRepository(pull.GetHead().GetRepo(), result.Repo)
	for _, label := range pull.Labels {
		result.Labels = append(result.Labels, label.GetName())
	}
	return result, nil
}

// isSameRepository is false when in doubt, since a fork is trusted less.
func isSameRepository(head *gh.Repository, base RepoInfo) bool {
	if head.GetID() != 0 && base.ID != 0 {
		return head.GetID() == base.ID
	}
	return head.GetFullName() == base.Owner+"/"+base.Name
}
