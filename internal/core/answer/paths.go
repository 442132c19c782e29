package answer

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// plainPath matches a path that pathToken reads whole without knowing of it.
	plainPath = regexp.MustCompile(`^` + pathRune + `+$`)
	// endsInPath matches text that a path directly after it would be a part of.
	endsInPath = regexp.MustCompile(`(?:[\w\p{Latin}\p{Greek}\p{Cyrillic}@+-]|[^.]/)$`)
	// markdownEscape is the backslash that a model puts before a route's brackets.
	markdownEscape = regexp.MustCompile(`\\([\[\]()$])`)
)

// unusualPaths lists the real paths that a text may name and that no pattern could find the ends of, such as
// "docs/user guide.md". Cut short, such a name would be taken for another file's.
func (r *run) unusualPaths(ctx context.Context, text string) []string {
	var paths []string
	for _, s := range r.evidence.sources {
		paths = append(paths, s.Path)
	}
	// Opening a repository can take long, so it is done only for a name that is not one of those.
	unsure := func(ref reference) bool { return ref.kind == toPath && !slices.Contains(paths, ref.name) }
	if slices.ContainsFunc(references(flatten(text), nil), unsure) {
		if t, err := r.open(ctx, r.Tools.Repositories[0]); err == nil {
			for _, file := range t.files {
				paths = append(paths, file.Path)
			}
		}
	}
	var unusual []string
	for _, path := range paths {
		// A model may leave out the first folders.
		for ; path != "" && !plainPath.MatchString(path); _, path, _ = strings.Cut(path, "/") {
			if utf8.ValidString(path) && strings.ContainsAny(path, "./") && strings.Contains(text, path) {
				unusual = append(unusual, path)
			}
		}
	}
	slices.SortFunc(unusual, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(unusual)
}

// anyOf matches one of the paths, the first that fits, with the same groups as pathToken.
func anyOf(paths []string) *regexp.Regexp {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = regexp.QuoteMeta(path)
	}
	return regexp.MustCompile(`((?:\./)?(?:` + strings.Join(quoted, "|") + `))` + pathLines)
}

// readKnownPath refuses a match that is only the middle of a longer name.
func readKnownPath(ref *reference, groups []string, before, after string) bool {
	ref.kind, ref.name = toPath, strings.TrimPrefix(groups[1], "./")
	if groups[2] != "" {
		ref.first = number(groups[2])
		ref.last = max(ref.first, number(groups[3]))
	}
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, "./-"))
	return !endsInPath.MatchString(before) && !inWord(next)
}

// pathName is a path as git has it, whether it was written for Windows or escaped for Markdown.
func pathName(written string) string {
	if strings.Contains(written, "/") || strings.HasPrefix(written, `\[`) {
		written = markdownEscape.ReplaceAllString(written, "$1")
	}
	return strings.TrimPrefix(strings.ReplaceAll(written, `\`, "/"), "./")
}
