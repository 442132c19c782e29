package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

// Shorter code, such as a lone return, stands in many files without having moved there.
const minMovedBytes = 12

// placeEarlier finds the line of each earlier finding of a model in the current head,
// and picks those that a model is to judge.
func (p *preparation) placeEarlier(ctx context.Context, pairs []*comparison) error {
	pushed := namesTouched(pairs)
	taken := map[*pb.ReviewLine]bool{}
	rechecks := 0
	for _, old := range p.History.Findings {
		if old.Rule != "" {
			continue
		}
		found := p.scrubbed(old)
		earlier := &pb.EarlierFinding{Finding: found}
		home := locateEarlier(earlier, pairs, taken)
		earlier.Withheld = p.reader.Withholds(old.Path) != "" || p.reader.Withholds(found.Path) != ""
		p.input.Earlier = append(p.input.Earlier, earlier)
		if found.FixedIn != "" || earlier.Withheld || earlier.Fate == pb.Fate_FATE_UNKNOWN {
			continue
		}
		justGone := earlier.Fate == pb.Fate_FATE_GONE && old.Line != 0
		inDoubt := found.AwaitsJudgement || justGone || earlier.Fate == pb.Fate_FATE_EDITED
		found.AwaitsJudgement = inDoubt || mayBeFixed(found, home, pushed)
		if !found.AwaitsJudgement || rechecks == maxRechecks {
			continue
		}
		rechecks++
		earlier.Recheck = true
		if !inDoubt && !home.wasTouched() && earlier.Fate != pb.Fate_FATE_GONE {
			continue
		}
		var err error
		earlier.Surroundings, err = p.surroundings(ctx, found.Path, home, int(cmp.Or(found.Line, old.Line)))
		if err != nil {
			return err
		}
	}
	return nil
}

// scrubbed copies a finding, without the values that have turned out to be secrets since it was written.
func (p *preparation) scrubbed(old *pb.Finding) *pb.Finding {
	found := proto.CloneOf(old)
	for _, text := range []*string{&found.Title, &found.Body, &found.Evidence, &found.FailingPath} {
		*text = p.reader.Scrub(*text)
	}
	return found
}

func (c *comparison) wasTouched() bool { return c != nil && len(c.touched) > 0 }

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
	mentioned := slices.ContainsFunc(
		identifier.FindAllString(found.Evidence+" "+found.Title, -1), func(name string) bool { return pushed[name] },
	)
	return home.wasTouched() || mentioned || found.Agent == "tests" && pushed != nil
}

// locateEarlier sets the finding's fate, path and line, and returns the file that it is in now, if any.
func locateEarlier(earlier *pb.EarlierFinding, pairs []*comparison, taken map[*pb.ReviewLine]bool) *comparison {
	found := earlier.Finding
	home := homeOf(found.Path, pairs)
	if found.RemovedLine != 0 {
		locateRemoval(earlier, home)
		return home
	}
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
		shared := len(slices.DeleteFunc(
			word.FindAllString(evidenceOf(line), -1), func(w string) bool { return !slices.Contains(old, w) },
		))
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
	changed := int32(0)
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			if isChanged(line) {
				changed++
			}
		}
	}
	return changed == file.AddedLines+file.RemovedLines && file.SkipReason != reasonTooLarge
}

func movedTo(
	found *pb.Finding, home *comparison, pairs []*comparison, taken map[*pb.ReviewLine]bool,
) (*comparison, *pb.ReviewLine) {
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

// surroundings is the head's code at a line. It reads a file that the change no longer holds, too.
func (p *preparation) surroundings(ctx context.Context, path string, home *comparison, line int) (string, error) {
	if home != nil && len(home.file.Head) > 0 {
		return codeAround(home.file, line), nil
	}
	content, err := p.reader.ReadFile(ctx, p.Change.Head, path, maxFileBytes)
	switch {
	case errors.Is(err, source.ErrTooLarge):
		return "", nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("read %q: %w", path, err)
	case len(content) == 0:
		return renderLine(&pb.ReviewLine{Old: 1, New: 1, Text: "(The file is now empty, or gone.)"}), nil
	}
	return codeAround(&pb.ReviewFile{Path: path, Head: content}, line), nil
}

// codeAround is the enclosing function, within a reach that keeps many findings in one call.
func codeAround(file *pb.ReviewFile, line int) string {
	const reach = 20
	o := newOutline(file)
	line = max(1, min(line, len(o.lines)))
	r := o.enclosing(line)
	first, last := max(1, min(r.first, line-pushContext), line-reach), min(
		max(r.last, line+pushContext), line+reach, len(o.lines),
	)
	var text strings.Builder
	for n := first; n <= last; n++ {
		text.WriteString(
			renderLine(&pb.ReviewLine{Old: 1, New: int32(n), Text: shownLines(o.lines[n-1:n], maxEvidenceBytes)}),
		)
	}
	return text.String()
}
