package answer

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/secret"
)

const (
	maxDuplicates = 3
	// openingBytes is how much of an issue's body is compared. The index keeps
	// no more.
	openingBytes = 1400
)

// formLine matches what an issue form puts in every report: headings, tick
// boxes, hints and empty fields.
var formLine = regexp.MustCompile(
	`(?m)<!--(?s:.*?)-->|^(?:#{2,} .*|\*\*[^*\n]+\*\*:?|[-*] \[[ xX]\] .*|_No response_)\s*$`,
)

// Threshold is how alike two threads must be to count as likely duplicates. The
// measures depend only on the two texts, so they mean the same in every
// repository. docs/answers.md has the measurements.
type Threshold struct {
	// Similarity is the least cosine of the two vectors.
	Similarity float64
	// Wording is the least cosine of the two texts' keywords, without the lines of an issue form.
	// It keeps apart two reports that have only the form in common.
	Wording float64
	// WordingAlone takes the place of both when there is no embedder.
	WordingAlone float64
}

// DefaultThreshold is measured for the local embedder.
func DefaultThreshold() Threshold {
	return Threshold{Similarity: 0.8, Wording: 0.3, WordingAlone: 0.6}
}

// Duplicate is an earlier thread that resembles a new one.
type Duplicate struct {
	Source
	Wording float64
	// Shared are a few words that both threads have, spelled as in the new one.
	Shared []string
}

// Candidates lists the earlier threads of the same repository that are most like a new one. It needs no model.
func Candidates(ctx context.Context, tools Tools, title, body string) ([]Duplicate, error) {
	tools.Repositories = tools.Repositories[:1]
	query := retrieve.Query{
		Text: title + "\n" + body, Kinds: []corpus.Kind{corpus.Issues}, Before: tools.Number, Limit: 5,
	}
	found, err := tools.search(ctx, query)
	analyser := corpus.Analyser{}
	opening := func(body string) string { return formLine.ReplaceAllString(corpus.Clip(body, openingBytes), "") }
	title, body = secret.Mask(title), opening(secret.Mask(body))
	// The title says the most, so it counts three times.
	own := analyser.Terms(title, title, title, body)
	var candidates []Duplicate
	for _, s := range found {
		other := analyser.Terms(s.Title, s.Title, s.Title, opening(s.Text))
		candidates = append(candidates, Duplicate{
			Source:  s,
			Wording: cosine(own, other),
			Shared:  sharedWords(analyser, title+"\n"+body, own, other),
		})
	}
	return candidates, err
}

// Likely keeps the first three candidates that reach the threshold.
func (t Threshold) Likely(candidates []Duplicate) []Duplicate {
	likely := slices.DeleteFunc(slices.Clone(candidates), func(d Duplicate) bool {
		if d.Similarity == 0 {
			return d.Wording < t.WordingAlone
		}
		return d.Similarity < t.Similarity || d.Wording < t.Wording
	})
	return likely[:min(len(likely), maxDuplicates)]
}

// cosine returns the similarity of two sets of keywords. It uses the square
// root of each count, so that a word that a log repeats does not outweigh the
// others.
func cosine(a, b corpus.Terms) float64 {
	shared := 0.0
	for term, count := range a {
		shared += math.Sqrt(float64(count * b[term]))
	}
	return shared / math.Sqrt(float64(max(a.Length()*b.Length(), 1)))
}

// sharedWords returns up to four words of text that both threads have. It
// prefers words that both repeat, and then long ones, which tend to be rare.
func sharedWords(analyser corpus.Analyser, text string, own, other corpus.Terms) []string {
	const most = 4
	weights, seen := map[string]int{}, map[uint32]bool{}
	var words []string
	for word := range corpus.Words(text) {
		weight, fresh := 3, false
		for term := range analyser.Terms(word) {
			weight = min(weight, own[term], other[term])
			fresh = fresh || !seen[term]
			seen[term] = true
		}
		if fresh && weight > 0 && len(word) > 2 && word != "REDACTED" {
			words = append(words, word)
			weights[word] = weight
		}
	}
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Or(weights[b]-weights[a], len(b)-len(a)) })
	words = words[:min(len(words), most)]
	slices.SortFunc(words, func(a, b string) int { return strings.Index(text, a) - strings.Index(text, b) })
	return words
}
