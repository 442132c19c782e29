package embedder

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxTokens is the length that the model was published with, its two markers included.
	maxTokens = 256
	// maxWordRunes is BERT's own limit: a longer word is one unknown token.
	maxWordRunes = 100
)

var markers = []string{"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"}

// wordPiece is the tokeniser of uncased BERT.
type wordPiece struct {
	ids map[string]int64
}

func newWordPiece(vocabulary string) (*wordPiece, error) {
	ids := make(map[string]int64, strings.Count(vocabulary, "\n"))
	var id int64
	for line := range strings.Lines(vocabulary) {
		ids[strings.TrimRight(line, "\r\n")] = id
		id++
	}
	for _, marker := range markers {
		if _, ok := ids[marker]; !ok {
			return nil, fmt.Errorf("the vocabulary lacks %s", marker)
		}
	}
	return &wordPiece{ids}, nil
}

// encode gives the ids of the start of text, between the two markers.
func (w *wordPiece) encode(text string) []int64 {
	ids := []int64{w.ids["[CLS]"]}
	var word []byte
	flush := func() {
		ids = w.appendWord(ids, string(word))
		word = word[:0]
	}
	for len(text) > 0 && len(ids) < maxTokens {
		if marker := leadingMarker(text); marker != "" {
			flush()
			ids = append(ids, w.ids[marker])
			text = text[len(marker):]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		for _, folded := range fold(r, text[:size]) {
			switch {
			case unicode.Is(unicode.Mn, folded):
			case unicode.IsSpace(folded):
				flush()
			case standsAlone(folded):
				flush()
				ids = w.appendWord(ids, string(folded))
			default:
				word = utf8.AppendRune(word, unicode.ToLower(folded))
			}
		}
		text = text[size:]
	}
	flush()
	return append(ids[:min(len(ids), maxTokens-1)], w.ids["[SEP]"])
}

func leadingMarker(text string) string {
	if text[0] != '[' {
		return ""
	}
	for _, marker := range markers {
		if strings.HasPrefix(text, marker) {
			return marker
		}
	}
	return ""
}

// fold drops a control character, and separates a letter from its accents.
func fold(r rune, encoded string) string {
	switch {
	case r >= ' ' && r <= '~', r == '\t', r == '\n', r == '\r':
		return encoded
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		return ""
	}
	return norm.NFD.String(encoded)
}

// standsAlone reports whether BERT takes r for a word by itself, as it does
// punctuation and Chinese characters.
func standsAlone(r rune) bool {
	if r < utf8.RuneSelf {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return unicode.IsPunct(r) ||
		r >= 0x3400 && r <= 0x4DBF || r >= 0x4E00 && r <= 0x9FFF || r >= 0xF900 && r <= 0xFAFF ||
		r >= 0x20000 && r <= 0x2A6DF || r >= 0x2A700 && r <= 0x2CEAF || r >= 0x2F800 && r <= 0x2FA1F
}

// appendWord covers a word with the longest known pieces, from the left.
func (w *wordPiece) appendWord(ids []int64, word string) []int64 {
	if utf8.RuneCountInString(word) > maxWordRunes {
		return append(ids, w.ids["[UNK]"])
	}
	before := len(ids)
	for prefix := ""; word != ""; prefix = "##" {
		candidate := prefix + word
		id, known := w.ids[candidate]
		for !known {
			_, size := utf8.DecodeLastRuneInString(candidate)
			candidate = candidate[:len(candidate)-size]
			if candidate == prefix {
				return append(ids[:before], w.ids["[UNK]"])
			}
			id, known = w.ids[candidate]
		}
		ids = append(ids, id)
		word = word[len(candidate)-len(prefix):]
	}
	return ids
}
