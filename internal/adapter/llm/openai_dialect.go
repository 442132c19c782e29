package llm

import (
	"net/http"
	"slices"
	"strings"
)

// The ways to ask for JSON, best first. The prompt holds the schema in any case.
const (
	formatSchema = iota
	formatObject
	formatNone
)

// The ways to bound a reply, the most widely understood first.
const (
	limitMaxTokens = iota
	limitMaxCompletionTokens
	limitNone
)

// dialect is the form of request that one OpenAI-compatible server accepts.
type dialect struct {
	baseURL       string
	format, limit int
}

// adapt takes one step towards what the server accepts, if its refusal suggests
// one. Few servers name the refused parameter anywhere but in their message.
func (d *dialect) adapt(refusal *statusError) bool {
	if refusal.status == http.StatusNotFound && !strings.HasSuffix(d.baseURL, "/v1") {
		d.baseURL += "/v1"
		return true
	}
	// Some servers report a request that fails their validation as their own error.
	if !slices.Contains(
		[]int{
			http.StatusBadRequest,
			http.StatusUnprocessableEntity,
			http.StatusInternalServerError,
			http.StatusNotImplemented,
		},
		refusal.status,
	) {
		return false
	}
	names := func(words ...string) bool {
		said := strings.ToLower(refusal.param + " " + refusal.cause)
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
	}
	switch {
	case d.limit < limitNone && names("max_tokens", "max_completion_tokens"):
		d.limit++
	case d.format < formatNone && names("response_format", "response format", "json_object", "schema", "grammar", "structured output"):
		d.format++
	default:
		return false
	}
	return true
}
