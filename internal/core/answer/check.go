package answer

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/secret"
)

const (
	// With its links and its list of sources, a longer text would not fit in a comment.
	maxAnswerBytes = 8 << 10
	maxCitations   = 40
	maxLabels      = 3
	adviceNote     = "General advice, not from this project's sources:"

	// Either part of a link may be a path with a route's brackets.
	linkLabel  = `(?:[^\[\]]|` + routePart + `[/.])*`
	linkTarget = `(?:[^\s()<>]|` + routePart + `)*[./#:](?:[^\s()<>]|` + routePart + `)*`
)

var (
	codeSpan   = regexp.MustCompile("``.+?``|`[^`]+`")
	codeOrLink = regexp.MustCompile(codeSpan.String() +
		`|!?\[(` + linkLabel + `)\]\(\s*<?(` + linkTarget + `)>?(?:\s+"[^"]*")?\s*\)`)
	codeOrNumber = regexp.MustCompile(codeSpan.String() + `|(^|[\s.\]])\[\^?([1-9]\d?)\]`)
	knownBug     = regexp.MustCompile(`(?i)\bknown\s+(?:bug|issue|problem|regression|limitation)`)
	denial       = regexp.MustCompile(
		`(?i)(?:\b(?:no|not|any|(?:whether|if) (?:this|that|it)(?: is|'s))|n't)\s+(?:an?\s+)?known\s`,
	)
)

// checker rewrites the model's text so that it refers only to what is real.
type checker struct {
	*run
	// nonce starts the word that stands for a citation while the text is made safe.
	nonce string
	// asking is set for a request for detail, which may name any file of the asker's own.
	asking bool
	// paths are the real ones in the reply that have unusual characters.
	paths     []string
	citations []citation
	sources   []Source
	removed   []string
}

type citation struct {
	source int
	// wording is what the model called the source. It is empty for a bare id.
	wording string
}

func (r *run) conclude(ctx context.Context, reply reply) Result {
	result := Result{Outcome: Declined, Flags: reply.flags}
	for _, label := range r.Labels {
		chosen := slices.ContainsFunc(
			reply.Labels, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), label) },
		)
		if chosen && len(result.Labels) < maxLabels {
			result.Labels = append(result.Labels, label)
		}
	}
	if reply.Action == decline {
		return result
	}
	c := &checker{run: r, nonce: "X" + rand.Text(), asking: reply.Action == askForDetail}
	c.paths = r.unusualPaths(ctx, reply.Answer+"\n"+reply.Advice+"\n"+strings.Join(reply.Sources, "\n"))
	text := c.check(ctx, reply.Answer)
	if text != "" && len(c.sources) == 0 && len(c.removed) == 0 {
		// After a removal there is no telling whether the listed sources were for the rest.
		text += c.citeListed(ctx, reply.Sources)
	}
	supported := len(c.sources) > 0
	advice := c.check(ctx, reply.Advice)
	result.Removed = c.removed
	switch {
	case text != "" && reply.Action == askForDetail:
		result.Outcome = NeedsDetail
	case text != "" && supported:
		result.Outcome = Answered
	case text+advice != "":
		result.Outcome, text, advice = Unsupported, "", paragraphs(text, advice)
	default:
		return result
	}
	result.Sources = c.sources
	result.Text, result.Markdown = c.plain(text), c.markdown(text)
	if advice != "" {
		result.Text = paragraphs(result.Text, adviceNote, c.plain(advice))
		result.Markdown = paragraphs(result.Markdown, "_"+adviceNote+"_", c.markdown(advice))
	}
	result.Markdown = paragraphs(result.Markdown, c.list())
	return result
}

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// check drops each sentence and each block of code that refers to something invented, since its claim rests on that.
func (c *checker) check(ctx context.Context, text string) string {
	var out strings.Builder
	for _, block := range splitBlocks(corpus.Clip(secret.Mask(text), maxAnswerBytes)) {
		var kept string
		if block.code && c.verify(ctx, block.text) {
			kept = block.text
		} else if !block.code {
			for _, sentence := range splitSentences(block.text) {
				if sentence = c.unlink(ctx, sentence); c.verify(ctx, sentence) {
					kept += c.link(ctx, sentence)
				}
			}
		}
		if kept != "" || block.text == "" {
			out.WriteString(block.prefix + strings.TrimRight(kept, " \n") + "\n")
		}
	}
	checked := strings.TrimSpace(out.String())
	if !strings.ContainsFunc(c.expand(checked, func(citation) string { return "" }), isAlphanumeric) {
		return ""
	}
	return checked
}

// unlink takes apart the model's own links, and reads a bare [1] as the id that it stands for.
func (c *checker) unlink(ctx context.Context, sentence string) string {
	sentence = codeOrLink.ReplaceAllStringFunc(sentence, func(match string) string {
		parts := codeOrLink.FindStringSubmatch(match)
		label, target := parts[1], parts[2]
		if target == "" {
			return match
		}
		if sourceIDs.MatchString("[" + label + "]") {
			return "[" + label + "]"
		}
		if cited := c.named(ctx, target); len(cited) > 0 {
			if i := slices.IndexFunc(c.evidence.sources, cited[0].sameAs); i >= 0 {
				return fmt.Sprintf("%s [S%d]", label, i+1)
			}
			return label + " (" + target + ")"
		}
		c.remove(target)
		return label
	})
	for range 2 { // A match takes the bracket that the next one starts with.
		sentence = codeOrNumber.ReplaceAllStringFunc(sentence, func(match string) string {
			if parts := codeOrNumber.FindStringSubmatch(match); parts[2] != "" {
				return parts[1] + "[S" + parts[2] + "]"
			}
			return match
		})
	}
	return sentence
}

// named gives the sources that a text names, if it is one reference and no more.
func (c *checker) named(ctx context.Context, text string) []Source {
	if refs := references(text, c.paths); len(refs) == 1 && refs[0].text == text {
		cited, _ := c.resolve(ctx, refs[0], nil)
		return cited
	}
	return nil
}

func (c *checker) verify(ctx context.Context, text string) bool {
	flat := flatten(text)
	refs := references(flat, c.paths)
	var beside []string
	ok, cites := true, false
	for _, ref := range refs {
		cited, _ := c.resolve(ctx, ref, nil)
		cites = cites || len(cited) > 0
		if ref.kind == toPath {
			beside = append(beside, ref.name)
		}
		for _, s := range cited {
			if s.Path != "" && !slices.ContainsFunc(refs, func(ref reference) bool { return ref.kind == toPath }) {
				beside = append(beside, s.Path)
			}
		}
	}
	for _, ref := range refs {
		askersOwn := ref.kind == toPath && ref.first == 0 && !strings.Contains(ref.name, "/") &&
			(c.asking || strings.HasSuffix(strings.ToLower(flat[:ref.start]), "your "))
		if _, exists := c.resolve(ctx, ref, beside); !exists && !askersOwn {
			ok = false
			c.remove(ref.text)
		}
	}
	if claim := knownBug.FindString(flat); claim != "" && !cites && !denial.MatchString(flat) {
		ok = false
		c.remove(claim)
	}
	return ok
}

func (c *checker) remove(text string) {
	if text = brief(strings.TrimSpace(text)); !slices.Contains(c.removed, text) {
		c.removed = append(c.removed, text)
	}
}
