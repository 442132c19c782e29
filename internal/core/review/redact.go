package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/phrase"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
	"github.com/assaybot/assay/pkg/finding"
)

const (
	// maxSecretFindings keeps a dump of keys from filling the stored review.
	maxSecretFindings = 500
	maxEvidenceBytes  = 500
)

// side is a file, or its hunks, on one side of the change.
type side struct {
	raw, masked []string
	// index turns a line's number into its place in raw and masked.
	index   func(number int) int
	secrets []secret.Match
}

// newSide masks the whole file, so that a hunk in the middle of a key is masked
// too. It falls back on the hunks if content does not hold their lines.
func (p *preparation) newSide(path, content string, hunks []diff.Hunk, number func(diff.Line) int) (s side, whole bool) {
	s = side{raw: strings.Split(content, "\n"), index: func(number int) int { return number - 1 }}
	var numbers []int
	var texts []string
	whole = content != ""
	for _, hunk := range hunks {
		for _, line := range hunk.Lines {
			if n := number(line); n > 0 {
				numbers, texts = append(numbers, n), append(texts, line.Text)
				whole = whole && n <= len(s.raw) && s.raw[n-1] == line.Text
			}
		}
	}
	if !whole {
		s.raw, content = texts, strings.Join(texts, "\n")
		s.index = func(number int) int {
			i, _ := slices.BinarySearch(numbers, number)
			return i
		}
	}
	content, s.secrets = p.known.Redact(path, content)
	s.masked = strings.Split(content, "\n")
	return s, whole
}

func oldNumber(line diff.Line) int { return line.Old }
func newNumber(line diff.Line) int { return line.New }

// redact reports a file's added secrets, and returns its hunks and its head masked.
func (p *preparation) redact(i int, base, head string) (hunks []*pb.ReviewHunk, maskedHead string) {
	file := p.files[i]
	before, _ := p.newSide(cmp.Or(file.OldPath, file.Path), base, file.Hunks, oldNumber)
	after, whole := p.newSide(file.Path, head, file.Hunks, newNumber)
	ids := finding.IDs(file.Path, after.masked)
	p.reportSecrets(i, after, ids)
	for _, hunk := range file.Hunks {
		lines := make([]*pb.ReviewLine, len(hunk.Lines))
		for n, line := range hunk.Lines {
			lines[n] = &pb.ReviewLine{Old: int32(line.Old), New: int32(line.New)}
			text := after.masked
			at := after.index(line.New)
			if line.New == 0 {
				text, at = before.masked, before.index(line.Old)
			} else if line.Old == 0 {
				lines[n].FindingId = ids[at]
			}
			// A model would quote a byte-order mark in any number of ways.
			shown := strings.TrimPrefix(text[at], "\ufeff")
			lines[n].Text, lines[n].Altered = strings.TrimSuffix(shown, "\r"), shown != line.Text
		}
		hunks = append(hunks, &pb.ReviewHunk{Lines: lines})
	}
	if whole {
		maskedHead = strings.Join(after.masked, "\n")
	}
	return hunks, maskedHead
}

// reportSecrets puts each secret's finding on the first of its lines that the change adds.
func (p *preparation) reportSecrets(i int, after side, ids []string) {
	entry, secrets := p.input.Files[i], after.secrets
	for _, hunk := range p.files[i].Hunks {
		for _, line := range hunk.Lines {
			if line.Old != 0 {
				continue
			}
			at := after.index(line.New)
			for len(secrets) > 0 && secrets[0].EndLine <= at {
				secrets = secrets[1:]
			}
			if len(secrets) == 0 || secrets[0].StartLine > at+1 {
				continue
			}
			if len(p.input.RuleFindings) == maxSecretFindings {
				p.note(fmt.Sprintf("The change adds more secrets than the %d that are listed.", maxSecretFindings))
				return
			}
			found := secretFinding(secrets[0])
			found.Id, found.Path, found.PathQuoted, found.Line, found.Evidence = ids[at], entry.Path, entry.PathQuoted, int32(line.New), after.masked[at]
			p.input.RuleFindings, secrets = append(p.input.RuleFindings, found), secrets[1:]
		}
	}
}

