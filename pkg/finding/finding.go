// Package finding orders the findings of a code review, names them stably and spots duplicates.
package finding

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Severity orders findings: a greater one is worse.
type Severity int

// The severities. The zero value is none of them.
const (
	Minor Severity = iota + 1
	Major
	Critical
)

var severityNames = map[Severity]string{Minor: "minor", Major: "major", Critical: "critical"}

// String gives the name in lower case, or "" for an unknown severity.
func (s Severity) String() string { return severityNames[s] }

// ParseSeverity reads a name in any case.
func ParseSeverity(name string) (Severity, bool) {
	for severity, known := range severityNames {
		if strings.EqualFold(strings.TrimSpace(name), known) {
			return severity, true
		}
	}
	return 0, false
}

// IDs gives, for each line of a file, the identity of a finding on it: 16 hex
// digits that depend on the path and the line's code. Rewording the finding,
// moving the line or changing its white space keeps the identity. Equal lines
// are told apart by their order.
func IDs(path string, lines []string) []string {
	ids := make([]string, len(lines))
	seen := map[string]int{}
	for i, line := range lines {
		code := strings.Join(strings.Fields(line), "")
		sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d\x00%s", path, seen[code], code))
		ids[i] = hex.EncodeToString(sum[:8])
		seen[code]++
	}
	return ids
}

// Finding is what Duplicates needs to know about a finding.
type Finding struct {
	Path string
	Line int
	// Source names who reported it.
	Source string
	Title  string
}

// nearby is how many lines apart two reports of one problem may be.
const nearby = 3

// Duplicates partitions findings, which come best first, into groups that each
// deserve one comment: those on one line, and those that different sources
// report in similar words a few lines apart. Groups hold indexes; both the
// groups and their members keep the order of findings.
func Duplicates(findings []Finding) [][]int {
	type place struct {
		path string
		line int
	}
	var lines [][]int
	lineAt := map[place]int{}
	for i, f := range findings {
		n, ok := lineAt[place{f.Path, f.Line}]
		if !ok {
			n = len(lines)
			lines = append(lines, nil)
			lineAt[place{f.Path, f.Line}] = n
		}
		lines[n] = append(lines[n], i)
	}
	for n, group := range lines {
		if group == nil {
			continue
		}
		lead := findings[group[0]]
		for line := lead.Line - nearby; line <= lead.Line+nearby; line++ {
			other, ok := lineAt[place{lead.Path, line}]
			if ok && other > n && repeats(findings, lines[n], lines[other]) {
				lines[n] = append(lines[n], lines[other]...)
				lines[other] = nil
			}
		}
		slices.SortFunc(lines[n], cmp.Compare)
	}
	return slices.DeleteFunc(lines, func(group []int) bool { return group == nil })
}

// repeats reports whether the findings in other say the same as group's first.
// If one source reported both places, they are two problems.
func repeats(findings []Finding, group, other []int) bool {
	for _, i := range other {
		sameSource := func(j int) bool { return findings[j].Source == findings[i].Source }
		if slices.ContainsFunc(group, sameSource) || !Similar(findings[group[0]].Title, findings[i].Title) {
			return false
		}
	}
	return true
}

// Similar reports whether two titles share most of their wording, in any language.
func Similar(a, b string) bool {
	first, second := trigrams(a), trigrams(b)
	shared := 0
	for gram := range first {
		if second[gram] {
			shared++
		}
	}
	return a == b || 4*shared > len(first)+len(second)
}

func trigrams(title string) map[string]bool {
	grams := map[string]bool{}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(title), isSeparator) {
		runes := []rune(" " + word + " ")
		for i := range len(runes) - 2 {
			grams[string(runes[i:i+3])] = true
		}
	}
	return grams
}
