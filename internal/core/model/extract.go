package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// thinking lists the tags that enclose a model's reasoning. JSON between them
// is a draft, not the answer.
var thinking = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"}, {"[THINK]", "[/THINK]"},
}

// Extract finds the JSON in a model's text and checks it against the schema. The
// result has only the schema's fields, in its types and spellings. An error
// says what is wrong in words that the model can act on.
func (s *Schema) Extract(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(text)
	for _, tags := range thinking {
		if strings.HasPrefix(text, tags[0]) {
			_, text, _ = strings.Cut(text, tags[1])
			text = strings.TrimSpace(text)
		}
	}
	if text == "" {
		return nil, errors.New("the reply is empty")
	}
	found := text
	if !json.Valid([]byte(text)) {
		found = longestJSON(text)
	}
	if found == "" {
		return nil, errors.New("the reply holds no JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(found))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("the reply is not valid JSON: %w", err)
	}
	// Accept a bare list where the schema is an object with a single field. An
	// empty list counts only if it is the whole reply, because prose may hold
	// "[ ]".
	if list, ok := value.([]any); ok && len(s.Properties) == 1 && (len(list) > 0 || found == text) {
		value = map[string]any{s.Properties[0].Name: list}
	}
	if err := s.checkEmptyAnswer(value); err != nil {
		return nil, err
	}
	value, err := s.conform(value, "reply")
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// checkEmptyAnswer rejects an empty list that comes with an error, or with the
// real list under another name. Ignoring the unknown field would turn either
// into "nothing found".
func (s *Schema) checkEmptyAnswer(value any) error {
	fields, _ := value.(map[string]any)
	if len(s.Properties) != 1 || s.Properties[0].Schema.Type != Array {
		return nil
	}
	name := s.Properties[0].Name
	if items, _ := fields[name].([]any); len(items) > 0 {
		return nil
	}
	for _, other := range slices.Sorted(maps.Keys(fields)) {
		if other == "error" && fields[other] != nil && fields[other] != "" && fields[other] != false {
			return errors.New("the reply reports an error")
		}
		items, _ := fields[other].([]any)
		if slices.ContainsFunc(items, s.Properties[0].Schema.Items.resembles) {
			return fmt.Errorf("the reply has its items under %q, and they belong under %q", other, name)
		}
	}
	return nil
}

// resembles reports whether value is an object with three of the schema's
// fields, or all of them if it has fewer.
func (s *Schema) resembles(value any) bool {
	fields, _ := value.(map[string]any)
	shared := 0
	for _, property := range s.Properties {
		if _, ok := fields[property.Name]; ok {
			shared++
		}
	}
	return shared >= min(3, max(1, len(s.Properties)))
}

// longestJSON returns the longest stretch of text that starts like JSON, even
// if it is broken. Otherwise a small valid example could be taken for the
// answer.
func longestJSON(text string) string {
	longest := ""
	for {
		start := strings.IndexAny(text, "{[<")
		if start < 0 {
			return longest
		}
		text = text[start:]
		length := 1
		if slices.ContainsFunc(thinking, func(tags [2]string) bool { return strings.HasPrefix(text, tags[1]) }) {
			// All text so far was reasoning. Its opening tag is missing because
			// some chat templates write that themselves.
			longest = ""
		} else if text[0] != '<' {
			length = jsonLength(text)
			if cmp.Or(weight(text[:length])-weight(longest), length-len(longest)) > 0 {
				longest = text[:length]
			}
		}
		text = text[length:]
	}
}

// weight ranks a stretch of JSON by its length. One with no object counts for
// little, because prose may hold code such as config["database_url"].
func weight(found string) int {
	if !strings.Contains(found, "{") {
		return min(len(found), len("[]"))
	}
	return len(found)
}

// jsonLength says how much of text reads as one JSON value, up to its end or first mistake.
func jsonLength(text string) int {
	var value json.RawMessage
	err := json.NewDecoder(strings.NewReader(text)).Decode(&value)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return max(1, int(syntax.Offset)-1)
	}
	if err != nil {
		return len(text)
	}
	return len(value)
}
