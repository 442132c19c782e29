package llm

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
)

// The settings that errors tell the operator to check. All but the last follow Config.Settings.
const (
	settingProvider  = "PROVIDER"
	settingURL       = "BASE_URL"
	settingModel     = "MODEL"
	settingKey       = "API_KEY"
	settingGeminiKey = "GEMINI_API_KEY"
)

const (
	// maxCauseBytes keeps an error page out of logs and comments.
	maxCauseBytes = 500
	// dailyQuotaDelay overrules the few seconds that Gemini may suggest for a quota that lasts the day.
	dailyQuotaDelay = 15 * time.Minute
	// maxRetryAfter keeps one wrong header from stopping reviews for days.
	maxRetryAfter = time.Hour
)

type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// statusError is a response other than 200.
type statusError struct {
	status     int
	cause      string
	param      string
	badKey     bool
	retryAfter time.Duration
}

func (e *statusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.status, e.cause) }

func newStatusError(response *http.Response, body []byte, key string) *statusError {
	var wire struct {
		Message, Detail string
		Error           struct {
			Message, Param string
			Details        []struct {
				Reason, RetryDelay string
				Violations         []struct{ QuotaID string }
			}
		}
	}
	// Servers differ; whatever does not fit is quoted whole.
	_ = json.Unmarshal(body, &wire)
	cause := cmp.Or(
		wire.Error.Message, wire.Message, wire.Detail, string(bytes.TrimSpace(body)),
		http.StatusText(response.StatusCode),
	)
	e := &statusError{
		status:     response.StatusCode,
		cause:      quotable(cause, key),
		param:      wire.Error.Param,
		retryAfter: retryAfter(response.Header),
	}
	for _, detail := range wire.Error.Details {
		delay, _ := time.ParseDuration(detail.RetryDelay)
		e.retryAfter = max(e.retryAfter, delay)
		e.badKey = e.badKey || detail.Reason == "API_KEY_INVALID"
		for _, violation := range detail.Violations {
			if strings.Contains(violation.QuotaID, "PerDay") {
				e.retryAfter = max(e.retryAfter, dailyQuotaDelay)
			}
		}
	}
	e.retryAfter = min(max(e.retryAfter, 0), maxRetryAfter)
	return e
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}

// quotable makes a server's text fit for an error: one short line, without the key.
func quotable(text, key string) string {
	// Servers that need no key get stand-ins such as "x" or "ollama"; masking those would garble the cause.
	const shortestSecret = 8
	if len(key) >= shortestSecret {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > maxCauseBytes {
		text = text[:maxCauseBytes] + "…"
	}
	return validText(text)
}

// classify gives an error its fault class. It keeps only masked text, not the SDK's chain with its URL.
func (c *Client) classify(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return c.classifyStatus(refusal)
	}
	cause := quotable(err.Error(), c.config.APIKey)
	switch {
	case fault.IsPermanent(err):
		return fault.Permanent(errors.New(cause))
	case errors.As(err, new(*tls.CertificateVerificationError)), errors.As(err, new(tls.RecordHeaderError)):
		return model.Gone(fmt.Errorf(
			"no secure connection to the model: %s; check %s and the trusted certificates", cause,
			c.config.Settings+settingURL,
		))
	case errors.As(err, new(networkError)):
		return fault.Outage(
			fmt.Errorf(
				"cannot reach the model: %s; check that it is running, and %s", cause, c.config.Settings+settingURL,
			),
			0,
		)
	}
	// A passing fault of a proxy, or the wrong server altogether: a few retries will tell.
	return fmt.Errorf(
		"the server's answer is not a model's reply: %s; check %s and %s", cause, c.config.Settings+settingURL,
		c.config.Settings+settingProvider,
	)
}

func (c *Client) classifyStatus(e *statusError) error {
	key := c.config.Settings + settingKey
	if c.config.Provider == "gemini" {
		key = settingGeminiKey + " or " + c.config.Settings + settingKey
	}
	var check string
	class := model.Gone
	switch {
	case e.status == http.StatusRequestTimeout, e.status == http.StatusTooManyRequests,
		e.status >= http.StatusInternalServerError && e.status != http.StatusNotImplemented:
		return fault.Outage(fmt.Errorf("the model is unavailable (%w)", e), e.retryAfter)
	case e.badKey,
		e.status == http.StatusUnauthorized,
		e.status == http.StatusForbidden,
		e.status == http.StatusPaymentRequired:
		check = key
	case e.status == http.StatusBadRequest && c.config.Provider == "gemini":
		// Gemini answers 400 to a bad key too.
		check, class = c.config.Settings+settingModel+", and "+key, fault.Permanent
	case e.status == http.StatusBadRequest,
		e.status == http.StatusRequestEntityTooLarge,
		e.status == http.StatusUnprocessableEntity:
		check, class = c.config.Settings+settingModel+" and the size of its context", fault.Permanent
	default:
		check = c.config.Settings + settingModel + " and " + c.config.Settings + settingURL
	}
	return class(fmt.Errorf("the model's provider refused the request (%w); check %s", e, check))
}
