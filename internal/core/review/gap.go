package review

import (
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// gap is a run of removed lines, lines[first:end], in a hunk or an excerpt.
type gap struct {
	first, end int
	// replaced means that added lines follow it.
	replaced bool
}

func gapsIn(lines []*pb.ReviewLine) (gaps []gap) {
	for i := 0; i < len(lines); i++ {
		if lines[i].New != 0 {
			continue
		}
		first := i
		for i < len(lines) && lines[i].New == 0 {
			i++
		}
		gaps = append(gaps, gap{first, i, i < len(lines) && lines[i].Old == 0})
	}
	return gaps
}

// beside returns the indexes of the head's lines below and then above the gap.
// On each side it stops at the first line that is not blank.
func (g gap) beside(lines []*pb.ReviewLine) (indexes []int) {
	for _, way := range []struct{ from, step int }{{g.end, 1}, {g.first - 1, -1}} {
		for i := way.from; i >= 0 && i < len(lines) && lines[i].New != 0; i += way.step {
			indexes = append(indexes, i)
			if !isBlank(lines[i]) {
				break
			}
		}
	}
	return indexes
}

func isBlank(line *pb.ReviewLine) bool { return strings.TrimSpace(line.Text) == "" }

// matchRemoval returns the index of the removed line that a claim is about, or
// -1. named reports whether the claim's line number points at a gap at all. A
// claim may name a removed line or a line beside the gap, and may quote either
// the removed code or the line that it names.
func matchRemoval(where place, number int32, evidence string) (at int, named bool) {
	quoted := func(i int) bool {
		where.at = i
		return quotes(evidence, where)
	}
	lines := where.lines
	for _, g := range gapsIn(lines) {
		inside := int(number-lines[g.first].Old) + g.first
		if g.first <= inside && inside < g.end {
			named = true
			if at := nearestQuoted(inside, g, quoted); at >= 0 {
				return at, true
			}
		}
		for _, i := range g.beside(lines) {
			if lines[i].New != number {
				continue
			}
			named = named || !g.replaced
			if at := firstIn(g, quoted); at >= 0 {
				return at, true
			}
			// A claim that quotes an unchanged line beside the gap is about the
			// removal, unless new lines took the gap's place.
			if !g.replaced && lines[i].Old != 0 && quoted(i) {
				return firstIn(g, func(i int) bool { return !isBlank(lines[i]) }), true
			}
		}
	}
	return -1, named
}

// nearestQuoted returns the named line if it is quoted, else a quoted line near
// it, or -1. Models often name the start of a removed block and quote a line
// within it.
func nearestQuoted(named int, g gap, quoted func(int) bool) int {
	if quoted(named) {
		return named
	}
	return firstIn(gap{first: max(g.first, named-sameSpot), end: min(g.end, named+sameSpot+1)}, quoted)
}

func firstIn(g gap, matches func(int) bool) int {
	for i := g.first; i < g.end; i++ {
		if matches(i) {
			return i
		}
	}
	return -1
}

// anchorAtGap places a finding about a removed line on a line of the head
// beside the gap, and prefers the wanted line. If the head has no such line,
// the finding stays on the base's side of the diff. GitHub accepts both.
func anchorAtGap(found *pb.Finding, hunk []*pb.ReviewLine, removed *pb.ReviewLine, wanted int32) {
	found.RemovedLine, found.Line, found.OnBase = removed.Old, removed.Old, true
	at := slices.Index(hunk, removed)
	for _, g := range gapsIn(hunk) {
		if at < g.first || at >= g.end {
			continue
		}
		for _, i := range g.beside(hunk) {
			if found.OnBase || hunk[i].New == wanted {
				found.Line, found.OnBase = hunk[i].New, false
			}
		}
	}
}

// locateRemoval sets the fate and line of an earlier finding about removed
// code. The finding is kept as long as the change removes that code.
func locateRemoval(earlier *pb.EarlierFinding, home *comparison) {
	found := earlier.Finding
	if home == nil {
		earlier.Fate, found.Line = pb.Fate_FATE_GONE, 0
		return
	}
	found.Path, found.PathQuoted = home.file.Path, home.file.PathQuoted
	distance := func(line *pb.ReviewLine) int32 { return max(line.Old-found.RemovedLine, found.RemovedLine-line.Old) }
	var nearest *pb.ReviewLine
	var itsHunk []*pb.ReviewLine
	code := squeeze(found.Evidence)
	for _, hunk := range home.file.Hunks {
		for _, line := range hunk.Lines {
			removesIt := line.New == 0 && squeeze(evidenceOf(line)) == code
			if removesIt && (nearest == nil || distance(line) < distance(nearest)) {
				nearest, itsHunk = line, hunk.Lines
			}
		}
	}
	switch {
	case nearest != nil:
		earlier.Fate = pb.Fate_FATE_KEPT
		anchorAtGap(found, itsHunk, nearest, found.Line)
	case wholeDiffKnown(home.file):
		earlier.Fate, found.Line = pb.Fate_FATE_GONE, 0
	}
}
