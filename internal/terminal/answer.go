package terminal

import (
	"cmp"
	"fmt"
	"io"

	"github.com/assaybot/assay/internal/core/answer"
)

// told is the text and the sources to show, whatever the outcome.
func told(result answer.Result) (string, []answer.Source) {
	switch {
	case result.Outcome == answer.Declined:
		return "Nothing in this repository answers that.", nil
	case result.Outcome != answer.NoModel:
		return result.Text, result.Sources
	case len(result.Found) == 0:
		return "No model is set, and a search found nothing.", nil
	}
	return "No model is set, so there is no written answer. A search found these sources.", result.Found
}

// AnswerJSON writes the result of "assay ask --json".
func AnswerJSON(w io.Writer, result answer.Result) error {
	text, sources := told(result)
	return writeJSON(w, map[string]any{
		"answer": text, "outcome": result.Outcome, "model": result.Usage.GetModel(),
		"sources": each(sources, func(s answer.Source) hitJSON { return describeHit(s.Hit) }),
	})
}

// Answer prints an answer, and its sources under their numbers.
func (p *Printer) Answer(result answer.Result) error {
	text, sources := told(result)
	p.prose("", normal, text)
	if len(sources) > 0 {
		p.heading("Sources")
	}
	for i, s := range sources {
		p.line(fmt.Sprintf("[%d] ", i+1), p.paint(cyan, spellOut(s.Label())), "  ", oneLine(cmp.Or(s.Title, s.Section)))
		if s.URL != "" && s.URL != s.Label() {
			p.line("    ", p.paint(faint, oneLine(s.URL)))
		}
	}
	return p.flush()
}
