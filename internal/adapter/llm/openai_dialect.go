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
	basePath      string
	format, limit int
}

// invalidRequestStatuses are those with which servers refuse a parameter. Some report it as their own error.
var invalidRequestStatuses = []int{
	http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented,
}

// The words by which a refusal points at a parameter. Few servers name it anywhere but in their message.
var (
	limitWords  = []string{"max_tokens", "max_completion_tokens"}
	formatWords = []string{
		"response_format", "response format", "json_object", "schema", "grammar", "structured output",
	}
)

// after returns the dialect to try after a refusal, if the refusal suggests one.
func (d dialect) after(refusal *statusError) (next dialect, found bool) {
	switch {
	case refusal.status == http.StatusNotFound && !strings.HasSuffix(d.basePath, "/v1"):
		d.basePath += "/v1"
	case !slices.Contains(invalidRequestStatuses, refusal.status):
		return d, false
	case d.limit < limitNone && mentions(refusal, limitWords):
		d.limit++
	case d.format < formatNone && mentions(refusal, formatWords):
		d.format++
	default:
		return d, false
	}
	return d, true
}

func mentions(refusal *statusError, words []string) bool {
	said := strings.ToLower(refusal.param + " " + refusal.cause)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
}
