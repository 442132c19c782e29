package llm

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

const (
	// maxReplyBytes keeps a server that never stops from exhausting memory.
	maxReplyBytes = 8 << 20
	// taskHeader lets a gateway tell Assay's jobs apart.
	taskHeader = "X-Assay-Task"
)

type taskKey struct{}

func withTask(ctx context.Context, task string) context.Context {
	return context.WithValue(ctx, taskKey{}, task)
}

// transport carries the requests of both providers. It turns every status but 200 into an error,
// so that Gemini's SDK does not retry on its own, and no redirect takes the key elsewhere.
type transport struct {
	base *http.Transport
	key  string
}

func newTransport(key string) *transport {
	return &transport{key: key, base: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
		// Specialists call in parallel; the default of two would reconnect for most of them.
		MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute, TLSHandshakeTimeout: 30 * time.Second,
	}}
}

// exchange returns the body of a successful response.
func (t *transport) exchange(request *http.Request) ([]byte, error) {
	request = request.Clone(request.Context())
	if task, _ := request.Context().Value(taskKey{}).(string); task != "" {
		request.Header.Set(taskHeader, task)
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, networkError{err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, newStatusError(response, body, t.key)
	case err != nil:
		return nil, networkError{err}
	case len(body) > maxReplyBytes:
		return nil, fault.Permanent(fmt.Errorf("the model's reply is over %d MiB", maxReplyBytes>>20))
	}
	return body, nil
}
