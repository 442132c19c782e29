package github

import (
	"context"
	"time"
)

// Activity holds the facts about a repository that RepoInfo lacks.
type Activity struct {
	// Commits counts those on the default branch.
	Commits int
	// LatestRelease is nil if there is none.
	LatestRelease *Release
}

// Release is a published release.
type Release struct {
	TagName, Name, URL string
	PublishedAt        time.Time
}

const activityQuery = `query Activity($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) {
    databaseId
    latestRelease { tagName name url publishedAt }
    defaultBranchRef { target { ... on Commit { history { totalCount } } } }
  }
}`

// Activity reads the commit count and the latest release. Like all of GraphQL, it needs credentials.
func (r *RepoClient) Activity(ctx context.Context) (Activity, error) {
	repository, err := queryRepository[struct {
		LatestRelease    *Release
		DefaultBranchRef struct {
			Target struct{ History struct{ TotalCount int } }
		}
	}](ctx, r, activityQuery, nil)
	if err != nil {
		return Activity{}, err
	}
	return Activity{
		Commits: repository.DefaultBranchRef.Target.History.TotalCount, LatestRelease: repository.LatestRelease,
	}, nil
}
