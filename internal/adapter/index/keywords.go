package index

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/assaybot/assay/internal/core/corpus"
)

// sieveSize is small enough for the processor's first-level cache.
const sieveSize = 1 << 14

// keywordScan computes BM25 for the texts of one field. A term's rarity is
// known only after the last text, so add records the occurrences and scores
// weighs them at the end.
type keywordScan struct {
	// sieve is a quick filter. It is 1 at the low bits of the hash of each of
	// the query's terms.
	sieve  *[sieveSize]byte
	likely []uint32
	// table finds a query's term by open addressing. An entry is an index into hashes; 0 is none.
	table   []uint32
	hashes  []uint32
	weights []float32
	// rarities is computed by scores, unless it is set already.
	rarities []float32

	texts       []scannedText
	occurrences []occurrence
}

// scannedText is one text. Its occurrences run from the previous text's end to
// its own.
type scannedText struct{ length, end uint32 }

// occurrence is a term's index in the upper 24 bits, and its count in the lower 8.
type occurrence uint32

func newKeywordScan(weights corpus.Weights) *keywordScan {
	if len(weights) == 0 {
		return &keywordScan{}
	}
	k := &keywordScan{
		sieve:   new([sieveSize]byte),
		table:   make([]uint32, 16<<bits.Len(uint(len(weights)))),
		hashes:  []uint32{0},
		weights: []float32{0},
	}
	mask := uint32(len(k.table) - 1)
	for _, hash := range slices.Sorted(maps.Keys(weights)) {
		at := hash & mask
		for k.table[at] != 0 {
			at = (at + 1) & mask
		}
		k.table[at] = uint32(len(k.hashes))
		k.sieve[hash%sieveSize] = 1
		k.hashes = append(k.hashes, hash)
		k.weights = append(k.weights, weights[hash])
	}
	return k
}

func (k *keywordScan) add(b bag) {
	table, hashes, counts := k.table, b.hashes(), b.counts()
	if len(table) == 0 {
		return
	}
	// The processor cannot predict which terms match, so the first pass picks the likely ones without a branch.
	k.likely = slices.Grow(k.likely[:0], len(hashes))
	likely, count, sieve := k.likely[:len(hashes)], 0, k.sieve
	for i, hash := range hashes {
		likely[count] = uint32(i)
		count += int(sieve[hash%sieveSize])
	}
	mask := uint32(len(table) - 1)
	for _, i := range likely[:count] {
		for at := hashes[i] & mask; table[at] != 0; at = (at + 1) & mask {
			if term := table[at]; k.hashes[term] == hashes[i] {
				k.occurrences = append(k.occurrences, occurrence(term<<8|uint32(counts[i])))
				break
			}
		}
	}
	k.texts = append(k.texts, scannedText{b.length(), uint32(len(k.occurrences))})
	// Grow early and by a lot. append grows a large slice by only a quarter,
	// and would copy it many times.
	if len(k.occurrences) > cap(k.occurrences)*3/4 {
		k.occurrences = slices.Grow(k.occurrences, 3*len(k.occurrences))
	}
}

// scores returns the score of each of the count texts that were added.
func (k *keywordScan) scores(count int) []float32 {
	scores := make([]float32, count)
	if len(k.occurrences) == 0 {
		return scores
	}
	if k.rarities == nil {
		frequencies := make([]int, len(k.hashes))
		for _, o := range k.occurrences {
			frequencies[o>>8]++
		}
		for _, frequency := range frequencies {
			k.rarities = append(k.rarities, corpus.Rarity(frequency, count))
		}
	}
	for term, rarity := range k.rarities {
		k.weights[term] *= rarity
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
		scores[i] = score
		start = text.end
	}
	return scores
}
