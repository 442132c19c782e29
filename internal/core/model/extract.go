package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

// Extract finds the JSON in a model's text and checks it against the schema. The
// result has only the schema's fields, in its types and spellings. An error
// says what is wrong in words that the model can act on.
func (s *Schema) Extract(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.HasPrefix(text, thinkOpen) {
		_, text, _ = strings.Cut(text, thinkClose)
		text = strings.TrimSpace(text)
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
	// A bare list stands for an object that has nothing else; but "[ ]" in prose is not an answer.
	if list, ok := value.([]any); ok && len(s.Properties) == 1 && (len(list) > 0 || found == text) {
		value = map[string]any{s.Properties[0].Name: list}
	}
	value, err := s.conform(value, "reply")
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// longestJSON returns the longest stretch that starts like JSON, even a broken
// one: a small valid example beside a broken answer must not pass for the answer.
func longestJSON(text string) string {
	longest := ""
	for {
		start := strings.IndexAny(text, "{[<")
		if start < 0 {
			return longest
		}
		text = text[start:]
		length := 1
		if strings.HasPrefix(text, thinkClose) {
			// Some chat templates write the opening tag themselves.
			longest = ""
		} else if text[0] != '<' {
			if length = jsonLength(text); cmp.Or(weight(text[:length])-weight(longest), length-len(longest)) > 0 {
				longest = text[:length]
			}
		}
		text = text[length:]
	}
}

// weight is the length, but brackets with no object in them count for little: prose has config["database_url"].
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
