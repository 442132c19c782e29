package retrieve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
)

// A passage's score adds up its own evidence and its document's. Each keyword score is first
// divided by the best among the candidates, which puts it between 0 and 1 like a cosine.
const (
	// Cosines of related texts span about half of that range, so they count double.
	similarityWeight = 2
	passageWeight    = 1
	namedFileWeight  = 0.25

	// testDiscount lets code come before the tests that repeat its words, unless the query is about tests.
	testDiscount = 0.75
	// repeatDiscount and maxPassages keep one file from filling the results.
	repeatDiscount = 0.75
	maxPassages    = 3
)

var fieldWeights = [corpus.FieldCount]float64{corpus.TextField: 1, corpus.TitleField: 0.25, corpus.DefinesField: 0.25}

type candidate struct {
	kind corpus.Kind
	corpus.Match
}

type ranking struct {
	kind              corpus.Kind
	address           corpus.Address
	score, similarity float64
}

// ceilings are the best keyword scores among the candidates.
type ceilings struct {
	fields  [corpus.FieldCount]float32
	passage float32
}

func (n need) rank(candidates []candidate) []ranking {
	var best ceilings
	for _, c := range candidates {
		for field, score := range c.Fields {
			best.fields[field] = max(best.fields[field], score)
		}
		for _, passage := range c.Passages {
			best.passage = max(best.passage, passage.Keywords)
		}
	}
	var ranked []ranking
	for _, c := range candidates {
		ranked = append(ranked, n.rankPassages(c, best)...)
	}
	slices.SortFunc(ranked, byScore)
	return ranked
}

func (n need) rankPassages(c candidate, best ceilings) []ranking {
	shared, discount := 0.0, 1.0
	for field, score := range c.Fields {
		shared += fieldWeights[field] * share(score, best.fields[field])
	}
	if c.Key.Origin == corpus.FromFile && n.names(c.Key.Name) {
		shared += namedFileWeight
	} else if c.kind == corpus.Code && !n.aboutTests && testPath.MatchString(c.Key.Name) {
		discount = testDiscount
	}
	var ranked []ranking
	closest := -1.0
	for i, passage := range c.Passages {
		similarity := float64(passage.Similarity)
		closest = max(closest, similarity)
		if own := similarityWeight*max(similarity, 0) + passageWeight*share(passage.Keywords, best.passage); own > 0 || i == 0 {
			ranked = append(ranked, ranking{c.kind, corpus.Address{Repository: c.Repository, Key: c.Key, Passage: i}, shared + own, similarity})
		}
	}
	slices.SortFunc(ranked, byScore)
	ranked = ranked[:min(len(ranked), maxPassages)]
	if c.kind == corpus.Issues && len(ranked) > 0 {
		ranked = ranked[:1]
		ranked[0].similarity = closest
	}
	for i := range ranked {
		ranked[i].score *= discount
		discount *= repeatDiscount
	}
	return ranked
}

func share(score, best float32) float64 {
	if best <= 0 {
		return 0
	}
	return float64(score / best)
}

// byScore breaks ties by address, so that both stores give one order.
func byScore(a, b ranking) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.address.Repository, b.address.Repository),
		strings.Compare(a.address.Key.Name, b.address.Key.Name), a.address.Passage-b.address.Passage)
}
