package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	openAIURL = "https://api.openai.com/v1"
	// openAIOutputTokens stops a model that repeats itself, and is within what common hosted models allow.
	openAIOutputTokens = 16384
)

type openAI struct {
	chat      openai.ChatCompletionService
	model     string
	maxTokens int64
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
	options := []option.RequestOption{option.WithHTTPClient(&http.Client{Transport: base}), option.WithMaxRetries(0)}
	if config.APIKey != "" {
		options = append(options, option.WithAPIKey(config.APIKey))
	}
	for name, values := range address.Query() {
		options = append(options, option.WithQuery(name, values[0]))
	}
	address.Path, address.RawQuery = cmp.Or(strings.TrimSuffix(address.Path, "/chat/completions"), "/v1"), ""
	o := &openAI{
		// Unlike openai.NewClient, a service made on its own reads no OPENAI_ variable.
		chat:  openai.NewChatCompletionService(options...),
		model: config.Model, maxTokens: int64(cmp.Or(config.MaxOutputTokens, openAIOutputTokens)),
	}
	o.dialect.Store(&dialect{baseURL: address.String()})
	return o, nil
}

func (*openAI) close() error { return nil }

func (o *openAI) complete(ctx context.Context, request model.Request) (completion, error) {
	for current := *o.dialect.Load(); ; {
		response, err := o.chat.New(ctx, o.params(request, current), option.WithBaseURL(current.baseURL))
		if err == nil {
			o.dialect.Store(&current)
			return o.read(request, response)
		}
		if refusal, ok := errors.AsType[*statusError](err); !ok || !current.adapt(refusal) {
			return completion{}, err
		}
	}
}

func (o *openAI) params(request model.Request, d dialect) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: o.model}
	if request.System != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(request.System))
	}
	for _, message := range request.Messages {
		if message.FromModel {
			params.Messages = append(params.Messages, openai.AssistantMessage(message.Text))
		} else {
			params.Messages = append(params.Messages, openai.UserMessage(message.Text))
		}
	}
	switch d.limit {
	case limitMaxTokens:
		params.MaxTokens = openai.Int(o.maxTokens)
	case limitMaxCompletionTokens:
		params.MaxCompletionTokens = openai.Int(o.maxTokens)
	}
	switch d.format {
	case formatSchema:
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
				Name:   cmp.Or(request.Task, "reply"),
				Schema: request.Schema,
				Strict: openai.Bool(allRequired(request.Schema)),
			},
		}
	case formatObject:
		params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	return params
}

// allRequired reports whether OpenAI's strict mode would take the schema.
func allRequired(schema *model.Schema) bool {
	return schema == nil ||
		allRequired(schema.Items) && !slices.ContainsFunc(schema.Properties, func(p model.Property) bool {
			return p.Optional || !allRequired(p.Schema)
		})
}

func (o *openAI) read(request model.Request, response *openai.ChatCompletion) (completion, error) {
	if response == nil {
		return completion{}, errors.New("it is empty")
	}
	used := response.Usage
	answer := completion{usage: &pb.Usage{
		Calls: 1, Model: validText(cmp.Or(response.Model, o.model)),
		InputTokens: used.PromptTokens, CachedTokens: used.PromptTokensDetails.CachedTokens,
		// Some servers count thinking only in the total.
		OutputTokens: max(used.CompletionTokens, used.TotalTokens-used.PromptTokens),
	}}
	if len(response.Choices) == 0 {
		return answer, fmt.Errorf("it has no choices: %s", response.RawJSON())
	}
	if wasTruncated(request, used.PromptTokens) {
		return answer, fault.Permanent(fmt.Errorf(
			"the server read only %d tokens of a longer prompt; give it a larger context (OLLAMA_CONTEXT_LENGTH on Ollama)",
			used.PromptTokens,
		))
	}
	choice := response.Choices[0]
	answer.text = textOf(choice.Message)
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
