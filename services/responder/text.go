package responder

import (
	"strings"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/markdown"
)

// answerText gives what rests on no source only to someone who is talking to Assay.
func (t *thread) answerText(result answer.Result) string {
	const mostPassages = 3
	switch {
	case result.Outcome == answer.NoModel:
		return sourceList(
			"No model is set, so I cannot write an answer. A search found these:",
			result.Found[:min(len(result.Found), mostPassages)],
		)
	case result.Outcome == answer.Unsupported && t.isOpening() && !t.question.GetMentioned():
		return ""
	}
	return result.Markdown
}

func sourceList(heading string, sources []answer.Source) string {
	var items []string
	for _, source := range sources {
		items = append(items, source.Listed())
	}
	return list(heading, items)
}

func duplicatesText(duplicates []answer.Duplicate) string {
	var items []string
	for _, duplicate := range duplicates {
		reason := "it reads much the same"
		if len(duplicate.Shared) > 0 {
			reason = "both mention " + codes(duplicate.Shared)
		}
		items = append(items, duplicate.Listed()+": "+reason)
	}
	return list("**Possible duplicates**", items)
}

func suggestedLabels(labels []string) string {
	if len(labels) == 0 {
		return ""
	}
	return "**Suggested labels:** " + codes(labels)
}

func list(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return heading + "\n\n- " + strings.Join(items, "\n- ")
}

func codes(words []string) string {
	spans := make([]string, len(words))
	for i, word := range words {
		spans[i] = markdown.Code(word)
	}
	return strings.Join(spans, ", ")
}
