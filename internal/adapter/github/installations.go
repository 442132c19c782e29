package github

import (
	"context"
	"fmt"

	gh "github.com/google/go-github/v66/github"
)

// ErrSuspended is the ErrNotFound of a repository whose installation is suspended.
var ErrSuspended = fmt.Errorf("the installation is suspended: %w", ErrNotFound)

// Installations lists the ids of an App's installations that are not suspended.
// A token has none.
func (c *Client) Installations(ctx context.Context) ([]int64, error) {
	if !c.IsApp() {
		return nil, nil
	}
	var ids []int64
	for number := 1; number <= maxPages; number++ {
		page, err := send(c.app.exchange(), func(api *gh.Client) ([]*gh.Installation, *gh.Response, error) {
			return api.Apps.ListInstallations(ctx, &gh.ListOptions{Page: number, PerPage: pageSize})
		})
		if err != nil {
			return nil, err
		}
		for _, installation := range page {
			if installation.GetSuspendedAt().IsZero() {
				ids = append(ids, installation.GetID())
			}
		}
		if len(page) < pageSize {
			return ids, nil
		}
	}
	return nil, errTooManyPages
}

// InstalledRepositories lists what an installation of the App covers. One that was removed gives ErrNotFound.
func (c *Client) InstalledRepositories(ctx context.Context, installation int64, priority Priority) ([]RepoInfo, error) {
	whole := c.Repo(Repo{InstallationID: installation}, priority)
	var repositories []RepoInfo
	for number := 1; number <= maxPages; number++ {
		page, err := send(whole.exchange(read), func(api *gh.Client) (*gh.ListRepositories, *gh.Response, error) {
			return api.Apps.ListRepos(ctx, &gh.ListOptions{Page: number, PerPage: pageSize})
		})
		if err != nil {
			return nil, err
		}
		if page == nil || page.TotalCount == nil {
			return nil, incomplete(read, "the repositories")
		}
		for _, repository := range page.Repositories {
			repositories = append(repositories, whole.describe(repository))
		}
		if len(page.Repositories) < pageSize {
			return repositories, nil
		}
	}
	return nil, errTooManyPages
}

// Installation asks GitHub which installation covers the repository. It returns
// ErrNotFound if none does or it is suspended, and zero with a token. Info
// cannot tell this, because a public repository stays readable after its
// removal.
func (r *RepoClient) Installation(ctx context.Context) (int64, error) {
	if !r.client.IsApp() {
		return 0, nil
	}
	if err := checkSegments(r.repo.Owner, r.repo.Name); err != nil {
		return 0, err
	}
	asApp := r.client.app.exchangeAbout(r.repo)
	found, err := send(asApp, func(api *gh.Client) (*gh.Installation, *gh.Response, error) {
		return api.Apps.FindRepositoryInstallation(ctx, r.repo.Owner, r.repo.Name)
	})
	switch {
	case err != nil:
		return 0, err
	case found.GetID() == 0:
		return 0, incomplete(read, "the installation's id")
	case !found.GetSuspendedAt().IsZero():
		return 0, ErrSuspended
	}
	return found.GetID(), nil
}
