package server

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// front is the process's HTTP side. It answers probes from the start, and the roles' routes once it is open.
type front struct {
	// address is the first that it listens on, if any.
	address string
	// stop ends the taking of requests, and may be called twice. ASSAY_METRICS_LISTEN stays until the App closes.
	stop func()

	opened atomic.Pointer[openFront]
}

type openFront struct {
	routes http.Handler
	ready  func(context.Context) error
}

// open starts serving the roles' routes. From then on /readyz asks ready.
func (f *front) open(routes map[string]http.Handler, ready func(context.Context) error) {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	f.opened.Store(&openFront{routes: mux, ready: ready})
}

// probes returns a mux with /healthz, /readyz and /metrics.
func (f *front) probes(metrics http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", answerOK)
	mux.HandleFunc("GET /readyz", f.serveReady)
	mux.Handle("GET /metrics", metrics)
	return mux
}

func (f *front) serveReady(w http.ResponseWriter, r *http.Request) {
	opened := f.opened.Load()
	if opened == nil {
		answerUnavailable(w)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if err := opened.ready(ctx); err != nil {
		answerUnavailable(w)
		return
	}
	answerOK(w, r)
}

func (f *front) serveRoles(w http.ResponseWriter, r *http.Request) {
	opened := f.opened.Load()
	if opened == nil {
		answerUnavailable(w)
		return
	}
	opened.routes.ServeHTTP(w, r)
}

func answerOK(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func answerUnavailable(w http.ResponseWriter) {
	http.Error(w, "the queue is not available", http.StatusServiceUnavailable)
}
