package diff

import "slices"

// AddedLine returns line n of the new file, if the change added it.
func (f File) AddedLine(n int) (Line, bool) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if line.New == n && line.Old == 0 {
				return line, true
			}
			if line.New > n {
				return Line{}, false
			}
		}
	}
	return Line{}, false
}

// InOneHunk reports whether one hunk shows all the lines of the new file from
// start to end inclusive, which GitHub requires of a comment's range.
func (f File) InOneHunk(start, end int) bool {
	if start < 1 || end < start {
		return false
	}
	return slices.ContainsFunc(f.Hunks, func(hunk Hunk) bool {
		return hunk.shows(start) && hunk.shows(end)
	})
}

func (h Hunk) shows(n int) bool {
	return slices.ContainsFunc(h.Lines, func(line Line) bool { return line.New == n })
}

// NewNumber returns the number that a line of the old file has in the new one.
// It reports false if the line was removed or rewritten, or if the file's lines
// are unknown. A patch does not say where a file ends, so that is not checked.
func (f File) NewNumber(old int) (int, bool) {
	if old < 1 || f.Status == Added || f.Status == Deleted || f.Binary || f.TooLarge {
		return 0, false
	}
	shift := 0
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			switch {
			case line.Old == old:
				return line.New, line.New != 0
			case line.Old > old, line.Old == 0 && line.New > old+shift:
				return old + shift, true
			case line.Old == 0:
				shift++
			case line.New == 0:
				shift--
			}
		}
	}
	return old + shift, true
}
