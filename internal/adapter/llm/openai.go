package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	openAIURL = "https://api.openai.com/v1"
	chatPath  = "/chat/completions"
	// openAIOutputTokens stops a model that repeats itself, and is within what common hosted models allow.
	openAIOutputTokens = 16384
)

// openAI asks any server that speaks OpenAI's chat completions.
type openAI struct {
	transport *transport
	// server is the base URL. Its path is left to the dialect.
	server    url.URL
	key       string
	model     string
	maxTokens int
	// dialect is the last one that worked.
	dialect atomic.Pointer[dialect]
}

func newOpenAI(config Config, base *transport) (*openAI, error) {
	if config.Model == "" {
		return nil, fmt.Errorf("the provider openai needs %s", config.Settings+settingModel)
	}
	if config.BaseURL == "" && config.APIKey == "" {
		return nil, fmt.Errorf(
			"the provider openai needs %s for your own server, or %s for OpenAI's", config.Settings+settingURL,
			config.Settings+settingKey,
		)
	}
	address, err := config.parseBaseURL(cmp.Or(config.BaseURL, openAIURL))
	if err != nil {
		return nil, err
	}
	address.RawQuery = address.Query().Encode()
	o := &openAI{
		transport: base,
		server:    *address,
		key:       config.APIKey,
		model:     config.Model,
		maxTokens: cmp.Or(config.MaxOutputTokens, openAIOutputTokens),
	}
	o.dialect.Store(&dialect{basePath: cmp.Or(strings.TrimSuffix(address.Path, chatPath), "/v1")})
	return o, nil
}

func (*openAI) close() error { return nil }

// complete asks again in a simpler dialect for as long as the server's refusal suggests one.
func (o *openAI) complete(ctx context.Context, request model.Request) (completion, error) {
	current := *o.dialect.Load()
	for {
		body, err := o.post(ctx, current.basePath, o.chatRequest(request, current))
		if err == nil {
			o.dialect.Store(&current)
			return o.read(request, body)
		}
		refusal, refused := errors.AsType[*statusError](err)
		if !refused {
			return completion{}, err
		}
		simpler, found := current.after(refusal)
		if !found {
			return completion{}, err
		}
		current = simpler
	}
}

// post sends one request, and returns the body of a successful response.
func (o *openAI) post(ctx context.Context, basePath string, chat chatRequest) ([]byte, error) {
	body, err := json.Marshal(chat)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	address := o.server
	address.Path = basePath + chatPath
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("make the request: %w", err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "assay")
	if o.key != "" {
		request.Header.Set("Authorization", "Bearer "+o.key)
	}
	return o.transport.exchange(request)
}

func (o *openAI) chatRequest(request model.Request, d dialect) chatRequest {
	chat := chatRequest{Model: o.model}
	if request.System != "" {
		chat.Messages = append(chat.Messages, chatMessage{Role: "system", Content: request.System})
	}
	for _, message := range request.Messages {
		role := "user"
		if message.FromModel {
			role = "assistant"
		}
		chat.Messages = append(chat.Messages, chatMessage{Role: role, Content: message.Text})
	}
	switch d.limit {
	case limitMaxTokens:
		chat.MaxTokens = o.maxTokens
	case limitMaxCompletionTokens:
		chat.MaxCompletionTokens = o.maxTokens
	}
	switch d.format {
	case formatSchema:
		chat.ResponseFormat = &responseFormat{Type: "json_schema", JSONSchema: &namedSchema{
			Name:   cmp.Or(request.Task, "reply"),
			Strict: allRequired(request.Schema),
			Schema: request.Schema,
		}}
	case formatObject:
		chat.ResponseFormat = &responseFormat{Type: "json_object"}
	}
	return chat
}

// allRequired reports whether no field of the schema is optional, which OpenAI's strict mode demands.
func allRequired(schema *model.Schema) bool {
	if schema == nil {
		return true
	}
	for _, property := range schema.Properties {
		if property.Optional || !allRequired(property.Schema) {
			return false
		}
	}
	return allRequired(schema.Items)
}

// read takes the text and the usage from a response's body.
func (o *openAI) read(request model.Request, body []byte) (completion, error) {
	response, err := decodeChatResponse(body)
	if err != nil {
		return completion{}, err
	}
	used := response.Usage
	answer := completion{usage: &pb.Usage{
		Calls:        1,
		Model:        validText(cmp.Or(response.Model, o.model)),
		InputTokens:  int64(used.PromptTokens),
		CachedTokens: int64(used.PromptTokensDetails.CachedTokens),
		// Some servers count thinking only in the total.
		OutputTokens: int64(max(used.CompletionTokens, used.TotalTokens-used.PromptTokens)),
	}}
	if len(response.Choices) == 0 {
		return answer, fmt.Errorf("it has no choices: %s", body)
	}
	if wasTruncated(request, answer.usage.GetInputTokens()) {
		return answer, fault.Permanent(fmt.Errorf(
			"the server read only %d tokens of a longer prompt; give it a larger context (OLLAMA_CONTEXT_LENGTH "+
				"on Ollama)",
			answer.usage.GetInputTokens(),
		))
	}
	choice := response.Choices[0]
	answer.text = textOf(choice.Message.Content)
	switch {
	case choice.Message.Refusal != "":
		return answer, fault.Permanent(fmt.Errorf("the model refused: %s", choice.Message.Refusal))
	case choice.FinishReason == "content_filter":
		return answer, fault.Permanent(errors.New("the model's provider blocked the reply: content_filter"))
	case slices.Contains([]string{"length", "model_length", "max_tokens"}, choice.FinishReason):
		answer.unfinished = errCutShort
	case choice.FinishReason == "error", choice.FinishReason == "abort":
		answer.unfinished = fmt.Errorf("the reply ended early, for the reason %q", choice.FinishReason)
	}
	return answer, nil
}

// wasTruncated spots a prompt that was silently cut, which would pass off part of
// a change as reviewed. A low count alone proves nothing, since some servers leave
// cached tokens out: it must also sit at a usual context size.
func wasTruncated(request model.Request, promptTokens int64) bool {
	const (
		smallestContext = 2048
		// Prose takes about four bytes to a token, spaces aside, and code fewer.
		maxBytesPerToken = 6
	)
	tokens := float64(promptTokens)
	contextSize := math.Exp2(math.Round(math.Log2(max(tokens, smallestContext))))
	if math.Abs(tokens-contextSize) > contextSize/100 {
		return false
	}
	size := 0
	for _, message := range append([]model.Message{{Text: request.System}}, request.Messages...) {
		for word := range strings.FieldsSeq(message.Text) {
			size += len(word)
		}
	}
	return int64(size) > promptTokens*maxBytesPerToken
}
