package retrieve

import (
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
)

// maxTerms bounds the work of a search. The weakest keywords of a long text add little.
const maxTerms = 500

var (
	// codeName matches a name that is written as code: called, qualified, quoted, or spelt as no word is.
	codeName = regexp.MustCompile("(\\w+)\\(|\\.(\\w+)|::(\\w+)|`(\\w+)|\\b(\\w*_\\w*|\\w+[A-Z]\\w*)\\b")
	fileName = regexp.MustCompile(`[\w./-]+\.\w+`)
	testWord = regexp.MustCompile(`(?i)\b(?:test|spec)`)
)

// need is a query's text, analysed.
type need struct {
	words, symbols corpus.Weights
	// files holds the last one or two parts of each path in the text.
	files      map[string]bool
	aboutTests bool
}

// analyse extracts the keywords, names and paths of a query. Its first line
// counts as a title.
func analyse(text string) need {
	title, _, _ := strings.Cut(text, "\n")
	n := need{
		words:      corpus.Weights{},
		symbols:    corpus.Weights{},
		files:      map[string]bool{},
		aboutTests: testWord.MatchString(title),
	}
	analyser := corpus.Analyser{}
	// Use the square root, so that a word that a log repeats does not outweigh
	// the others.
	for term, count := range analyser.Terms(text) {
		n.words[term] = float32(math.Sqrt(float64(count)))
	}
	for term := range analyser.Terms(title) {
		n.words[term] += 2
	}
	keepStrongest(n.words)
	for _, match := range codeName.FindAllStringSubmatch(text, maxTerms) {
		n.symbols[corpus.Symbol(cmp.Or(match[1:]...))] = 1
	}
	if !strings.ContainsAny(text, " \n") {
		n.symbols[corpus.Symbol(text)] = 1
	}
	for _, file := range fileName.FindAllString(strings.ReplaceAll(text, `\`, "/"), maxTerms) {
		n.files[pathTail(file)] = true
	}
	return n
}

func keepStrongest(weights corpus.Weights) {
	terms := slices.SortedFunc(maps.Keys(weights), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	for _, term := range terms[min(len(terms), maxTerms):] {
		delete(weights, term)
	}
}

// pathTail returns a file's name with its folder. The rest of a path differs
// between a checkout and a stack trace.
func pathTail(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }

func (n need) names(file string) bool { return n.files[pathTail(file)] || n.files[path.Base(file)] }

func (n need) query(kind corpus.Kind) corpus.Query {
	query := corpus.Query{Kind: kind, Passage: n.words}
	query.Fields[corpus.TextField] = n.words
	switch kind {
	case corpus.Code:
		query.Fields[corpus.TitleField], query.Fields[corpus.DefinesField] = n.words, n.symbols
	case corpus.Docs:
		query.Fields[corpus.TitleField] = n.words
	}
	return query
}

var (
	testFolders  = []string{"test", "tests", "testing", "spec", "specs", "__tests__", "testdata", "e2e"}
	testSuffixes = []string{"_test", ".test", "_spec", ".spec", "Test", "Tests"}
)

func isTest(file string) bool {
	folder, name := path.Split(file)
	for part := range strings.SplitSeq(folder, "/") {
		if slices.Contains(testFolders, part) {
			return true
		}
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	endsIn := func(suffix string) bool { return strings.HasSuffix(stem, suffix) }
	return strings.HasPrefix(stem, "test_") || slices.ContainsFunc(testSuffixes, endsIn)
}
