package corpus

import (
	"hash/crc32"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// maxWordBytes is the longest word that counts. Longer ones are hashes or
// encoded data.
const maxWordBytes = 64

// Terms counts the keywords of a text, by their hashes.
type Terms map[uint32]int

// Weights gives the importance of each of a query's keywords, by their hashes.
type Weights map[uint32]float32

// Length is the number of keywords, repeats included.
func (t Terms) Length() int {
	length := 0
	for _, count := range t {
		length += count
	}
	return length
}

// Symbol is the keyword for an exact name.
func Symbol(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

// Analyser finds the keywords of texts. It caches the words that it has seen,
// because stemming is slow. It is not safe for concurrent use, and its cache
// only grows, so use one for each piece of work.
type Analyser map[string][]uint32

// Terms counts the keywords of some texts. An identifier counts both whole and by its parts, so
// "parseHTTPHeaders" matches "parse_http_headers" well and "parsing a header" too.
func (a Analyser) Terms(texts ...string) Terms {
	terms := Terms{}
	for _, text := range texts {
		for word := range Words(text) {
			hashes, ok := a[word]
			if !ok {
				hashes = keywords(word)
				a[word] = hashes
			}
			for _, hash := range hashes {
				terms[hash]++
			}
		}
	}
	return terms
}

// Words yields each run of letters, digits and underscores. Scripts that do not mark the ends of
// words yield overlapping pairs of characters instead.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run := range strings.FieldsFuncSeq(text, isSeparator) {
			for run != "" {
				var word string
				word, run = nextWord(run)
				if len(word) <= maxWordBytes && !yield(word) {
					return
				}
			}
		}
	}
}

// nextWord takes one word off a run of letters. In a script without spaces it
// returns two characters, but takes off only one.
func nextWord(run string) (word, rest string) {
	start := strings.IndexFunc(run, isUnspaced)
	switch {
	case start < 0:
		return run, ""
	case start > 0:
		return run[:start], run[start:]
	}
	_, first := utf8.DecodeRuneInString(run)
	second, size := utf8.DecodeRuneInString(run[first:])
	if !isUnspaced(second) {
		return run[:first], run[first:]
	}
	return run[:first+size], run[first:]
}

func isSeparator(r rune) bool {
	return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r < utf8.RuneSelf || !unicode.IsMark(r))
}

func isUnspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

func keywords(word string) []uint32 {
	parts := identifierParts(word)
	if len(parts) > 1 {
		parts = append(parts, strings.Join(parts, ""))
	}
	var hashes []uint32
	for _, part := range parts {
		part = strings.ToLower(part)
		if !english.IsStopWord(part) {
			hashes = append(hashes, Symbol(english.Stem(part, true)))
		}
	}
	return hashes
}

// identifierParts splits at underscores and where a capital starts a new word.
func identifierParts(word string) []string {
	var parts []string
	for piece := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '_' }) {
		runes, start := []rune(piece), 0
		for i := 1; i < len(runes); i++ {
			// "HTTPHeader" splits before "Header", but "URLs" is one word.
			endsAcronym := i+1 < len(runes) && unicode.IsLower(runes[i+1]) && (runes[i+1] != 's' || i+2 < len(runes))
			if unicode.IsUpper(runes[i]) && (!unicode.IsUpper(runes[i-1]) || endsAcronym) {
				parts = append(parts, string(runes[start:i]))
				start = i
			}
		}
		parts = append(parts, string(runes[start:]))
	}
	return parts
}
