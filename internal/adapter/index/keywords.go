package index

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/assaybot/assay/internal/core/corpus"
)

// sieveSize fits the processor's nearest cache.
const sieveSize = 1 << 14

// keywordScan works out BM25 for the texts of one field. A term's rarity is known only after the
// last text, so it notes the occurrences as it goes and scores them at the end.
type keywordScan struct {
	// sieve is 1 where a query's term has those low bits.
	sieve  *[sieveSize]byte
	likely []uint32
	// table finds a query's term by open addressing. An entry is an index into hashes; 0 is none.
	table   []uint32
	hashes  []uint32
	weights []float32
	// rarities is worked out by scores, unless it is set already.
	rarities []float32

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
		k.table[at], k.sieve[hash%sieveSize] = uint32(len(k.hashes)), 1
		k.hashes, k.weights = append(k.hashes, hash), append(k.weights, weights[hash])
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
	// Append grows a large slice by only a quarter, and so copies it many times.
	if len(k.occurrences) > cap(k.occurrences)*3/4 {
		k.occurrences = slices.Grow(k.occurrences, 3*len(k.occurrences))
	}
}

// scores has an entry for each of the count texts that were added.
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
		scores[i], start = score, text.end
	}
	return scores
}
