package index

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/assaybot/assay/internal/core/corpus"
)

// keywordScan works out BM25 for the texts of one field. A term's rarity is known only after the
// last text, so it notes the occurrences as it goes and scores them at the end.
type keywordScan struct {
	// table finds a query's term by open addressing. An entry is an index into hashes; 0 is none.
	table   []uint32
	hashes  []uint32
	weights []float32

	texts       []scannedText
	occurrences []occurrence
}

// scannedText has the occurrences from the previous text's end to its own.
type scannedText struct{ length, end uint32 }

// occurrence is a term's index in the upper 24 bits, and its count in the lower 8.
type occurrence uint32

func newKeywordScan(weights corpus.Weights) *keywordScan {
	if len(weights) == 0 {
		return &keywordScan{}
	}
	// A sparse table makes the usual case, a term that the query lacks, one predictable look-up.
	k := &keywordScan{table: make([]uint32, 32<<bits.Len(uint(len(weights)))), hashes: []uint32{0}, weights: []float32{0}}
	mask := uint32(len(k.table) - 1)
	for _, hash := range slices.Sorted(maps.Keys(weights)) {
		at := hash & mask
		for k.table[at] != 0 {
			at = (at + 1) & mask
		}
		k.table[at] = uint32(len(k.hashes))
		k.hashes, k.weights = append(k.hashes, hash), append(k.weights, weights[hash])
	}
	return k
}

func (k *keywordScan) add(b bag) {
	table := k.table
	if len(table) == 0 {
		return
	}
	mask, counts := uint32(len(table)-1), b.counts()
	for i, hash := range b.hashes() {
		for at := hash & mask; table[at] != 0; at = (at + 1) & mask {
			if term := table[at]; k.hashes[term] == hash {
				k.occurrences = append(k.occurrences, occurrence(term<<8|uint32(counts[i])))
				break
			}
		}
	}
	k.texts = append(k.texts, scannedText{b.length(), uint32(len(k.occurrences))})
}

// scores has an entry for each of the count texts that were added.
func (k *keywordScan) scores(count int) []float32 {
	scores := make([]float32, count)
	if len(k.occurrences) == 0 {
		return scores
	}
	frequencies := make([]int, len(k.hashes))
	for _, o := range k.occurrences {
		frequencies[o>>8]++
	}
	for term, frequency := range frequencies {
		k.weights[term] *= corpus.Rarity(frequency, count)
	}
	total := 0
	for _, text := range k.texts {
		total += int(text.length)
	}
	perAverage, start := float32(count)/float32(total), uint32(0)
	for i, text := range k.texts {
		var score float32
		for _, o := range k.occurrences[start:text.end] {
			score += k.weights[o>>8] * corpus.Saturation(float32(o&0xFF), float32(text.length)*perAverage)
		}
		scores[i], start = score, text.end
	}
	return scores
}
