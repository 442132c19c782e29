package llm

import (
	"encoding/json"
	"strings"
)

type contentPart struct {
	Type    string
	Text    string
	Thought bool
}

// textOf is a message's answer. Some servers send a list of parts in place of a string, with the thinking among
// them. Content of any other shape gives no text, so that it cannot be mistaken for the model's own JSON.
func textOf(content json.RawMessage) string {
	var parts []json.RawMessage
	if err := json.Unmarshal(content, &parts); err != nil {
		return textOfPart(content) // It is not a list, so it is a string or a single part.
	}
	var text strings.Builder
	for _, raw := range parts {
		text.WriteString(textOfPart(raw))
	}
	return text.String()
}

func textOfPart(raw json.RawMessage) string {
	var bare string
	if err := json.Unmarshal(raw, &bare); err == nil {
		return bare
	}
	var part contentPart
	if err := json.Unmarshal(raw, &part); err != nil {
		return ""
	}
	if part.Thought || part.Type != "" && part.Type != "text" && part.Type != "output_text" {
		return ""
	}
	return part.Text
}
