package llm

import (
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
)

type contentPart struct {
	Type    string
	Text    string
	Thought bool
}

// textOf is a message's answer. Some servers send a list of parts in place of a string, with the thinking among
// them. Content of any other shape gives no text, so that it cannot be mistaken for the model's own JSON.
func textOf(message openai.ChatCompletionMessage) string {
	raw := strings.TrimSpace(message.JSON.Content.Raw())
	if strings.HasPrefix(raw, `"`) {
		return message.Content
	}
	if strings.HasPrefix(raw, "{") {
		raw = "[" + raw + "]"
	}
	var parts []json.RawMessage
	if err := json.Unmarshal([]byte(raw), &parts); err != nil {
		return ""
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
