package embedder

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
)

const testKey = "not-a-real-key"

func remoteAt(t *testing.T, provider, model string, handler http.HandlerFunc) corpus.Embedder {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	embedder, err := New(Config{Provider: provider, BaseURL: server.URL + "/", Model: model, APIKey: testKey})
	require.NoError(t, err)
	return embedder
}

// serveNumbers gives a text that ends in the number n the vector (n, 1), in either provider's form.
func serveNumbers(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Input    []string
		Requests []struct {
			Content struct{ Parts []struct{ Text string } }
		}
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	for _, request := range body.Requests {
		body.Input = append(body.Input, request.Content.Parts[0].Text)
	}
	known := r.URL.String() == "/embeddings" && r.Header.Get("Authorization") == "Bearer "+testKey ||
		r.URL.String() == "/v1beta/models/m:batchEmbedContents" && r.Header.Get("X-Goog-Api-Key") == testKey
	if err != nil || !known || len(body.Input) > 100 {
		http.Error(w, "refused", http.StatusBadRequest)
		return
	}
	var data, embeddings []any
	for i, text := range body.Input {
		n, _ := strconv.Atoi(text[strings.LastIndex(text, " ")+1:])
		// OpenAI promises indexes, not order.
		data = append([]any{map[string]any{"index": i, "embedding": []int{n, 1}}}, data...)
		embeddings = append(embeddings, map[string]any{"values": []int{n, 1}})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data, "embeddings": embeddings})
}

func TestRemoteContract(t *testing.T) {
	for _, provider := range []string{"gemini", "openai"} {
		t.Run(provider+" keeps order across batches", func(t *testing.T) {
			texts := make([]string, 250)
			for i := range texts {
				texts[i] = strconv.Itoa(i)
			}
			vectors, err := remoteAt(t, provider, "m", serveNumbers).Embed(t.Context(), corpus.ForPassage, texts)
			require.NoError(t, err)
			require.Len(t, vectors, len(texts))
			for i, vector := range vectors {
				require.InDelta(t, i, vector[0]/vector[1], 1e-3)
				require.InDelta(t, 1, corpus.Dot(vector, vector), 1e-5)
			}
		})
		t.Run(provider+" classifies refusals and hides the key", func(t *testing.T) {
			for status, outage := range map[int]bool{400: false, 401: false, 307: false, 429: true, 503: true} {
				_, err := remoteAt(t, provider, "m", func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Retry-After", "7")
					w.Header().Set("Location", "/elsewhere")
					http.Error(w, "no, "+testKey, status)
				}).Embed(t.Context(), corpus.ForQuery, []string{"a"})
				require.ErrorContains(t, err, fmt.Sprint(status))
				require.NotContains(t, err.Error(), testKey)
				delay, isOutage := fault.AsOutage(err)
				require.Equal(
					t, []bool{outage, outage, !outage},
					[]bool{isOutage, delay == 7*time.Second, fault.IsPermanent(err)}, status,
				)
			}
		})
		t.Run(provider+" refuses wrong replies", func(t *testing.T) {
			for _, reply := range []string{
				`<html>`, `{}`, `{"data":[{},{"index":1}],"embeddings":[{},{}]}`, `{"data":[{"index":2},{}]}`,
				`{"data":[{"embedding":[1]},{"index":1,"embedding":[1,2]}],"embeddings":[{"values":[1]},` +
					`{"values":[1,2]}]}`,
			} {
				_, err := remoteAt(
					t, provider, "m", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) },
				).
					Embed(t.Context(), corpus.ForQuery, []string{"a", "b"})
				require.Error(t, err, reply)
			}
		})
	}
}

func TestGeminiIsToldWhatATextIsFor(t *testing.T) {
	for model, want := range map[string]string{
		"": `"task: search result | query: q"`, "gemini-embedding-001": `"taskType":"RETRIEVAL_QUERY"`,
	} {
		_, err := remoteAt(t, "gemini", model, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			assert.Contains(t, string(body), want)
			_, _ = io.WriteString(w, `{"embeddings":[{"values":[1]}]}`)
		}).Embed(t.Context(), corpus.ForQuery, []string{"q"})
		require.NoError(t, err)
	}
}

func TestMissingSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"GEMINI_API_KEY": {Provider: "gemini"}, "ASSAY_EMBEDDING_BASE_URL": {Provider: "openai"},
		"vocab.txt": {Provider: "local", Folder: t.TempDir()}, "unknown embedder": {},
	} {
		_, err := New(config)
		require.ErrorContains(t, err, want)
	}
}