func secretFinding(match secret.Match) *pb.Finding {
	found := &pb.Finding{
		Agent:    security,
		Rule:     match.Rule,
		Severity: pb.Severity_SEVERITY_MAJOR,
		Title:    "Hard-coded secret (" + match.Rule + ")",
		Body: match.Description + " If it is real, revoke it, since it stays in the history even when the line is removed, " +
			"and read its replacement from the environment or a secret store. If it is not, put `gitleaks:allow` in a comment on this line.",
	}
	// The generic rule goes by a name and randomness alone, and is wrong more often.
	if match.Rule != "generic-api-key" {
		found.Severity = pb.Severity_SEVERITY_CRITICAL
		found.FailingPath = "Anyone who can read this repository, a fork or a clone copies the credential and acts as its owner."
	}
	return found
}

// scanUnread looks for secrets in the hunks that no model will see. Files that
// the settings exclude get no findings, but their secrets are masked elsewhere all the same.
func (p *preparation) scanUnread(ctx context.Context) error {
	unscanned := 0
	for i, entry := range p.input.Files {
		if err := ctx.Err(); err != nil {
			return err
		}
		file := p.files[i]
		if file.TooLarge && file.Status != diff.Deleted && entry.SkipReason != reasonExcluded {
			unscanned++
		}
		alreadyScanned := len(entry.Hunks) > 0 || slices.ContainsFunc(p.input.RuleFindings, func(f *pb.Finding) bool { return f.Path == entry.Path })
		if alreadyScanned || len(file.Hunks) == 0 {
			continue
		}
		p.newSide(cmp.Or(file.OldPath, file.Path), "", file.Hunks, oldNumber)
		if after, _ := p.newSide(file.Path, "", file.Hunks, newNumber); len(after.secrets) > 0 && entry.SkipReason != reasonExcluded {
			p.reportSecrets(i, after, finding.IDs(file.Path, after.masked))
		}
	}
	if unscanned > 0 {
		p.note(fmt.Sprintf("The secret scan left out %s too large to compare.", phrase.Count(unscanned, "file")))
	}
	return nil
}

// scrub runs once every secret is known. It masks them where they stand bare,
// and only then cuts and re-encodes text, which would hide them from it.
func (p *preparation) scrub() {
	title, _ := p.known.Redact("", p.Title)
	p.input.Description = clean(&p.known, p.Description, p.shares.description)
	p.input.Title = oneLine(clean(&p.known, title, maxTitleBytes))
	for _, issue := range p.Issues {
		p.input.Issues = append(p.input.Issues, &pb.LinkedIssue{
			Number: issue.Number, Title: oneLine(clean(&p.known, issue.Title, maxTitleBytes)),
			Body: clean(&p.known, issue.Body, max(p.shares.description/len(p.Issues), maxTitleBytes)),
		})
	}
	for _, found := range p.input.RuleFindings {
		found.Evidence = clean(&p.known, found.Evidence, maxEvidenceBytes)
	}
	for _, entry := range p.input.Files {
		entry.Head = []byte(p.known.Scrub(string(entry.Head)))
		cut := 0
		for _, hunk := range entry.Hunks {
			for _, line := range hunk.Lines {
				shown := visible(validUTF8(p.known.Scrub(line.Text)))
				if len(shown) > p.lineLimit() && line.Old == 0 {
					cut++
				}
				shown = clip(shown, p.lineLimit())
				line.Text, line.Altered = shown, line.Altered || shown != line.Text
			}
		}
		if cut > 0 && entry.SkipReason == "" {
			entry.SkipReason = fmt.Sprintf("read, but for the end of %s over %d bytes", phrase.Count(cut, "line"), p.lineLimit())
		}
	}
}

func (p *preparation) note(text string) {
	if !slices.Contains(p.input.Notes, text) {
		p.input.Notes = append(p.input.Notes, text)
	}
}
