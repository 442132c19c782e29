package app

import (
	"context"
	"net/http"
	"time"
)

// ShutDown stops an HTTP server, and gives its open requests ten seconds to end.
func ShutDown(httpServer *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := httpServer.Shutdown(ctx); err != nil {
		_ = httpServer.Close()
	}
}
