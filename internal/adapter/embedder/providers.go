package embedder

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
)

// geminiDimensions is the smallest size that Google recommends, a quarter of the default.
const geminiDimensions = 768

func newGemini(config Config) (*remote, error) {
	if config.APIKey == "" {
		return nil, errors.New("the gemini embedder needs GEMINI_API_KEY")
	}
	model := strings.TrimPrefix(cmp.Or(config.Model, "gemini-embedding-2"), "models/")
	base := strings.TrimRight(cmp.Or(config.BaseURL, "https://generativelanguage.googleapis.com"), "/")
	return &remote{
		name:   "gemini/" + model,
		url:    base + "/v1beta/models/" + url.PathEscape(model) + ":batchEmbedContents",
		header: http.Header{"X-Goog-Api-Key": {config.APIKey}},
		key:    config.APIKey,
		encode: func(purpose corpus.Purpose, texts []string) any {
			requests := make([]any, len(texts))
			for i, text := range texts {
				requests[i] = geminiRequest(model, purpose, text)
			}
			return map[string]any{"requests": requests}
		},
		decode: func(reply []byte) (vectors [][]float32, err error) {
			var body struct{ Embeddings []struct{ Values []float32 } }
			err = json.Unmarshal(reply, &body)
			for _, embedding := range body.Embeddings {
				vectors = append(vectors, embedding.Values)
			}
			return vectors, err
		},
	}, nil
}

// geminiRequest builds the request for one text. gemini-embedding-001 takes the
// purpose as a task type, and later models as a prefix.
func geminiRequest(model string, purpose corpus.Purpose, text string) map[string]any {
	task, prefix := "RETRIEVAL_DOCUMENT", "title: none | text: "
	if purpose == corpus.ForQuery {
		task, prefix = "RETRIEVAL_QUERY", "task: search result | query: "
	}
	request := map[string]any{"model": "models/" + model, "outputDimensionality": geminiDimensions}
	if model == "gemini-embedding-001" {
		request["taskType"], prefix = task, ""
	}
	request["content"] = map[string]any{"parts": []map[string]string{{"text": prefix + text}}}
	return request
}

func newOpenAI(config Config) (*remote, error) {
	if config.BaseURL == "" && config.APIKey == "" {
		return nil, errors.New("the openai embedder needs ASSAY_EMBEDDING_BASE_URL or ASSAY_EMBEDDING_API_KEY")
	}
	model := cmp.Or(config.Model, "text-embedding-3-small")
	header := http.Header{}
	if config.APIKey != "" {
		header.Set("Authorization", "Bearer "+config.APIKey)
	}
	return &remote{
		name:   "openai/" + model,
		url:    strings.TrimRight(cmp.Or(config.BaseURL, "https://api.openai.com/v1"), "/") + "/embeddings",
		header: header,
		key:    config.APIKey,
		encode: func(_ corpus.Purpose, texts []string) any {
			return map[string]any{"model": model, "input": texts, "encoding_format": "float"}
		},
		decode: decodeOpenAI,
	}, nil
}

func decodeOpenAI(reply []byte) ([][]float32, error) {
	var body struct {
		Data []struct {
			Index     int
			Embedding []float32
		}
	}
	if err := json.Unmarshal(reply, &body); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(body.Data))
	for _, item := range body.Data {
		if item.Index < 0 || item.Index >= len(vectors) {
			return nil, errors.New("a vector's index is out of range")
		}
		vectors[item.Index] = item.Embedding
	}
	return vectors, nil
}
