package llm_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/llm"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/limit"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func answers(modeltest.Call) response { return response{Text: valid} }

// installation starts clients one after another, which keep their limits in one folder.
type installation struct {
	*modeltest.Server
	config llm.Config
	store  records.FolderLimits
}

func install(t *testing.T, provider string, script modeltest.Script) installation {
	server := modeltest.NewServer(t, script)
	return installation{server, configFor(provider, server.URL), records.FolderLimits{DataDir: t.TempDir()}}
}

func (i installation) start(t *testing.T) *llm.Client {
	i.config.Limiter = limit.New(limit.Options{TimeScale: 0.0001})
	i.config.Limiter.KeepIn(i.store)
	return open(t, i.config)
}

func ofSize(bytes int) model.Request {
	request := question
	request.Messages = []model.Message{{Text: strings.Repeat("total = total + price\n", bytes/22)}}
	return request
}

// askToFit asks with as much as fits, and returns how much that was.
func askToFit(t *testing.T, client *llm.Client, bytes int) (sent int) {
	t.Helper()
	_, err := model.Fit(t.Context(), client, func(share float64) (model.Request, error) {
		sent = int(share * float64(bytes))
		return ofSize(sent), nil
	})
	require.NoError(t, err)
	return sent
}

func TestASmallContextIsLearnedAndKept(t *testing.T) {
	servers := slices.AppendSeq(
		slices.Collect(maps.Keys(modeltest.CountingOutput)), maps.Keys(modeltest.CountingPrompt),
	)
	onEach(t, func(t *testing.T, provider string) {
		for _, server := range servers {
			t.Run(server, func(t *testing.T) {
				i := install(t, provider, modeltest.WithContext(server, 8192, answers))
				client := i.start(t)
				_, err := client.Generate(t.Context(), question)
				require.NoError(t, err, "a small request works whatever the output bound")

				assert.Greater(t, askToFit(t, client, 90_000), 10_000)
				learning := i.Calls()
				bodies := map[string]bool{}
				for _, call := range learning {
					bodies[string(call.Body)] = true
				}
				assert.Len(t, bodies, len(learning), "no request is repeated")
				assert.LessOrEqual(t, len(learning), 8)

				askToFit(t, i.start(t), 90_000)
				assert.Len(t, i.Calls(), len(learning)+1, "nothing is refused after a restart")
			})
		}
	})
}

func TestQuirksCostOneCallOnce(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		for name, c := range map[string]struct {
			script  modeltest.Script
			refused int
		}{
			"an output limit":       {modeltest.WithOutputLimit(4096, answers), 1},
			"a context of 16K":      {modeltest.WithContext("vLLM", 16384, answers), 1},
			"it only takes streams": {modeltest.OnlyStreaming(answers), 1},
			"it always streams":     {modeltest.AlwaysStreaming(answers), 0},
		} {
			i := install(t, provider, c.script)
			for range 2 {
				reply, err := i.start(t).Generate(t.Context(), question)
				require.NoError(t, err, name)
				assert.Equal(t, valid, string(reply.JSON), name)
				assert.EqualValues(t, 1, reply.Usage.GetCalls(), name)
				assert.EqualValues(t, (len(valid)+3)/4, reply.Usage.GetOutputTokens(), name)
				assert.Positive(t, reply.Usage.GetInputTokens(), name)
			}
			assert.Len(t, i.Calls(), 2+c.refused, name)
		}
	})
}

func TestABrokenStreamIsNoAnswer(t *testing.T) {
	piece := fmt.Sprintf(`data: {"choices":[{"delta":{"content":%q}}],"type":"content_block_delta",`+
		`"delta":{"text":%[1]q},"candidates":[{"content":{"parts":[{"text":%[1]q}]}}]}`+"\n\n", valid)
	onEach(t, func(t *testing.T, provider string) {
		checkOutcomes(t, provider, []outcome{
			{"no end", []response{{Raw: piece}}, "outage", 3, []string{"stream ended"}},
			{
				"an error", []response{{Raw: piece + `data: {"error":{"message":"Overloaded"}}`}}, "outage", 3,
				[]string{"Overloaded"},
			},
			{"an error after 200", []response{{Raw: `{"error":{"code":402,"message":"None"}}`}}, "blocked", 1, nil},
		})
	})
}

func TestARefusedKeyOrSpentCreditPausesUntilMended(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		for name, refusal := range modeltest.Blocks {
			i := install(t, provider, inTurn(refusal, response{Text: valid}))
			client := open(t, i.config)
			for range 3 {
				reply, err := client.Generate(t.Context(), question)
				assert.Equal(t, "blocked", class(err), name)
				assert.ErrorContains(t, err, "API_KEY", name)
				assert.Zero(t, reply.Unanswered, name)
			}
			assert.Len(t, i.Calls(), 1, name)
			_, err := i.start(t).Generate(t.Context(), question)
			assert.NoError(t, err, name)
		}
	})
}

func askTogether(t *testing.T, client *llm.Client, calls int, request model.Request) {
	var running sync.WaitGroup
	for range calls {
		running.Go(func() {
			_, err := client.Generate(t.Context(), request)
			assert.NoError(t, err)
		})
	}
	running.Wait()
}

