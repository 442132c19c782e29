// Package ingress checks GitHub's webhooks and stores them before it answers.
package ingress

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/telemetry"
)

// maxBodyBytes is the largest payload that GitHub sends.
const maxBodyBytes = 25 << 20

// Webhook is the handler of POST /webhook.
type Webhook struct {
	secrets [][]byte
	queue   *queue.Queue
	memory  *allowance
	log     *zap.Logger
	metrics *telemetry.Metrics
}

// New returns a handler that accepts deliveries signed with any of the secrets.
// Empty secrets are ignored.
func New(secrets []string, q *queue.Queue, log *zap.Logger, metrics *telemetry.Metrics) (*Webhook, error) {
	hook := &Webhook{queue: q, memory: &allowance{}, log: log, metrics: metrics}
	for _, secret := range secrets {
		if secret != "" {
			hook.secrets = append(hook.secrets, []byte(secret))
		}
	}
	if len(hook.secrets) == 0 {
		return nil, errors.New("ingress needs a webhook secret")
	}
	return hook, nil
}

// ServeHTTP answers in plain text, which GitHub shows beside the delivery.
func (h *Webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := h.receive(w, r)
	h.metrics.WebhookAnswered(status)
	if status >= http.StatusBadRequest {
		h.log.Warn("refused a webhook", zap.Int("status", status), zap.String("reason", text))
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n")
}

// receive checks and stores a delivery, and returns the answer to it.
func (h *Webhook) receive(w http.ResponseWriter, r *http.Request) (status int, text string) {
	const tooLarge = "the body is over 25 MB"
	if r.ContentLength > maxBodyBytes {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	signature, ok := parseSignature(r.Header.Get("X-Hub-Signature-256"))
	if !ok {
		return http.StatusUnauthorized, "no valid X-Hub-Signature-256 header: give the webhook a secret"
	}
	metered := h.memory.meter(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	defer metered.release()
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), freeBytes)+bytes.MinRead))
	_, err := body.ReadFrom(metered)
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge, tooLarge
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable, err.Error()
	case err != nil:
		return http.StatusBadRequest, "the body did not arrive whole"
	}
	if !h.signed(body.Bytes(), signature) {
		return http.StatusUnauthorized,
			"the signature does not match: the webhook's secret differs from GITHUB_WEBHOOK_SECRET"
	}
	event, err := parseEvent(r.Header, body.Bytes())
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if event == nil {
		return http.StatusOK, "ignored"
	}
	ctx, end := telemetry.StartSpan(
		r.Context(), "webhook", "github.event", event.GetName(), "github.delivery", event.GetDeliveryId(),
	)
	err = h.queue.Accept(ctx, event)
	end(err)
	if err != nil {
		h.log.Error("cannot store an event", zap.String("delivery", event.GetDeliveryId()), zap.Error(err))
		return http.StatusServiceUnavailable, "the queue cannot store the event: deliver it again"
	}
	return http.StatusAccepted, "queued"
}

func parseSignature(header string) ([]byte, bool) {
	digits, prefixed := strings.CutPrefix(header, "sha256=")
	signature, err := hex.DecodeString(digits)
	if err != nil {
		return nil, false
	}
	return signature, prefixed && len(signature) == sha256.Size
}

func (h *Webhook) signed(body, signature []byte) bool {
	for _, secret := range h.secrets {
		mac := hmac.New(sha256.New, secret)
		mac.Write(body)
		if hmac.Equal(mac.Sum(nil), signature) {
			return true
		}
	}
	return false
}
