package ingress

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/telemetry"
	"github.com/assaybot/assay/internal/testkit/natstest"
	"github.com/assaybot/assay/internal/testkit/need"
)

const (
	hookSecret = "a shared secret"
	opened     = `{"action":"opened","number":7,"pull_request":{"number":7,"head":{"sha":"abc"}},` +
		`"repository":{"id":3,"full_name":"acme/shop"},"installation":{"id":9}}`
)

type fixture struct {
	*testing.T
	hook   *Webhook
	server *natstest.Server
	events jetstream.Stream
}

func start(t *testing.T) fixture {
	t.Parallel()
	server := natstest.Start(t)
	hook, err := New([]string{hookSecret, ""}, server.Queue(), zap.NewNop(), telemetry.NewMetrics())
	require.NoError(t, err)
	events, err := server.Connect().Stream(t.Context(), "ASSAY_EVENTS")
	require.NoError(t, err)
	return fixture{t, hook, server, events}
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func (f fixture) send(event, id, signature string, body io.Reader) int {
	request := httptest.NewRequestWithContext(f.Context(), http.MethodPost, "/webhook", body)
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", id)
	request.Header.Set("X-Hub-Signature-256", signature)
	answer := httptest.NewRecorder()
	f.hook.ServeHTTP(answer, request)
	return answer.Code
}

func (f fixture) signed(event, id, body string) int {
	return f.send(event, id, sign(hookSecret, body), strings.NewReader(body))
}

func (f fixture) stored() (events []*pb.Event) {
	info, err := f.events.Info(f.Context())
	require.NoError(f, err)
	for sequence := range info.State.LastSeq {
		message, err := f.events.GetMsg(f.Context(), sequence+1)
		require.NoError(f, err)
		event := &pb.Event{}
		require.NoError(f, proto.Unmarshal(message.Data, event))
		events = append(events, event)
	}
	return events
}

func asForm(body string) string { return url.Values{"payload": {body}}.Encode() }

func TestRefusesToStartWithNoSecret(t *testing.T) {
	_, err := New([]string{""}, nil, zap.NewNop(), nil)
	require.Error(t, err)
}

func TestStoresEachDeliveryOnceAsJSONOrForm(t *testing.T) {
	f := start(t)
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "one", opened))
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "one", opened))
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "two", asForm(opened)))
	events := f.stored()
	require.Len(t, events, 2)
	for _, event := range events {
		assert.True(
			t,
			proto.Equal(&pb.Repository{Id: 3, Owner: "acme", Name: "shop", InstallationId: 9}, event.GetRepository()),
		)
		assert.EqualValues(t, 7, event.GetNumber())
		assert.Equal(t, "abc", event.GetHeadSha())
	}
}

func TestRefusesBadSignatures(t *testing.T) {
	f := start(t)
	good := sign(hookSecret, opened)
	for name, signature := range map[string]string{
		"none": "", "another secret": sign("other", opened), "the empty secret": sign("", opened),
		"another body": sign(hookSecret, opened+" "), "cut short": good[:len(good)-2], "no digits": "sha256=",
		"no prefix": strings.TrimPrefix(good, "sha256="), "sha1": strings.Replace(good, "sha256", "sha1", 1),
	} {
		assert.Equal(
			t, http.StatusUnauthorized, f.send("pull_request", "id", signature, strings.NewReader(opened)), name,
		)
	}
	assert.Empty(t, f.stored())
}

func TestRefusesMalformedBodies(t *testing.T) {
	f := start(t)
	for _, body := range []string{
		"", "null", "[]", "{", `{"a":1} x`, "payload=%zz", "payload=1", "other=%7B%7D",
		`{"a":` + strings.Repeat("[", 20000),
	} {
		for _, event := range []string{"pull_request", "star"} {
			assert.Equal(t, http.StatusBadRequest, f.signed(event, "id", body), "%s %.20q", event, body)
		}
	}
	assert.Equal(t, http.StatusBadRequest, f.signed("pull_request", "id", `{"action":"opened"}`))
	assert.Equal(t, http.StatusBadRequest, f.signed("", "id", opened))
	assert.Empty(t, f.stored())
}

func TestTakesEventsAndFieldsThatItDoesNotKnow(t *testing.T) {
	f := start(t)
	assert.Equal(t, http.StatusOK, f.signed("from_the_future", "a", `{"action":{"now":"an object"},"number":"seven"}`))
	assert.Equal(t, http.StatusOK, f.signed("pull_request", "b", strings.Replace(opened, "opened", "teleported", 1)))
	assert.Empty(t, f.stored())
	newer := strings.Replace(opened, `"head":`, `"updated_at":17,"labels":{"a":[1]},"head":`, 1)
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "c\r\nNats-Rollup: all", newer))
	require.Len(t, f.stored(), 1)
	assert.Regexp(t, "^[0-9a-f]+$", f.stored()[0].GetDeliveryId())
}

func TestTheSizeLimitIs25MB(t *testing.T) {
	f := start(t)
	largest := opened + strings.Repeat(" ", maxBodyBytes-len(opened))
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "a", largest))
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.signed("pull_request", "b", largest+" "))
	unknownLength := io.MultiReader(strings.NewReader(largest + " "))
	assert.Equal(
		t, http.StatusRequestEntityTooLarge, f.send("pull_request", "c", sign(hookSecret, largest+" "), unknownLength),
	)
	assert.Zero(t, f.hook.memory.used.Load())
}

func TestLargeBodiesCannotCrowdOutOrdinaryOnes(t *testing.T) {
	f := start(t)
	f.hook.memory.used.Store(maxBufferedBytes)
	assert.Equal(t, http.StatusServiceUnavailable, f.signed("pull_request", "a", opened+strings.Repeat(" ", 1<<20)))
	assert.Equal(t, http.StatusAccepted, f.signed("pull_request", "b", opened))
}

func TestAnswers503WhenTheQueueCannotStore(t *testing.T) {
	f := start(t)
	f.server.Stop()
	assert.Equal(t, http.StatusServiceUnavailable, f.signed("pull_request", "one", opened))
}

func TestRealPayloadsAreAcceptedOnlyWhenSigned(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(need.Data(t, "webhooks"), "*", "*.json"))
	require.NoError(t, err)
	require.Len(t, files, 142)
	f := start(t)
	for i, file := range files {
		body, err := os.ReadFile(file)
		require.NoError(t, err)
		event := filepath.Base(filepath.Dir(file))
		assert.Equal(t, 2, f.signed(event, fmt.Sprint("json", i), string(body))/100, file)
		assert.Equal(t, 2, f.signed(event, fmt.Sprint("form", i), asForm(string(body)))/100, file)
		assert.Equal(t, http.StatusUnauthorized, f.send(event, "unsigned", "", bytes.NewReader(body)), file)
		assert.Equal(
			t, http.StatusUnauthorized, f.send(event, "forged", sign("other", string(body)), bytes.NewReader(body)),
			file,
		)
	}
	assert.NotEmpty(t, f.stored())
}
