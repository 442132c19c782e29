package github

import (
	"context"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// BranchTip gives the commit that a branch points at now.
func (r *RepoClient) BranchTip(ctx context.Context, branch string) (string, error) {
	// With the prefix, a tag of the same name cannot match.
	ref := url.PathEscape("heads/" + branch)
	commit, err := call(r, read, func(api *gh.Client) (*gh.RepositoryCommit, *gh.Response, error) {
		return api.Repositories.GetCommit(ctx, r.repo.Owner, r.repo.Name, ref, &gh.ListOptions{PerPage: 1})
	})
	if err != nil {
		return "", err
	}
	if commit.GetSHA() == "" {
		return "", incomplete(read, "the branch")
	}
	return commit.GetSHA(), nil
}
