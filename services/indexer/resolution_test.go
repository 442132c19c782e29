package indexer

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/markdown"
)

func TestIssueResolution(t *testing.T) {
	type said = []github.Comment
	by := func(author, body string) github.Comment {
		return github.Comment{Author: author, AuthorIsBot: strings.HasSuffix(author, "[bot]"), Body: body}
	}
	code := "```\n> npm start\n```\n    >>> total([])"
	for name, c := range map[string]struct {
		comments  said
		reactions int
		want      string
	}{
		"the author alone":         {said{by("author", "Never mind")}, 0, ""},
		"the author, with readers": {said{by("author", "Clear the cache")}, 2, "Clear the cache"},
		"a bot is no engagement":   {said{by("author", "Anyone?"), by("stale[bot]", "Closing")}, 0, ""},
		"nor is Assay under a name": {
			said{by("author", "Anyone?"), by("owner", markdown.Marker("reply", "1")+"\nTry this")}, 0, "",
		},
		"the closing comments": {
			said{by("owner", "a"), by("author", "b"), by("author", "c"), by("author", "d")}, 0, "b\n\nc\n\nd",
		},
		"a quotation":     {said{by("owner", "> Try this\r\n>\r\n> now\r\n\r\nNo")}, 0, "No"},
		"prompts in code": {said{by("owner", code)}, 0, code},
		"a long log": {
			said{by("author", strings.Repeat("x", 9000)), by("owner", "Fixed")}, 0,
			strings.Repeat("x", maxCommentBytes) + "\n\nFixed",
		},
	} {
		assert.Equal(
			t, c.want, issueResolution(github.Issue{Author: "author", Reactions: c.reactions}, c.comments), name,
		)
	}
}
