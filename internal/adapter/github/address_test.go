package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestARepositoryIsItsID(t *testing.T) {
	t.Parallel()
	server := githubtest.Start(t)
	client, err := github.New(github.Config{APIURL: server.URL, Token: server.Token})
	require.NoError(t, err)
	fill := func(text string) (*githubtest.Repo, *githubtest.Issue, *githubtest.Discussion) {
		repo := server.CreateRepo("acme/shop", githubtest.Files{"a b/c#d.txt": text})
		return repo, repo.OpenIssue(githubtest.NewIssue{Title: text}), repo.StartDiscussion(
			githubtest.NewDiscussion{Title: text},
		)
	}
	repo, issue, discussion := fill("the first")
	repo.Rename("acme/store")
	namesake, otherIssue, _ := fill("the namesake")
	first := client.Repo(github.Repo{ID: repo.ID, Owner: "acme", Name: "shop"}, github.PriorityPerson)

	content, err := first.File(t.Context(), "", "a b/c#d.txt", 100)
	require.NoError(t, err)
	assert.Equal(t, "the first", string(content))
	read, err := first.Discussion(t.Context(), discussion.Number)
	require.NoError(t, err)
	assert.Equal(t, "the first", read.Title)
	_, err = first.CreateComment(t.Context(), issue.Number, "Private.")
	require.NoError(t, err)
	assert.Len(t, issue.Comments(), 1)
	assert.Empty(t, otherIssue.Comments())

	moved := issue.Transfer(namesake)
	_, err = first.CreateComment(t.Context(), issue.Number, "Private again.")
	require.ErrorIs(t, err, github.ErrNotFound)
	for _, comment := range moved.Comments() {
		assert.NotEqual(t, "Private again.", comment.Body)
	}

	repo.Delete()
	_, err = first.Discussion(t.Context(), discussion.Number)
	require.ErrorIs(t, err, github.ErrNotFound)
}
