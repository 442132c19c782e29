package answer

import (
	"cmp"
	"html"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

type referenceKind int

const (
	toAddress referenceKind = iota
	toID
	toIssue
	toPath
	toLines
	// toName is a host or a commit: something that is real only if it was seen.
	toName
)

// reference is a stretch of the model's text that points at something, such as
// a file or an issue.
type reference struct {
	kind       referenceKind
	start, end int
	text       string
	// name is a path, or an issue's repository.
	name string
	// first and last are lines. An issue's number is first.
	first, last int
}

const (
	pathRune = `[\w\p{Latin}\p{Greek}\p{Cyrillic}.~@$+/\\-]`
	// routePart is how web frameworks name a folder or a file: [id], [...slug], [[...all]], (group) or (..).
	routePart = `(?:\\?\[(?:\\?\[)?(?:\.\.\.)?[\w=+-]+\\?\](?:\\?\])?|\\?\((?:[\w-]+|\.{1,3})\\?\))`
	// routePath matches a path with such parts. More of the path must follow
	// the last, so that "a.md[S1]" and "a.go(12)" end at the bracket.
	routePath = `(?:(?:` + pathRune + `*[/\\._-])?(?:` + routePart + `[._-]?)*` +
		routePart + `(?:[/\\]|[._-]?\w))+` + pathRune + `*`
	pathLines = `(?:(?::L?|#L)(\d+)(?:[-–]L?(\d+))?)?`
	lineRange = `(\d+)(?:\s*(?:[-–—~]|\.\.|to|through|and)\s*L?(\d+))?`
	lineWords = `lines?|l[ií]neas?|lignes?|zeilen?|linhas?|righe|riga`
)

var (
	webAddress = regexp.MustCompile(
		"(?i)(?:[a-z][a-z0-9+]*://|www\\.|mailto:)[^\\s<>`\"'\\[\\]\\x{3000}-\\x{9FFF}\\x{FF00}-\\x{FFEF}]+",
	)
	sourceIDs  = regexp.MustCompile(`[ \t]*[\[(【]\^?[Ss]\d+(?:\s*[,;]\s*[Ss]?\d+)*[\])】]`)
	issueMark  = regexp.MustCompile(`(?i)(?:([\w.-]+/[\w.-]+)?#|\bGH-)(\d+)`)
	issueWords = regexp.MustCompile(`(?i)(?:\b(?:issues?|PRs?|pull requests?|discussions?|tickets?|bug)` +
		`(?:/|:?\s+(?:(?:number|no\.|nr\.)\s*)?))()(\d+)\b`)
	pathToken = regexp.MustCompile(`(` + routePath + `|(?:\pL\.)?` + pathRune + `+)` + pathLines)
	lineMark  = regexp.MustCompile(`(?i)(?:\b(?:` + lineWords + `):?\s*L?|строк\pL*\s*|#L)` + lineRange +
		`|\bL(\d+)-L?(\d+)|(\d+)(?:\s*[-–~到至]\s*(\d+))?\s*行`)
	commitID = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
	hostName = regexp.MustCompile(
		`^(?:[\w.+-]+@)?(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai|co|xyz|ru|cn|example|invalid)(?:/|$)`,
	)
	hostAndPath = regexp.MustCompile(`(?i)^(?:[a-z0-9-]+\.)+([a-z]{2,})/.`)
	looseLines  = regexp.MustCompile(`^(?: ?\((\d+)(?:[-–](\d+))?\)|,? L(\d+)\b)`)
	extension   = regexp.MustCompile(`[^./]\.([A-Za-z][A-Za-z0-9]{0,9})$`)
	framework   = regexp.MustCompile(`^[A-Z][a-z0-9]+\.js$`)
	escaped     = regexp.MustCompile(`\\([[:punct:]])`)
	digits      = regexp.MustCompile(`\d+`)

	// fileExtensions make a word with no folder count as a file. Any other
	// ending is as likely to be a field or a method.
	fileExtensions = strings.Fields(
		`go py js jsx mjs cjs ts tsx java kt rs rb php cs cpp cc hpp c h swift scala sh ps1 sql proto
		md mdx rst adoc txt yml yaml toml json ini cfg conf xml gradle html css scss vue svelte tf lua dart ex exs pdf`,
	)
	usualFolders = strings.Fields(
		"src lib doc docs pkg internal cmd app tests config scripts examples packages .github . .. ~",
	)
)

// flatten returns text as a reader would see it, without markup, so that markup
// cannot hide a reference.
func flatten(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '*' || r == '`' || unicode.Is(unicode.Cf, r) || unicode.IsControl(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, html.UnescapeString(escaped.ReplaceAllString(strings.ReplaceAll(text, "~~", ""), "$1")))
}

// references returns the references in text, in order. Where two overlap, the
// more certain kind wins. The known paths, which must be sorted longest first,
// are found whatever characters they have.
func references(text string, known []string) []reference {
	var found []reference
	scan := func(pattern *regexp.Regexp, read func(ref *reference, groups []string) bool) {
		for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
			groups := make([]string, len(at)/2)
			for i := range groups {
				if at[2*i] >= 0 {
					groups[i] = text[at[2*i]:at[2*i+1]]
				}
			}
			ref := reference{start: at[0], end: at[1]}
			if !read(&ref, groups) {
				continue
			}
			overlaps := func(other reference) bool { return ref.start < other.end && other.start < ref.end }
			if !slices.ContainsFunc(found, overlaps) {
				ref.text = text[ref.start:ref.end]
				found = append(found, ref)
			}
		}
	}
	issue := func(ref *reference, groups []string) bool {
		ref.kind, ref.name, ref.first = toIssue, groups[1], number(groups[2])
		return true
	}
	scan(webAddress, func(ref *reference, groups []string) bool {
		ref.kind, ref.end = toAddress, ref.start+len(strings.TrimRight(groups[0], ".,;:!?)*_~"))
		return true
	})
	if len(known) > 0 {
		scan(anyOf(known), func(ref *reference, groups []string) bool {
			return readKnownPath(ref, groups, text[:ref.start], text[ref.end:])
		})
	}
	scan(sourceIDs, func(ref *reference, _ []string) bool {
		ref.kind = toID
		isFolder := strings.HasSuffix(text[:ref.start], "/") && strings.HasPrefix(text[ref.end:], "/")
		return !isFolder
	})
	scan(issueMark, issue)
	scan(pathToken, func(ref *reference, groups []string) bool {
		return readPath(ref, groups, text[:ref.start], text[ref.end:])
	})
	scan(issueWords, issue)
	scan(lineMark, func(ref *reference, groups []string) bool {
		ref.kind, ref.first = toLines, number(cmp.Or(groups[1], groups[3], groups[5]))
		ref.last = max(ref.first, number(cmp.Or(groups[2], groups[4], groups[6])))
		return true
	})
	scan(commitID, func(ref *reference, groups []string) bool {
		ref.kind = toName
		return strings.ContainsAny(groups[0], "abcdef") && strings.ContainsAny(groups[0], "0123456789")
	})
	slices.SortFunc(found, func(a, b reference) int { return a.start - b.start })
	return found
}

