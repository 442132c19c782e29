package index

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/assaybot/assay/internal/core/corpus"
)

// Search implements corpus.Store. It is exact, and its keyword statistics come from only the
// documents that the query may see.
func (s *Store) Search(ctx context.Context, query corpus.Query) (matches []corpus.Match, err error) {
	err = s.snapshot(ctx, query.Repositories, func(_ *sql.Tx, packs []*pack) error {
		packs = slices.DeleteFunc(packs, func(p *pack) bool { return p.kind != string(query.Kind) })
		for _, p := range packs {
			if len(query.Vector) > 0 {
				if err := s.checkDimensions(p, query.Vector); err != nil {
					return err
				}
			}
		}
		return s.packs.read(packs, func(words [][]uint32) error {
			scan := newScan(query)
			for i, p := range packs {
				scan.pack(p, words[i])
			}
			matches = scan.best()
			return nil
		})
	})
	return matches, err
}

// scan scores every document in one pass over the packs.
type scan struct {
	query     corpus.Query
	fields    [corpus.FieldCount]*keywordScan
	keywords  *keywordScan
	documents []scanned
	// similarities has an entry for each passage of each document.
	similarities []float32
}

type scanned struct {
	pack   *pack
	record record
	// first and end bound the document's entries among all passages.
	first, end int32
}

func newScan(query corpus.Query) *scan {
	s := &scan{query: query, keywords: newKeywordScan(query.Passage)}
	for field, weights := range query.Fields {
		s.fields[field] = newKeywordScan(weights)
	}
	return s
}

func (s *scan) pack(p *pack, words []uint32) {
	s.documents = slices.Grow(s.documents, p.slots)
	for slot := range p.slots {
		r := record(words[:record(words).size()])
		words = words[len(r):]
		if p.isDead(slot) || s.query.Before > 0 && r.number() >= s.query.Before {
			continue
		}
		first := len(s.similarities)
		for passage := range r.passages() {
			s.similarities = append(s.similarities, corpus.Dot(s.query.Vector, r.vector(passage, p.dimensions)))
		}
		s.documents = append(s.documents, scanned{p, r, int32(first), int32(len(s.similarities))})
		b := r.firstBag(p.dimensions)
		for _, field := range s.fields {
			field.add(b)
			b = b.next()
		}
		for range r.passages() {
			s.keywords.add(b)
			b = b.next()
		}
	}
}

func (s *scan) best() []corpus.Match {
	var chosen []int
	var fields [corpus.FieldCount][]float32
	for field, scan := range s.fields {
		fields[field] = scan.scores(len(s.documents))
		chosen = append(chosen, top(fields[field], 0, s.query.Limit)...)
	}
	keywords := s.keywords.scores(len(s.similarities))
	chosen = append(chosen, top(s.bestPassages(keywords), 0, s.query.Limit)...)
	if len(s.query.Vector) > 0 {
		const belowAnyCosine = -2
		chosen = append(chosen, top(s.bestPassages(s.similarities), belowAnyCosine, s.query.Limit)...)
	}
	slices.Sort(chosen)
	var matches []corpus.Match
	for _, i := range slices.Compact(chosen) {
		d := s.documents[i]
		match := corpus.Match{
			Repository: d.pack.repository, Key: d.record.key(d.pack.dimensions),
			Passages: make([]corpus.PassageScores, 0, d.end-d.first),
		}
		for field, scores := range fields {
			match.Fields[field] = scores[i]
		}
		for at := d.first; at < d.end; at++ {
			match.Passages = append(match.Passages, corpus.PassageScores{Similarity: s.similarities[at], Keywords: keywords[at]})
		}
		matches = append(matches, match)
	}
	return matches
}

func (s *scan) bestPassages(scores []float32) []float32 {
	best := make([]float32, len(s.documents))
	for i, d := range s.documents {
		best[i] = slices.Max(scores[d.first:d.end])
	}
	return best
}

// top gives the indexes of the highest scores above floor.
func top(scores []float32, floor float32, limit int) []int {
	if limit <= 0 {
		return nil
	}
	var best []int
	trim := func() {
		slices.SortFunc(best, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
		if len(best) >= limit {
			best, floor = best[:limit], scores[best[limit-1]]
		}
	}
	for i, score := range scores {
		if score > floor {
			if best = append(best, i); len(best) == 2*limit {
				trim()
			}
		}
	}
	trim()
	return best
}
