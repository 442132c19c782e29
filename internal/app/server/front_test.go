package server

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheFrontIsAliveBeforeItIsReady(t *testing.T) {
	f := &front{}
	mux := f.probes(http.NotFoundHandler())
	mux.HandleFunc("/", f.serveRoles)
	statuses := func() []int {
		var codes []int
		for _, path := range []string{"/healthz", "/readyz", "/page"} {
			reply := httptest.NewRecorder()
			mux.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
			codes = append(codes, reply.Code)
		}
		return codes
	}
	assert.Equal(t, []int{200, 503, 503}, statuses())

	var queueErr error
	f.open(
		map[string]http.Handler{"/page": http.HandlerFunc(answerOK)}, func(context.Context) error { return queueErr },
	)
	assert.Equal(t, []int{200, 200, 200}, statuses())
	queueErr = errors.New("no leader")
	assert.Equal(t, []int{200, 503, 200}, statuses())
}
