// Package llm implements model.Model on Gemini and on OpenAI-compatible servers.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// quickRetries ride out a blip; a longer outage is the queue's to wait for.
	quickRetries = 2
	// maxEchoBytes keeps a runaway reply from doubling the repair's prompt.
	maxEchoBytes = 8 << 10
)

// provider makes one exchange. It may fill in usage beside an error.
type provider interface {
	complete(ctx context.Context, request model.Request) (completion, error)
	close() error
}

type completion struct {
	text  string
	usage *pb.Usage
	// unfinished says why the model stopped early, if it did.
	unfinished error
}

// extract returns the JSON in the reply, or says why the reply cannot be used.
func (c completion) extract(schema *model.Schema) (json.RawMessage, error) {
	if c.unfinished != nil {
		return nil, c.unfinished
	}
	return schema.Extract(c.text)
}

var errCutShort = errors.New("the reply was cut off at the limit on output tokens, which thinking counts towards")

// Client is a model.Model.
type Client struct {
	config    Config
	provider  provider
	transport *transport
}

// New checks the settings. It does not contact the provider.
func New(ctx context.Context, config Config) (*Client, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, transport: newTransport(config.APIKey)}
	switch config.Provider {
	case "gemini":
		c.provider, err = newGemini(ctx, config, c.transport)
	case "openai":
		c.provider, err = newOpenAI(config, c.transport)
	default:
		err = fmt.Errorf("%s must be gemini or openai, not %q", config.Settings+settingProvider, config.Provider)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close frees the client's connections. No call may be running.
func (c *Client) Close() error {
	c.transport.base.CloseIdleConnections()
	return c.provider.close()
}

// Generate implements model.Model. An unusable reply gets one attempt at repair.
func (c *Client) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	request, err := prepare(request)
	if err != nil {
		return model.Reply{}, fault.Permanent(err)
	}
	reply := model.Reply{Usage: &pb.Usage{}}
	for repaired := false; ; repaired = true {
		answer, err := c.completeWithRetries(ctx, request, reply.Usage)
		if err != nil {
			return reply, err
		}
		extracted, problem := answer.extract(request.Schema)
		if problem == nil {
			reply.JSON = extracted
			return reply, nil
		}
		if repaired {
			return reply, fault.Permanent(
				fmt.Errorf("the model's reply was unusable twice: %s", quotable(problem.Error(), c.config.APIKey)),
			)
		}
		request.Messages = withRepair(request.Messages, answer.text, problem)
	}
}

// prepare repeats the schema in the prompt, since some servers never show it to
// the model. It goes last, so that tasks can share a cached prefix.
func prepare(request model.Request) (model.Request, error) {
	if request.Schema == nil || len(request.Messages) == 0 || request.Messages[len(request.Messages)-1].FromModel {
		return request, errors.New("a request to the model needs a schema, and must end with the user's turn")
	}
	schema, err := json.Marshal(request.Schema)
	if err != nil {
		return request, fmt.Errorf("render the schema: %w", err)
	}
	var turns []model.Message
	for _, message := range request.Messages {
		turns = addTurn(turns, message)
	}
	request.Messages = addTurn(
		turns, model.Message{Text: "Reply with JSON alone, matching this JSON Schema:\n" + string(schema)},
	)
	request.System = validText(request.System)
	return request, nil
}

// addTurn keeps turns alternating and never empty, which Gemini and many chat templates require.
func addTurn(turns []model.Message, next model.Message) []model.Message {
	if strings.TrimSpace(next.Text) == "" {
		return turns
	}
	next.Text = validText(next.Text)
	if last := len(turns) - 1; last >= 0 && turns[last].FromModel == next.FromModel {
		turns[last].Text += "\n\n" + next.Text
		return turns
	}
	return append(turns, next)
}

func withRepair(turns []model.Message, reply string, problem error) []model.Message {
	turns = addTurn(slices.Clone(turns), model.Message{FromModel: true, Text: reply[:min(len(reply), maxEchoBytes)]})
	return addTurn(turns, model.Message{Text: fmt.Sprintf(
		"Your last reply could not be used: %s. Reply again, in full and briefly, with JSON alone that matches "+
			"the schema.",
		problem,
	)})
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func (c *Client) completeWithRetries(ctx context.Context, request model.Request, usage *pb.Usage) (completion, error) {
	for retry := 0; ; retry++ {
		attempt, cancel := context.WithTimeout(withTask(ctx, request.Task), c.config.Timeout)
		answer, err := c.provider.complete(attempt, request)
		timedOut := attempt.Err() != nil
		cancel()
		model.AddUsage(usage, answer.usage)
		switch {
		case err == nil:
			return answer, nil
		case ctx.Err() != nil:
			return completion{}, ctx.Err()
		case timedOut:
			return completion{}, fault.Outage(
				fmt.Errorf("the model did not answer within its time-out of %s", c.config.Timeout), 0,
			)
		}
		err = c.classify(err)
		asked, _ := fault.AsOutage(err)
		if fault.IsPermanent(err) || retry == quickRetries || asked > c.config.RetryDelay<<quickRetries {
			return completion{}, err
		}
		select {
		case <-time.After(max(asked, c.config.RetryDelay<<retry)):
		case <-ctx.Done():
			return completion{}, ctx.Err()
		}
	}
}
