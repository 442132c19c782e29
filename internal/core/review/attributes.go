package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/assaybot/assay/internal/core/source"
)

// maxAttributesBytes keeps a huge list of patterns from being tried on every file.
const maxAttributesBytes = 256 << 10

type attributeState int

const (
	unspecified attributeState = iota
	set
	unset
)

// linguist is what .gitattributes says of a path.
type linguist struct{ generated, vendored attributeState }

type attributeRule struct {
	pattern    string
	attributes []string
}

// attributes reads the target branch's .gitattributes files, which a pull request cannot alter.
// They only decide what is skipped and reach no prompt, so they count even where they are withheld.
type attributes struct {
	change   source.Change
	byFolder map[string][]attributeRule
}

func (a *attributes) of(ctx context.Context, path string) (linguist, error) {
	var marks linguist
	for start := 0; a.change.Target != ""; {
		rules, err := a.rulesIn(ctx, path[:start])
		if err != nil {
			return marks, err
		}
		for _, rule := range rules {
			if doublestar.MatchUnvalidated(rule.pattern, path[start:]) {
				marks.apply(rule.attributes)
			}
		}
		slash := strings.IndexByte(path[start:], '/')
		if slash < 0 {
			break
		}
		start += slash + 1
	}
	return marks, nil
}

func (a *attributes) rulesIn(ctx context.Context, folder string) ([]attributeRule, error) {
	if rules, ok := a.byFolder[folder]; ok {
		return rules, nil
	}
	content, err := a.change.Repository.ReadFile(ctx, a.change.Target, folder+".gitattributes", maxAttributesBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, source.ErrTooLarge) {
		return nil, fmt.Errorf("read %q: %w", folder+".gitattributes", err)
	}
	var rules []attributeRule
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || !strings.Contains(line, "linguist-") {
			continue
		}
		written := strings.Fields(line)[0]
		pattern := written
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			written = quoted
			pattern, _ = strconv.Unquote(quoted)
		}
		// Git has no alternatives in braces.
		pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(pattern)
		rules = append(rules, attributeRule{anchor(pattern), strings.Fields(line[len(written):])})
	}
	a.byFolder[folder] = rules
	return rules, nil
}

func (l *linguist) apply(attributes []string) {
	for _, attribute := range attributes {
		name, value, _ := strings.Cut(attribute, "=")
		state := set
		switch {
		case strings.HasPrefix(name, "!"):
			state = unspecified
		case strings.HasPrefix(name, "-") || value == "false":
			state = unset
		}
		switch strings.TrimLeft(name, "-!") {
		case "linguist-generated":
			l.generated = state
		case "linguist-vendored":
			l.vendored = state
		}
	}
}

// anchor lets a pattern with no slash match at any depth.
func anchor(pattern string) string {
	if !strings.Contains(pattern, "/") {
		return "**/" + pattern
	}
	return strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
}
