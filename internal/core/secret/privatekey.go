package secret

import (
	"slices"
	"strings"
)

const (
	// shortestKeyLine is the shortest run of base64 that counts as a line of a
	// key. Shorter ones may be identifiers, as in a PEM parser.
	shortestKeyLine = 24
	// shortestKey is under the 64 characters of an Ed25519 key, and over most abbreviated samples.
	shortestKey = 48
	// widestKeyGap leaves room for headers, indentation and quotes between a key's lines.
	widestKeyGap = 256
)

var keyMarker = lazyPattern(`-----(?i:(BEGIN|END)[ A-Z0-9_-]{0,100}PRIVATE KEY(?: BLOCK)?)-----`)

// privateKeys finds PEM private keys. It replaces gitleaks' pattern, which
// needs both markers and masks everything between them. This also finds half a
// key in an excerpt. It masks only base64, so that nobody can hide code from a
// review between two markers.
func privateKeys(text string, r *rule) []hit {
	if !strings.Contains(text, "-----") {
		return nil
	}
	var hits []hit
	markers := keyMarker().FindAllStringSubmatchIndex(text, -1)
	previousEnd, open := 0, false
	for i, marker := range markers {
		begins := strings.EqualFold(text[marker[2]:marker[3]], "BEGIN")
		var pieces []span
		switch {
		case begins && i+1 < len(markers):
			pieces = keyLinesFrom(marker[1], keyLines(text, span{marker[1], markers[i+1][0]}))
		case begins:
			pieces = keyLinesFrom(marker[1], keyLines(text, span{marker[1], len(text)}))
		case !open:
			pieces = keyLinesUpTo(marker[0], keyLines(text, span{previousEnd, marker[0]}))
		}
		previousEnd, open = marker[1], begins && len(pieces) > 0
		if len(pieces) == 0 {
			continue
		}
		size := 0
		for _, piece := range pieces {
			size += piece.end - piece.start
		}
		whole := span{min(marker[0], pieces[0].start), pieces[len(pieces)-1].end}
		hits = append(hits, hit{span: whole, rule: r, pieces: pieces, quiet: size < shortestKey})
	}
	return hits
}

// keyLines lists the long runs of base64, and the short one that ends a key.
func keyLines(text string, within span) []span {
	var lines []span
	afterLong := false
	for i := within.start; i < within.end; i++ {
		if text[i] == '\\' && i+1 < within.end && (text[i+1] == 'n' || text[i+1] == 'r') {
			i++
			continue
		}
		start := i
		for i < within.end && isBase64(text[i]) {
			i++
		}
		if i == start {
			continue
		}
		run := span{start, i}
		i--
		if strings.Trim(text[run.start:run.end], "+/=") == "" {
			continue
		}
		// A key's line ends after the run, whereas code goes on after a name.
		ends := run.end == within.end || strings.IndexByte("\r\n\\\"'` <-", text[run.end]) >= 0
		long := ends && run.end-run.start >= shortestKeyLine
		if long || ends && afterLong && endsKey(text[run.end:within.end]) {
			lines = append(lines, run)
		}
		afterLong = long
	}
	return lines
}

// endsKey reports whether the rest of the line holds no more letters or digits.
func endsKey(rest string) bool {
	line, _, _ := strings.Cut(rest[:min(len(rest), widestKeyGap)], "\n")
	line = strings.NewReplacer(`\n`, "", `\r`, "").Replace(line)
	return !slices.ContainsFunc([]byte(line), isAlphanumeric)
}

// keyLinesFrom returns the leading lines that follow offset at with no wide
// gap.
func keyLinesFrom(at int, lines []span) []span {
	for i, line := range lines {
		if line.start-at > widestKeyGap {
			return lines[:i]
		}
		at = line.end
	}
	return lines
}

// keyLinesUpTo returns the trailing lines that lead up to offset at with no
// wide gap.
func keyLinesUpTo(at int, lines []span) []span {
	for i, line := range slices.Backward(lines) {
		if at-line.end > widestKeyGap {
			return lines[i+1:]
		}
		at = line.start
	}
	return lines
}
