package ingress

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

// maxTopics is the most that GitHub allows a repository.
const maxTopics = 20

// deliveryID matches the ids that are safe to put in a NATS header.
var deliveryID = regexp.MustCompile(`^[\w.:-]{1,128}$`)

// parseEvent returns nil for a well-formed delivery that no role acts on.
func parseEvent(header http.Header, body []byte) (*pb.Event, error) {
	name := header.Get("X-GitHub-Event")
	if name == "" {
		return nil, errors.New("no X-GitHub-Event header")
	}
	document, err := unwrap(body)
	if err != nil {
		return nil, err
	}
	var p payload
	// Ignore a field of an unexpected type. If the event needs it, the checks
	// below find it missing.
	err = json.Unmarshal(document, &p)
	if err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil, fmt.Errorf("the payload is not valid JSON: %w", err)
	}
	kind, known := kinds[name]
	if !known || !slices.Contains(kind.actions, p.Action) {
		return nil, nil
	}
	event := &pb.Event{
		DeliveryId:     header.Get("X-GitHub-Delivery"),
		Name:           name,
		Action:         p.Action,
		ReceivedAt:     timestamppb.Now(),
		Repository:     p.Repository.toProto(p.Installation.ID),
		InstallationId: p.Installation.ID,
		Sender:         p.Sender.Login,
		SenderIsBot:    p.Sender.Type == "Bot",
		Topics:         p.Repository.Topics[:min(len(p.Repository.Topics), maxTopics)],
	}
	if !deliveryID.MatchString(event.GetDeliveryId()) {
		event.DeliveryId = fmt.Sprintf("%x", sha256.Sum256(body))
	}
	wanted, err := kind.fill(&p, event)
	if err != nil {
		return nil, err
	}
	if !wanted {
		return nil, nil
	}
	return event, nil
}

// unwrap returns the JSON object, which is either the body or a form's payload
// field. It ignores the content type, which tunnels and scripts get wrong.
func unwrap(body []byte) ([]byte, error) {
	isObject := func(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }
	if isObject(body) {
		return body, nil
	}
	if form, err := url.ParseQuery(string(body)); err == nil {
		if document := []byte(form.Get("payload")); isObject(document) {
			return document, nil
		}
	}
	return nil, errors.New("the body is neither a JSON object nor a form with one in its payload field")
}
