package review

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/finding"
	"github.com/assaybot/assay/pkg/syntax"
)

// Why a finding is dropped.
const (
	dropMalformed  = "the model's finding is malformed"
	dropNotInDiff  = "the file is not in the diff"
	dropNotShown   = "the file was not among those shown to the model"
	dropNotAdded   = "the line is not one of the changed lines shown to the model"
	dropNoEvidence = "the quoted evidence is not on that line"
	dropFormatting = "it is only about formatting"
	dropBelow      = "it is below the minimum severity"
	dropBuilds     = "it says that the code does not build, but the tests built and passed"
)

const (
	maxBodyBytes = 4000
	maxPathBytes = 4096
	// minEvidenceBytes keeps a bracket or a letter, which any line may hold, from passing for a quotation.
	minEvidenceBytes = 3
)

var (
	copiedPrefix = regexp.MustCompile(`^\s*[+-]?\s*\d+\s*\| ?`)
	// loosePrefix may also be code, so evidence is tried with and without it.
	loosePrefix = regexp.MustCompile(`^\s*(?:[+-]?\s*L?\d+\s*[|:]?|[+-])`)
	fence       = regexp.MustCompile("(?s)^\\s*```[\\w+#-]*\r?\n(.*?)\r?\n\\s*```\\s*$")

	severityAliases = map[string]string{
		"blocker": "critical", "high": "major", "error": "major",
		"medium": "minor", "warning": "minor", "low": "minor", "info": "minor", "nit": "minor",
	}
)

// place is a line among those of its excerpt.
type place struct {
	file    *pb.ReviewFile
	excerpt *pb.ReviewExcerpt
	lines   []*pb.ReviewLine
	at      int
}

func (p place) hunk() []*pb.ReviewLine { return p.file.Hunks[p.excerpt.Hunk].Lines }

// ground turns a model's claim into a finding, and gives the reason to drop it, if there is one.
func (r *reading) ground(raw json.RawMessage) (found *pb.Finding, reason string) {
	var c claim
	err := json.Unmarshal(raw, &c)
	name := strings.ToLower(strings.TrimSpace(c.Severity))
	severity, rated := finding.ParseSeverity(cmp.Or(severityAliases[name], name))
	evidence := r.known.Mask(c.Evidence)
	found = &pb.Finding{
		Agent:       r.agent,
		Path:        clean(r.known, c.Path, maxPathBytes),
		Line:        c.Line,
		Severity:    pb.Severity(severity),
		Title:       oneLine(clean(r.known, c.Title, maxTitleBytes)),
		Body:        clean(r.known, c.Body, maxBodyBytes),
		Evidence:    clip(validUTF8(evidence), maxEvidenceBytes),
		FailingPath: clean(r.known, c.FailingPath, maxBodyBytes),
	}
	if r.input.SmallPush && slices.Contains(r.input.Specialists, c.Agent) {
		found.Agent = c.Agent
	}
	switch {
	case err != nil:
		return found, dropMalformed + ": a field has the wrong type"
	case !rated:
		return found, dropMalformed + ": it has no known severity"
	case found.Title == "" || found.Body == "" || found.Path == "":
		return found, dropMalformed + ": it lacks a path, a title or a body"
	case c.Line == 0:
		return found, dropMalformed + ": it names no line"
	case strings.TrimSpace(c.Evidence) == "":
		return found, dropMalformed + ": it quotes no code"
	}
	where, reason := r.locate(c.Path, c.Line, evidence)
	if reason != "" {
		return found, reason
	}
	line := where.lines[where.at]
	found.Id, found.Path, found.PathQuoted = line.FindingId, where.file.Path, where.file.PathQuoted
	found.Evidence = evidenceOf(line)
	if line.New == 0 {
		anchorAtGap(found, where.hunk(), line, c.Line)
	}
	found.ClaimsBuildFailure = (c.ClaimsBuildFailure || saysBuildFails(found.Title+". "+found.Body)) &&
		!isBrokenScript(where.file)
	if found.Severity == pb.Severity_SEVERITY_CRITICAL && !isConcrete(found.FailingPath) {
		found.Severity, found.FailingPath = pb.Severity_SEVERITY_MAJOR, ""
	}
	onlySpacing := false
	// A suggestion replaces lines of the head, so it needs a claim that named one.
	if found.Line == c.Line && !found.OnBase {
		found.Suggestion, onlySpacing = r.suggest(c, where)
	}
	switch {
	case found.Agent == style && (onlySpacing || aboutFormatting.MatchString(found.Title)):
		return found, dropFormatting
	case found.Severity < r.input.MinSeverity:
		return found, dropBelow
	}
	return found, ""
}

