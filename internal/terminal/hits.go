package terminal

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
)

// previewLines lets ten hits fit on a screen or two.
const previewLines = 4

// hitJSON is a hit as scripts see it.
type hitJSON struct {
	Score      float64     `json:"score"`
	Similarity float64     `json:"similarity"`
	Kind       corpus.Kind `json:"kind"`
	Path       string      `json:"path,omitempty"`
	StartLine  int         `json:"start_line,omitempty"`
	EndLine    int         `json:"end_line,omitempty"`
	Revision   string      `json:"revision,omitempty"`
	Issue      int         `json:"issue,omitempty"`
	Note       string      `json:"note,omitempty"`
	Title      string      `json:"title,omitempty"`
	State      string      `json:"state,omitempty"`
	URL        string      `json:"url,omitempty"`
	Text       string      `json:"text"`
}

// HitsJSON writes the result of "assay search --json".
func HitsJSON(w io.Writer, hits []retrieve.Hit) error {
	return writeJSON(w, map[string]any{"hits": each(hits, describeHit)})
}

func describeHit(h retrieve.Hit) hitJSON {
	return hitJSON{
		Score: h.Score, Similarity: h.Similarity, Kind: h.Kind, Path: h.Path, StartLine: h.StartLine, EndLine: h.EndLine,
		Revision: h.Commit, Issue: h.Number, Note: h.Note, Title: cmp.Or(h.Section, h.Title), State: h.State, URL: h.URL, Text: h.Text,
	}
}

// Hits prints where each hit is, and how it starts.
func (p *Printer) Hits(hits []retrieve.Hit) error {
	for _, hit := range hits {
		place := p.place(hit.Path, int32(hit.StartLine))
		if hit.Number > 0 {
			place = p.paint(cyan, strings.TrimSpace(fmt.Sprintf("#%d %s", hit.Number, oneLine(hit.State))))
		} else if hit.Path == "" {
			place = p.paint(cyan, oneLine(cmp.Or(hit.URL, "note")))
		}
		p.space()
		p.line(place, "  ", p.paint(bold, oneLine(cmp.Or(hit.Section, hit.Title))))
		shown := 0
		for _, line := range safeLines(hit.Text) {
			if runes := []rune(line); strings.TrimSpace(line) != "" && shown < previewLines {
				p.code("│", normal, string(runes[:min(len(runes), max(p.width-4, 1))]))
				shown++
			}
		}
	}
	if len(hits) == 0 {
		p.line("Nothing was found.")
	}
	return p.flush()
}
