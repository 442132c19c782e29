package settings

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/textfile"
)

const (
	// maxDepth is well above any valid file. It also stops an alias that holds itself.
	maxDepth = 16
	// maxExpandedBytes keeps aliases from blowing a small file up in memory, queues and prompts.
	maxExpandedBytes = 4 * MaxFileBytes
	// maxGuesses bounds how often a broken file is parsed again to find the line at fault.
	maxGuesses = 8

	noBreakSpaces = "this line holds no-break spaces, as text copied from a web page does; use plain ones"
)

var (
	yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	// The parser's own words for these mistakes do not point at them. Those that are not certain are fine inside a long
	// text.
	commonMistakes = []struct {
		line    *regexp.Regexp
		certain bool
		message string
	}{
		{regexp.MustCompile(`^(<{7} |>{7} )`), true, "a merge conflict was left in the file"},
		{regexp.MustCompile(`^[ -]*\t\s*[^\s#]`), false, "YAML is indented with spaces, not tabs"},
		{regexp.MustCompile(`^[ -]*(\w+:)?\x{a0}`), true, noBreakSpaces},
		{regexp.MustCompile("^```"), true, "remove the Markdown fence around the settings"},
		{
			regexp.MustCompile(`^\s*(- +)?(\w+: +(\[(.*, *)?)?)?\*\w*[*./]`), false,
			`put a pattern that starts with * in quotes, as in "*.go"`,
		},
	}
)

// parse returns nil for a file with nothing in it, and for one that it has reported.
func (d *decoder) parse(content []byte) *yaml.Node {
	if len(content) > MaxFileBytes {
		d.report(0, "", "the file is larger than %d KB", MaxFileBytes>>10)
		return nil
	}
	text, err := textfile.Decode(content)
	if mistake, ok := errors.AsType[*textfile.Error](err); ok {
		d.report(mistake.Line, "", "%s", mistake.Message)
		return nil
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return d.bounded(root)
		case err != nil:
			line, message := explain(err, text)
			d.report(line, "", "%s", message)
			return nil
		case len(document.Content) == 0 || unset(document.Content[0]):
		case root != nil:
			d.report(document.Line, "", "the file holds several YAML documents; remove the --- between them")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func explain(err error, text string) (line int, message string) {
	message = err.Error()
	if parts := yamlError.FindStringSubmatch(message); parts != nil {
		line, _ = strconv.Atoi(parts[1]) // With no line it is 0.
		message = parts[2]
	}
	// The parser names the line where the construct began, which is at or before the mistake.
	// A line that only looks wrong, as inside a script, does not bring the error about.
	failsWithin := func(length int) bool {
		again := yaml.Unmarshal([]byte(text[:length]), new(yaml.Node))
		return again != nil && again.Error() == err.Error()
	}
	number, offset, guesses := 0, 0, 0
	for content := range strings.Lines(text) {
		number, offset = number+1, offset+len(content)
		for _, mistake := range commonMistakes {
			if number < line-1 || guesses == maxGuesses || !mistake.line.MatchString(content) {
				continue
			}
			if guesses++; mistake.certain || failsWithin(offset) && !failsWithin(offset-len(content)) {
				return number, mistake.message
			}
		}
	}
	return line, fmt.Sprintf("this is not valid YAML: %.200s", secret.Mask(message))
}

func (d *decoder) bounded(root *yaml.Node) *yaml.Node {
	budget := maxExpandedBytes
	if root == nil || d.fits(root, maxDepth, &budget) {
		return root
	}
	return nil
}

func (d *decoder) fits(node *yaml.Node, depth int, budget *int) bool {
	*budget -= 1 + len(node.Value)
	switch {
	case depth == 0:
		d.report(node.Line, "", "the file is nested more than %d levels deep", maxDepth)
		return false
	case *budget < 0:
		d.report(0, "", "the file's aliases expand to more than %d KB", maxExpandedBytes>>10)
		return false
	case node.Kind == yaml.AliasNode:
		return d.fits(node.Alias, depth, budget)
	}
	for _, child := range node.Content {
		if !d.fits(child, depth-1, budget) {
			return false
		}
	}
	return true
}

func unset(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
