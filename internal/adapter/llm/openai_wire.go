package llm

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/core/model"
)

// chatRequest is the body of a request for a chat completion. The few fields in use are declared here,
// because OpenAI's SDK takes longer to compile than any other dependency.
type chatRequest struct {
	Model               string          `json:"model"`
	Messages            []chatMessage   `json:"messages"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	ResponseFormat      *responseFormat `json:"response_format,omitempty"`
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type responseFormat struct {
	Type       string       `json:"type"`
	JSONSchema *namedSchema `json:"json_schema,omitempty"`
}

type namedSchema struct {
	Name   string        `json:"name"`
	Strict bool          `json:"strict"`
	Schema *model.Schema `json:"schema"`
}

type chatResponse struct {
	Model   string       `json:"model"`
	Choices []chatChoice `json:"choices"`
	Usage   chatUsage    `json:"usage"`
}

type chatChoice struct {
	Message struct {
		// Content has several shapes; see textOf.
		Content json.RawMessage `json:"content"`
		Refusal string          `json:"refusal"`
	} `json:"message"`
	FinishReason string `json:"finish_reason"`
}

type chatUsage struct {
	PromptTokens        tokenCount `json:"prompt_tokens"`
	CompletionTokens    tokenCount `json:"completion_tokens"`
	TotalTokens         tokenCount `json:"total_tokens"`
	PromptTokensDetails struct {
		CachedTokens tokenCount `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// tokenCount is a count that a server may write as 9, 9.0 or "9". Anything else counts as zero.
type tokenCount int64

func (c *tokenCount) UnmarshalJSON(text []byte) error {
	var number json.Number
	_ = json.Unmarshal(text, &number)
	count, _ := number.Float64()
	*c = tokenCount(count)
	return nil
}

// decodeChatResponse leaves a field of an unexpected type empty. Compatible servers differ in details,
// and a reply that was paid for should not be lost to one of them.
func decodeChatResponse(body []byte) (chatResponse, error) {
	var response chatResponse
	err := json.Unmarshal(body, &response)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return response, nil
	}
	if err != nil {
		return chatResponse{}, fmt.Errorf("it is not JSON: %w", err)
	}
	return response, nil
}
