package indexer

import (
	"strings"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/ingest"
)

const (
	// The last comment is often just thanks, with the fix a little before it.
	closingComments = 3
	// The index keeps 4 KB of a resolution, and one pasted log must not take it all.
	maxCommentBytes = 1300
	// Whatever Assay posts starts with this. With a person's token, nothing else tells its comments from theirs.
	markerStart = "<!-- assay:"
)

func fromIssue(issue github.Issue) ingest.Issue {
	return ingest.Issue{
		Number: issue.Number, Title: issue.Title, Body: issue.Body, State: state(issue.Open), URL: issue.URL,
	}
}

func fromDiscussion(discussion github.Discussion) ingest.Issue {
	thread := ingest.Issue{
		Number:     discussion.Number,
		Discussion: true,
		Title:      discussion.Title,
		Body:       discussion.Body,
		State:      state(discussion.Open),
		URL:        discussion.URL,
	}
	if discussion.Answered {
		thread.State = "answered"
	}
	if answer, found := discussion.Answer(); found {
		thread.Resolution = ownWords(answer.Comment)
	}
	return thread
}

func state(open bool) string {
	if open {
		return "open"
	}
	return "closed"
}

func mayHaveResolution(issue github.Issue) bool { return !issue.Open && issue.Comments > 0 }

// issueResolution is empty unless someone besides the author took part, with a comment or a reaction.
func issueResolution(issue github.Issue, comments []github.Comment) string {
	engaged := issue.Reactions > 0
	var said []string
	for _, comment := range comments {
		if words := ownWords(comment); words != "" {
			engaged = engaged || comment.Author != issue.Author
			said = append(said, corpus.Clip(words, maxCommentBytes))
		}
	}
	if !engaged {
		return ""
	}
	return strings.Join(said[max(0, len(said)-closingComments):], "\n\n")
}

// ownWords is what a person wrote. It leaves out quotations, through which Assay would learn from itself.
func ownWords(comment github.Comment) string {
	if comment.AuthorIsBot || strings.HasPrefix(strings.TrimSpace(comment.Body), markerStart) {
		return ""
	}
	var kept strings.Builder
	inCode := false
	for line := range strings.Lines(comment.Body) {
		start := strings.TrimLeft(line, " ")
		if strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			inCode = !inCode
		}
		isIndentedCode := len(line)-len(start) >= 4
		if inCode || isIndentedCode || !strings.HasPrefix(start, ">") {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
