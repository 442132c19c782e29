package answer

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/retrieve"
)

// suspectSimilarity is the least similarity at which a file that the report
// does not name is suspected. A search always has a best hit, even if nothing
// is related.
const suspectSimilarity = 0.45

var (
	bugWords = regexp.MustCompile(`(?i)\b(?:bugs?|crash\w*|panic\w*|traceback|segfault|regression|broken|` +
		`fail(?:s|ed|ing|ure)?|hangs?|leaks?|wrong\w*|incorrect\w*|unexpected\w*|reproduce|` +
		`(?:not|n't|no longer) work\w*)\b|(?i:error|exception)s?\b|n't work`)
	// codeLike matches a name that no sentence would hold by chance.
	codeLike = regexp.MustCompile("`\\w+|\\w+\\(|\\b\\w+_\\w+|\\b\\w*[a-z][A-Z]\\w*")
)

// LooksLikeBug guesses from English keywords whether a thread reports a bug.
// Use it when there is no model to ask.
func LooksLikeBug(title, body string, labels []string) bool {
	return bugWords.MatchString(strings.Join(labels, " ") + "\n" + title + "\n" + formLine.ReplaceAllString(body, ""))
}

// Suspects lists up to three files of the thread's repository that a bug report points to. It needs no model.
func Suspects(ctx context.Context, tools Tools, title, body string) ([]Source, error) {
	const most = 3
	tools.Repositories = tools.Repositories[:1]
	report := record{title + "\n" + body}
	found, err := tools.search(ctx, retrieve.Query{Text: report[0], Kinds: []corpus.Kind{corpus.Code}})
	names := map[string]bool{}
	for _, name := range codeLike.FindAllString(report[0], -1) {
		names[strings.Trim(name, "`(")] = true
	}
	var suspects []Source
	for _, s := range found {
		named := report.has(path.Base(s.Path)) ||
			slices.ContainsFunc(slices.Collect(corpus.Words(s.Section)), func(word string) bool { return names[word] })
		listed := slices.ContainsFunc(suspects, func(other Source) bool { return other.Path == s.Path })
		if !listed && len(suspects) < most && (named || s.Similarity >= suspectSimilarity) {
			suspects = append(suspects, s)
		}
	}
	return suspects, err
}