// readPath fills in a reference from a match of pathToken. It returns false if
// the match is neither a path nor a host.
func readPath(ref *reference, groups []string, before, after string) bool {
	name := groups[1]
	if groups[2] == "" {
		name = strings.TrimRight(name, `._-~\`)
		ref.end = ref.start + len(name)
	}
	ref.kind, ref.name = toPath, pathName(name)
	if groups[2] != "" {
		ref.first = number(groups[2])
		ref.last = max(ref.first, number(groups[3]))
	}
	host := hostAndPath.FindStringSubmatch(name)
	if hostName.MatchString(name) || host != nil && !slices.Contains(fileExtensions, host[1]) {
		ref.kind = toName
		return true
	}
	// Do not take code such as response.json() or rows[0].json for a file.
	isCode := strings.HasPrefix(after, "(") || strings.HasPrefix(name, "(") ||
		strings.HasPrefix(name, "[") && endsInPath.MatchString(before)
	isCall := isCode && !strings.Contains(ref.name, "/")
	lines := looseLines.FindStringSubmatch(after)
	if lines != nil && name == groups[0] && !isCall && looksLikePath(ref.name, false) {
		ref.first, ref.end = number(lines[1]+lines[3]), ref.end+len(lines[0])
		ref.last = max(ref.first, number(lines[2]))
	}
	return looksLikePath(strings.ReplaceAll(name, `\`, "/"), ref.first > 0) && !isCall
}

// looksLikePath reports whether name is likely to be a file or a folder.
// "and/or", "Node.js" and "os.path" are not.
func looksLikePath(name string, hasLines bool) bool {
	ending := extension.FindStringSubmatch(name)
	folder, rest, nested := strings.Cut(name, "/")
	switch {
	case !nested && ending == nil:
		return hasLines && strings.HasSuffix(name, "file")
	case !nested:
		return hasLines || slices.Contains(fileExtensions, ending[1]) && !framework.MatchString(name)
	case ending != nil || slices.Contains(usualFolders, folder):
		return true
	case hasLines:
		return strings.ContainsFunc(name, unicode.IsLetter)
	}
	isDeep := strings.Contains(rest, "/") && (folder == "" || strings.ContainsAny(name, "_-"))
	isDotFile := strings.HasPrefix(path.Base(name), ".")
	return isDeep && strings.ContainsFunc(name, unicode.IsLetter) || isDotFile
}

// number parses digits. It returns 0 for none, and the largest int for too
// many.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
