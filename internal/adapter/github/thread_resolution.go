package github

import (
	"context"
	"fmt"
	"strconv"
)

// REST does not say whether a review thread is resolved.
const reviewThreadsQuery = `query ReviewThreads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    databaseId
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { isResolved resolvedBy { __typename login } comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}`

// Resolution is whether a review thread is resolved.
type Resolution struct {
	Resolved bool
	// By is empty where GitHub names nobody, as for a bot or a deleted account.
	By string
}

type reviewThreadNode struct {
	IsResolved bool
	ResolvedBy actor
	// GraphQL gives a 64-bit id as a string.
	Comments connection[struct{ FullDatabaseID string }]
}

// Resolution reads the state of the review thread that starts with a comment. It gives ErrNotFound if there is none.
func (r *RepoClient) Resolution(ctx context.Context, number int32, firstCommentID int64) (Resolution, error) {
	readPage := func(after string) (connection[reviewThreadNode], error) { return r.reviewThreads(ctx, number, after) }
	firstPage, err := readPage("")
	if err != nil {
		return Resolution{}, err
	}
	threads, err := firstPage.all(readPage)
	if err != nil {
		return Resolution{}, err
	}
	for _, thread := range threads {
		comments := thread.Comments.Nodes
		if len(comments) > 0 && comments[0].FullDatabaseID == strconv.FormatInt(firstCommentID, 10) {
			return Resolution{Resolved: thread.IsResolved, By: thread.ResolvedBy.login()}, nil
		}
	}
	return Resolution{}, fmt.Errorf("the review thread of comment %d: %w", firstCommentID, ErrNotFound)
}

func (r *RepoClient) reviewThreads(
	ctx context.Context, number int32, after string,
) (connection[reviewThreadNode], error) {
	type repositoryNode struct {
		PullRequest struct{ ReviewThreads connection[reviewThreadNode] }
	}
	values := variables{"number": number, "after": optional(after)}
	repository, err := queryRepository[repositoryNode](ctx, r, reviewThreadsQuery, values)
	if err != nil {
		return connection[reviewThreadNode]{}, err
	}
	return repository.PullRequest.ReviewThreads, nil
}
