package conversation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/markdown"
)

// What Assay says in place of an answer.
const (
	PersonCapText = "I have reached my limit of replies to one person for today. A maintainer can still ask me."
	ThreadCapText = "I have reached my limit of replies in this thread. A maintainer can still ask me."
	NoModelText   = "No model is set for this repository, so I cannot answer. `/assay help` lists what I can do."
)

// FailureText says why a question has no answer. The reason must be fit for anyone to read.
func FailureText(reason, runID string) string {
	return fmt.Sprintf("I could not answer: %s. This is run %s.", markdown.Line(reason), markdown.Code(runID))
}

// BudgetText says that a budget of tokens keeps a question from being answered.
func BudgetText(reached error) string { return "I cannot answer now: " + reached.Error() + "." }

// SearchText lists the best of what a search found, for someone who asks where no model is set.
func SearchText(found []answer.Source) string {
	const maxSources = 3
	const heading = "No model is set, so I cannot write an answer. A search found these:"
	return cmp.Or(sourceList(heading, found[:min(len(found), maxSources)]), NoModelText)
}

// TriageText is what can be said of a new thread without a model. It is empty if there is nothing.
func TriageText(duplicates []answer.Duplicate, suspects []answer.Source) string {
	var items []string
	for _, duplicate := range duplicates {
		reason := "it reads much the same"
		if len(duplicate.Shared) > 0 {
			reason = "both mention " + codeSpans(duplicate.Shared)
		}
		items = append(items, duplicate.Listed()+": "+reason)
	}
	return markdown.Blocks(
		list("**Possible duplicates**", items),
		sourceList("**Files that may be involved**", suspects),
	)
}

// LabelsText suggests labels. It is empty if there are none.
func LabelsText(labels []string) string {
	if len(labels) == 0 {
		return ""
	}
	return "**Suggested labels:** " + codeSpans(labels)
}

func sourceList(heading string, sources []answer.Source) string {
	var items []string
	for _, source := range sources {
		items = append(items, source.Listed())
	}
	return list(heading, items)
}

func list(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n\n- " + strings.Join(items, "\n- ")
}

func codeSpans(words []string) string {
	spans := make([]string, len(words))
	for i, word := range words {
		spans[i] = markdown.Code(word)
	}
	return strings.Join(spans, ", ")
}