func TestACommandWaitsForAFreeKey(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		t.Parallel()
		i := install(t, provider, modeltest.WithFreeKey(100*time.Millisecond, answers))
		i.config.HasNoQueue = true
		askTogether(t, i.start(t), 12, question)
	})
}

func TestAServerThatTakesOneCallAtATimeWastesNone(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		t.Parallel()
		i := install(t, provider, modeltest.OneAtATime(50*time.Millisecond, answers))
		i.config.Timeout = time.Second
		askTogether(t, i.start(t), 40, question)
		assert.Len(t, i.Calls(), 40)
	})
}

func TestACallThatTimesOutIsReportedAndMadeSmaller(t *testing.T) {
	onEach(t, func(t *testing.T, provider string) {
		i := install(t, provider, inTurn(response{Delay: time.Hour}))
		// Long enough for a busy machine to send the request, or it would not count.
		i.config.Timeout = time.Second
		for size, wantSmaller := range map[int]bool{100: false, 90_000: true} {
			reply, err := i.start(t).Generate(t.Context(), ofSize(size))
			_, smaller := model.AsTooLarge(err)
			assert.Equal(t, "outage", class(err))
			assert.Equal(t, wantSmaller, smaller)
			assert.Equal(t, 1, reply.Unanswered)
		}
	})
}

func TestHeadersAndExtraBody(t *testing.T) {
	token := strings.Repeat("t0ken", 4)
	onEach(t, func(t *testing.T, provider string) {
		i := install(t, provider, inTurn(response{Status: 401, Text: "bad " + token}))
		i.config.Headers = map[string]string{"authorization": "Bearer " + token, "X-Team": "a=b"}
		i.config.ExtraBody = `{"provider": {"zdr": true}, "generationConfig": {"seed": 7}, "stream": null}`
		_, err := i.start(t).Generate(t.Context(), question)
		require.ErrorContains(t, err, "bad [key]")

		call := i.Calls()[0]
		assert.Equal(t, []string{"Bearer " + token}, call.Header["Authorization"])
		assert.Equal(t, "a=b", call.Header.Get("X-Team"))
		assert.Contains(t, string(call.Body), `"provider":{"zdr":true}`)
		assert.Contains(t, string(call.Body), `"seed":7`)
		assert.NotContains(t, string(call.Body), `"stream"`)
		assert.NotNil(t, call.Schema, "an object is merged, not replaced")
		assert.Regexp(t, `"properties":\{"reason"|"propertyOrdering":\["reason"`, string(call.Body))
	})
}

func TestOllamasSilentCutIsLearned(t *testing.T) {
	for _, kept := range []int64{4096, 2050} {
		for _, size := range []int{18_000, 90_000} {
			var wasWhole atomic.Bool
			i := install(t, "openai", modeltest.AsOllama(4096, kept, func(call modeltest.Call) response {
				wasWhole.Store(len(call.Messages) > 0)
				return response{Text: valid}
			}))
			assert.Greater(t, askToFit(t, i.start(t), size), 5000)
			assert.True(t, wasWhole.Load(), "%d bytes, cut to %d tokens", size, kept)
			assert.EqualValues(t, 4096, i.start(t).Server().Limits(t.Context()).GetContextTokens())
		}
	}
}

func TestOllamaNeverAnswersWithoutTheEarlierTurns(t *testing.T) {
	var seen atomic.Value
	i := install(t, "openai", modeltest.AsOllama(4096, 4096, func(call modeltest.Call) response {
		seen.Store(call.Prompt())
		return response{Text: valid}
	}))
	_, err := model.Fit(t.Context(), i.start(t), func(share float64) (model.Request, error) {
		request, result := question, ofSize(int(share * 10_000)).Messages[0].Text
		request.Messages = []model.Message{
			{Text: "The question. " + result}, {FromModel: true, Text: "{}"}, {Text: result},
		}
		return request, nil
	})
	require.NoError(t, err)
	assert.Contains(t, seen.Load(), "The question.")
}

func TestAReplyThatRunsIntoTheContextGetsMoreRoom(t *testing.T) {
	i := install(
		t,
		"openai",
		inTurn(response{Raw: `{"choices":[{"message":{"content":"{"},"finish_reason":"length"}],` +
			`"usage":{"prompt_tokens":8100,"completion_tokens":92}}`}, response{Text: valid}),
	)
	assert.Less(t, askToFit(t, i.start(t), 27_000), 20_000)
	assert.Len(t, i.Calls(), 2)
}

func TestAListedContextSavesTheRefusal(t *testing.T) {
	for _, listed := range []string{`"id":"other.gguf","meta":{"n_ctx":8192}`, `"id":"some-model","max_model_len":8192`} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "GET /v1/models", r.Method+" "+r.URL.Path)
			fmt.Fprintf(w, `{"data":[{%s}]}`, listed)
		}))
		_, err := open(t, configFor("openai", server.URL)).Generate(t.Context(), ofSize(90_000))
		_, tooLarge := model.AsTooLarge(err)
		assert.True(t, tooLarge, err)
		server.Close()
	}
}
