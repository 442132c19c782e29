package review

import (
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// Shorter code, such as a lone return, stands in many files without having moved there.
const minMovedBytes = 12

// placeEarlier finds each earlier finding's line in the current head.
func (p *preparation) placeEarlier(pairs []*comparison) {
	pushed := namesTouched(pairs)
	taken := map[*pb.ReviewLine]bool{}
	rechecks := 0
	for _, found := range p.History.Findings {
		earlier := &pb.EarlierFinding{Finding: proto.CloneOf(found)}
		home := locateEarlier(earlier, pairs, taken)
		p.input.Earlier = append(p.input.Earlier, earlier)

		stands := found.FixedIn == "" && found.Rule == ""
		placed := earlier.Fate == pb.Fate_FATE_KEPT || earlier.Fate == pb.Fate_FATE_EDITED
		if earlier.Recheck = stands && placed && rechecks < maxRechecks && mayBeFixed(found, home, pushed); !earlier.Recheck {
			continue
		}
		if rechecks++; len(home.touched) > 0 {
			earlier.Surroundings = p.surroundings(home.file, int(earlier.Finding.Line))
		}
	}
}

var (
	word       = regexp.MustCompile(`[\pL\pN_]+`)
	identifier = regexp.MustCompile(`[\pL_][\pL\pN_]{3,}`)
)

// namesTouched is nil if the push touched nothing.
func namesTouched(pairs []*comparison) (names map[string]bool) {
	for _, c := range pairs {
		for _, window := range c.windows() {
			if names == nil {
				names = map[string]bool{}
			}
			for _, line := range c.file.Hunks[window.Hunk].Lines[window.From:window.To] {
				for _, name := range identifier.FindAllString(line.Text, -1) {
					names[name] = true
				}
			}
		}
	}
	return names
}

// mayBeFixed spares a call for a finding that the push came nowhere near. A missing test is added elsewhere.
func mayBeFixed(found *pb.Finding, home *comparison, pushed map[string]bool) bool {
	mentioned := slices.ContainsFunc(identifier.FindAllString(found.Evidence+" "+found.Title, -1), func(name string) bool { return pushed[name] })
	return len(home.touched) > 0 || mentioned || found.Agent == "tests" && pushed != nil
}

// locateEarlier sets the finding's fate, path and line, and returns the file that it is in now, if any.
func locateEarlier(earlier *pb.EarlierFinding, pairs []*comparison, taken map[*pb.ReviewLine]bool) *comparison {
	found := earlier.Finding
	home := homeOf(found.Path, pairs)
	var instead replacement
	if home != nil {
		found.Path, found.PathQuoted, instead = home.file.Path, home.file.PathQuoted, home.became[found.Line]
	}
	if instead.same {
		earlier.Fate, found.Line = pb.Fate_FATE_KEPT, instead.first
		return home
	}
	// A line that moved, or was indented, shows in the alignment as gone here and new there.
	if c, line := movedTo(found, home, pairs, taken); line != nil {
		taken[line] = true
		earlier.Fate, found.Path, found.PathQuoted, found.Line = pb.Fate_FATE_KEPT, c.file.Path, c.file.PathQuoted, line.New
		return c
	}
	switch {
	case home != nil && !wholeDiffKnown(home.file):
		earlier.Fate = pb.Fate_FATE_UNKNOWN
	case instead.first > 0:
		earlier.Fate, earlier.FirstLine, earlier.LastLine = pb.Fate_FATE_EDITED, instead.first, instead.last
		found.Line = successor(found, home, instead)
	default:
		earlier.Fate, found.Line = pb.Fate_FATE_GONE, 0
	}
	return home
}

// successor is the replacing line that shares the most words with the finding's.
func successor(found *pb.Finding, home *comparison, instead replacement) int32 {
	old := word.FindAllString(found.Evidence, -1)
	best, most := instead.first, 0
	for _, line := range home.lines {
		if line.Old != 0 || line.New < instead.first || line.New > instead.last {
			continue
		}
		shared := len(slices.DeleteFunc(word.FindAllString(evidenceOf(line), -1), func(w string) bool { return !slices.Contains(old, w) }))
		if shared > most {
			best, most = line.New, shared
		}
	}
	return best
}

func homeOf(path string, pairs []*comparison) *comparison {
	for _, c := range pairs {
		if c.file.Path == path || c.before.GetPath() == path {
			return c
		}
	}
	return nil
}

// wholeDiffKnown is false where a line may be there although no trace shows it.
func wholeDiffKnown(file *pb.ReviewFile) bool {
	added := int32(0)
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if line.Old == 0 {
				added++
			}
		}
	}
	return added == file.AddedLines && file.SkipReason != reasonTooLarge
}

func movedTo(found *pb.Finding, home *comparison, pairs []*comparison, taken map[*pb.ReviewLine]bool) (*comparison, *pb.ReviewLine) {
	code := squeeze(found.Evidence)
	var places []*comparison
	if home != nil {
		places = append(places, home)
	}
	if len(code) >= minMovedBytes {
		places = append(places, pairs...)
	}
	for _, c := range places {
		for _, line := range c.lines {
			if line.Old == 0 && !line.Seen && !taken[line] && squeeze(evidenceOf(line)) == code {
				return c, line
			}
		}
	}
	return nil, nil
}

func evidenceOf(line *pb.ReviewLine) string {
	return clip(strings.TrimSpace(line.Text), maxEvidenceBytes)
}

// surroundings is the enclosing function, within a reach that keeps many findings in one call.
func (p *preparation) surroundings(file *pb.ReviewFile, line int) string {
	const reach = 20
	o := newOutline(file)
	if line > len(o.lines) {
		return ""
	}
	r := o.enclosing(line)
	first, last := max(1, min(r.first, line-pushContext), line-reach), min(max(r.last, line+pushContext), line+reach, len(o.lines))
	var text strings.Builder
	for n := first; n <= last; n++ {
		text.WriteString(renderLine(&pb.ReviewLine{Old: 1, New: int32(n), Text: shownLines(o.lines[n-1:n], maxEvidenceBytes)}))
	}
	return text.String()
}
