package yamlfile

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Follow returns what an alias stands for, and any other node itself.
func Follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// IsUnset reports whether a key was given no value.
func IsUnset(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Tagged is the message for a value of which IsTagged is true.
const Tagged = "YAML reads a leading ! as a tag; put the value in quotes"

// IsTagged reports whether a value starts with a "!", which would be lost.
func IsTagged(node *yaml.Node) bool { return !strings.HasPrefix(node.ShortTag(), "!!") }

// Entry is one key of a mapping.
type Entry struct {
	Name  string
	Line  int
	Value *yaml.Node
}

// Entries lists a mapping's own keys, then those that "<<" merges in and it does not have.
// It reports each key that is a mistake, and leaves that out.
func Entries(mapping *yaml.Node, report func(entry Entry, mistake string)) []Entry {
	var own, merged []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		entry := Entry{Name: Follow(pair[0]).Value, Line: pair[0].Line, Value: pair[1]}
		first, repeated := lines[entry.Name]
		switch {
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, merge(Follow(entry.Value), report)...)
		case repeated:
			report(entry, fmt.Sprintf("this key is already set on line %d", first))
		default:
			lines[entry.Name] = entry.Line
			own = append(own, entry)
		}
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Name]; !overridden {
			lines[entry.Name] = entry.Line
			own = append(own, entry)
		}
	}
	return own
}

func merge(node *yaml.Node, report func(Entry, string)) []Entry {
	if node.Kind == yaml.MappingNode {
		return Entries(node, report)
	}
	if node.Kind != yaml.SequenceNode {
		report(Entry{Name: "<<", Line: node.Line}, "expected keys to merge, found a single value")
	}
	var merged []Entry
	for _, item := range node.Content {
		merged = append(merged, merge(Follow(item), report)...)
	}
	return merged
}