// isBrokenScript is true of a file that does not parse, and that passing tests may simply not have loaded.
func isBrokenScript(file *pb.ReviewFile) bool {
	parsed, ok := syntax.Parse(file.Path, file.Head)
	return ok && parsed.Errors > 0 && slices.Contains([]string{"python", "javascript", "ruby", "php"}, parsed.Language)
}

// locate finds the changed line that a claim accuses. It never moves a finding:
// one that names the wrong line may be wrong in other ways too.
func (r *reading) locate(path string, number int32, evidence string) (place, string) {
	index := findFile(r.input.Files, path)
	if index < 0 {
		return place{}, dropNotInDiff
	}
	reason := dropNotShown
	var excerpts []place
	for _, excerpt := range r.batch.Excerpts {
		if int(excerpt.File) == index {
			reason = dropNotAdded
			where := place{file: r.input.Files[index], excerpt: excerpt, lines: linesOf(r.input, excerpt)}
			excerpts = append(excerpts, where)
		}
	}
	// One number can name an added line and a removed one. The quotation decides.
	for _, accuse := range []func(place, int32, string) (int, bool){accuseAddition, accuseRemoval} {
		for _, where := range excerpts {
			at, named := accuse(where, number, evidence)
			if at >= 0 {
				where.at = at
				return where, ""
			}
			if named {
				reason = dropNoEvidence
			}
		}
	}
	return place{}, reason
}

// accuseAddition gives the index of the added line that is named and quoted, or -1, and whether one is named.
func accuseAddition(where place, number int32, evidence string) (at int, named bool) {
	where.at = slices.IndexFunc(where.lines, func(l *pb.ReviewLine) bool { return l.Old == 0 && l.New == number })
	if where.at >= 0 && !quotes(evidence, where) {
		return -1, true
	}
	return where.at, where.at >= 0
}

// findFile forgives the usual decorations of a path, but prefers an exact match.
func findFile(files []*pb.ReviewFile, path string) int {
	bare := strings.Trim(path, " `")
	for _, name := range []string{path, `"` + path + `"`, bare, strings.TrimPrefix(bare, "./"), strings.TrimPrefix(bare, "/"), strings.TrimPrefix(bare, "b/")} {
		named := func(f *pb.ReviewFile) bool {
			return f.Path == name || strings.HasPrefix(name, `"`) && label(f.Path) == name
		}
		if i := slices.IndexFunc(files, named); i >= 0 {
			return i
		}
	}
	return -1
}

// quotes reports whether evidence is code of the excerpt that takes in the accused line.
func quotes(evidence string, where place) bool {
	var side, all strings.Builder
	var start, end int
	removed := where.lines[where.at].New == 0
	for i, line := range where.lines {
		code := squeeze(line.Text)
		if i == where.at {
			start, end = side.Len(), side.Len()+len(code)
		}
		if removed && line.Old > 0 || !removed && line.New > 0 {
			side.WriteString(code)
		}
		all.WriteString(code)
	}
	accused := side.String()[start:end]
	if accused == "" {
		return false
	}
	covers := func(quote string) bool {
		return quote == accused || len(quote) >= minEvidenceBytes &&
			strings.Contains(side.String()[max(0, start-len(quote)+1):min(side.Len(), end+len(quote)-1)], quote)
	}
	absent := func(quote string) bool { return !strings.Contains(all.String(), quote) }
	bare := strings.Trim(fence.ReplaceAllString(evidence, "$1"), " `")
	for _, pieces := range [][]string{piecesOf(evidence, nil), piecesOf(bare, copiedPrefix), piecesOf(bare, loosePrefix)} {
		// A quotation may skip lines, or take in removed ones.
		onLine := func(piece string) bool { return strings.Contains(accused, piece) && covers(piece) }
		if covers(strings.Join(pieces, "")) ||
			slices.ContainsFunc(pieces, onLine) && !slices.ContainsFunc(pieces, absent) {
			return true
		}
	}
	return false
}

func piecesOf(evidence string, prefix *regexp.Regexp) (pieces []string) {
	for line := range strings.Lines(evidence) {
		if prefix != nil {
			line = prefix.ReplaceAllString(line, "")
			line = strings.TrimRight(strings.TrimSuffix(strings.TrimSpace(line), "..."), "⋮"+ellipsis)
		}
		if piece := squeeze(line); piece != "" {
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
