package githubtest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The diff is git's own, read without the product's diff package, so that a fault there cannot hide itself.

// span is the lines from first to last.
type span struct{ first, last int }

func (s span) holds(line int) bool { return s.first <= line && line <= s.last }

// hunk has a span for each side, LEFT and RIGHT.
type hunk map[string]span

// blobPair is a file before and after. A side on which it is absent is all zeros.
type blobPair struct{ before, after string }

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@`)

// changedFiles compares a commit with its merge base. A renamed file goes by its new path.
func (p *Pull) changedFiles(commit string) (map[string]blobPair, error) {
	output, err := p.Repo.git("", "diff", "--raw", "-z", "--no-abbrev", "--find-renames", p.baseSHA+"..."+commit)
	files := map[string]blobPair{}
	for fields := strings.Split(output, "\x00"); len(fields) > 2; {
		facts, paths := strings.Fields(fields[0]), 1
		if strings.HasPrefix(facts[4], "R") {
			paths = 2
		}
		// JSON has no other way to name a path that is not UTF-8.
		files[string([]rune(fields[paths]))] = blobPair{facts[2], facts[3]}
		fields = fields[1+paths:]
	}
	return files, err
}

func (r *Repo) hunks(file blobPair) ([]hunk, error) {
	blobs := []string{file.before, file.after}
	for i, blob := range blobs {
		if strings.Trim(blob, "0") == "" {
			empty, err := r.git("", "hash-object", "-w", "--stdin")
			if err != nil {
				return nil, err
			}
			blobs[i] = strings.TrimSpace(empty)
		}
	}
	patch, err := r.git("", "diff", "--unified=3", blobs[0], blobs[1])
	var hunks []hunk
	for _, header := range hunkHeader.FindAllStringSubmatch(patch, -1) {
		hunks = append(hunks, hunk{"LEFT": parseSpan(header[1], header[2]), "RIGHT": parseSpan(header[3], header[4])})
	}
	return hunks, err
}

// parseSpan is given digits only.
func parseSpan(start, count string) span {
	first, _ := strconv.Atoi(start)
	length, _ := strconv.Atoi(cmp.Or(count, "1"))
	return span{first, first + length - 1}
}

// anchorProblem gives GitHub's words for the first comment that it cannot place. They never say which.
func (p *Pull) anchorProblem(commit string, comments []draftComment) (string, error) {
	if len(comments) == 0 {
		return "", nil
	}
	files, err := p.changedFiles(commit)
	if err != nil {
		return "", err
	}
	for _, comment := range comments {
		file, changed := files[comment.Path]
		if !changed {
			return "Path could not be resolved", nil
		}
		hunks, err := p.Repo.hunks(file)
		if err != nil {
			return "", err
		}
		if !slices.ContainsFunc(hunks, comment.liesIn) {
			return "Line could not be resolved", nil
		}
	}
	return "", nil
}

func (c draftComment) liesIn(h hunk) bool {
	side := cmp.Or(c.Side, "RIGHT")
	if c.Line < 1 || !h[side].holds(c.Line) {
		return false
	}
	startSide := cmp.Or(c.StartSide, side)
	return c.StartLine == 0 || (h[startSide].holds(c.StartLine) && (startSide != side || c.StartLine < c.Line))
}
