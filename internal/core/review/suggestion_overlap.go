package review

import (
	"slices"
	"strings"
)

// withoutRepeats trims a suggestion that copies the lines above or below its range, which would then run twice.
// It also reports whether what is left still seems to repeat one of them.
func withoutRepeats(lines, replaced, above, below []string) (trimmed []string, repeats bool) {
	lines, repeatsAbove := trimStart(lines, replaced, above)
	lines, repeatsBelow := trimStart(reversed(lines), reversed(replaced), reversed(below))
	return reversed(lines), repeatsAbove || repeatsBelow
}

// trimStart does the work of withoutRepeats for the lines above the range.
func trimStart(lines, replaced, above []string) (trimmed []string, repeats bool) {
	same := func(a, b string) bool { return strings.TrimSuffix(a, "\r") == strings.TrimSuffix(b, "\r") }
	for n := min(len(lines), len(above)); n > 0; n-- {
		// If the replaced range itself starts with those lines, they are not a
		// copy.
		kept := n <= len(replaced) && slices.Equal(lines[:n], replaced[:n])
		if !kept && slices.EqualFunc(lines[:n], above[len(above)-n:], same) {
			lines = lines[n:]
			break
		}
	}
	for _, neighbour := range slices.Backward(above) {
		if squeeze(neighbour) != "" {
			// Ignore a lone bracket or "end", which repeats in any code.
			isStatement := identifier.MatchString(neighbour) || strings.ContainsAny(neighbour, "=(")
			return lines, isStatement && occurrences(lines, neighbour) > occurrences(replaced, neighbour)
		}
	}
	return lines, false
}

func occurrences(lines []string, wanted string) (count int) {
	for _, line := range lines {
		if squeeze(line) == squeeze(wanted) {
			count++
		}
	}
	return count
}

func reversed(lines []string) []string {
	lines = slices.Clone(lines)
	slices.Reverse(lines)
	return lines
}
