package embedder

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/fault"
)

const (
	// remoteBatch is the most that Gemini takes in one request.
	remoteBatch = 100
	// remoteTimeout keeps a hung server from holding a worker for good.
	remoteTimeout = 3 * time.Minute
	// maxReply is far above a full batch of the widest vectors, and keeps a wrong server from filling memory.
	maxReply = 64 << 20
)

// remote is what the HTTP providers share: batching, errors and the checking of replies.
type remote struct {
	name, url string
	// header carries the key. It is never put in the URL, which errors and logs
	// show.
	header http.Header
	key    string
	encode func(purpose corpus.Purpose, texts []string) any
	decode func(reply []byte) ([][]float32, error)
}

var remoteClient = &http.Client{
	Timeout: remoteTimeout,
	// A redirect would carry the key and private code to another host.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (r *remote) Name() string { return r.name }

func (r *remote) Embed(ctx context.Context, purpose corpus.Purpose, texts []string) ([][]float32, error) {
	var all [][]float32
	for batch := range slices.Chunk(texts, remoteBatch) {
		reply, err := r.post(ctx, r.encode(purpose, batch))
		if err != nil {
			return nil, fmt.Errorf("embedder %s: %w", r.name, err)
		}
		vectors, err := r.decode(reply)
		if err != nil {
			return nil, fmt.Errorf("embedder %s: unreadable reply: %w", r.name, err)
		}
		if len(vectors) != len(batch) {
			return nil, fmt.Errorf("embedder %s gave %d vectors for %d texts", r.name, len(vectors), len(batch))
		}
		all = append(all, vectors...)
	}
	for _, vector := range all {
		if len(vector) == 0 || len(vector) != len(all[0]) {
			return nil, fmt.Errorf("embedder %s gave an empty vector, or vectors of different lengths", r.name)
		}
		corpus.Normalise(vector)
	}
	return all, nil
}

func (r *remote) post(ctx context.Context, body any) ([]byte, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(encoded))
	if err != nil {
		return nil, fault.Permanent(err)
	}
	request.Header = r.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := remoteClient.Do(request)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fault.Outage(err, 0))
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return nil, fmt.Errorf("read the reply: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, r.refusal(response, reply)
	}
	return reply, nil
}

func (r *remote) refusal(response *http.Response, reply []byte) error {
	message := strings.Join(strings.Fields(string(reply[:min(len(reply), 4096)])), " ")
	if r.key != "" {
		message = strings.ReplaceAll(message, r.key, "[key]")
	}
	err := fmt.Errorf("%s: %.300s", response.Status, strings.ToValidUTF8(message, ""))
	status := response.StatusCode
	if status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500 {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it the caller chooses
		return fault.Outage(err, time.Duration(seconds)*time.Second)
	}
	return fault.Permanent(err)
}
