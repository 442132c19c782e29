package ingress

import (
	"errors"
	"io"
	"sync/atomic"
)

const (
	// maxBufferedBytes limits all the bodies being read at once. A body must be
	// read before its signature can be checked, so anyone could otherwise fill
	// the memory.
	maxBufferedBytes = 4 * maxBodyBytes
	// freeBytes is how much of each body does not count. Ordinary payloads are
	// smaller, so large ones cannot crowd them out.
	freeBytes = 128 << 10
)

var errBusy = errors.New("too many large bodies are arriving at once: deliver it again")

// allowance bounds the memory of all the bodies that are being read.
type allowance struct{ used atomic.Int64 }

func (a *allowance) meter(body io.Reader) *meteredBody { return &meteredBody{body: body, allowance: a} }

// meteredBody charges the allowance for bytes as they arrive, whatever
// Content-Length says.
type meteredBody struct {
	body      io.Reader
	allowance *allowance
	read      int64
	charged   int64
}

func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.read += int64(n)
	if due := m.read - freeBytes - m.charged; due > 0 {
		m.charged += due
		if m.allowance.used.Add(due) > maxBufferedBytes {
			return n, errBusy
		}
	}
	return n, err
}

func (m *meteredBody) release() { m.allowance.used.Add(-m.charged) }
