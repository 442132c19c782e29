package cli

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// front answers probes from the start, and the roles' routes once the queue is open.
type front struct {
	*http.ServeMux
	opened atomic.Pointer[opened]
}

type opened struct {
	routes http.Handler
	ready  func(context.Context) error
}

func newFront() *front {
	f := &front{ServeMux: http.NewServeMux()}

	f.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	f.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if o := f.opened.Load(); o == nil || o.ready(ctx) != nil {
			http.Error(w, "the queue is not available", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	f.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if o := f.opened.Load(); o != nil {
			o.routes.ServeHTTP(w, r)
			return
		}
		http.Error(w, "the queue is not available", http.StatusServiceUnavailable)
	})
	return f
}

func (f *front) open(routes http.Handler, ready func(context.Context) error) {
	f.opened.Store(&opened{routes, ready})
}
