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
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

// payload holds only the fields that an event keeps, so that GitHub may add or change the others.
type payload struct {
	Action       string
	Number       int32
	Installation struct{ ID int64 }
	Repository   struct {
		ID       int64
		Name     string
		FullName string `json:"full_name"`
		Owner    struct{ Login string }
	}
	PullRequest struct {
		Number    int32
		UpdatedAt string `json:"updated_at"`
		Head      struct{ SHA string }
	} `json:"pull_request"`
	Changes struct{ Base *struct{} }
}

// slimmers fill in an event from its payload. They report false for one that no role acts on.
var slimmers = map[string]func(*payload, *pb.Event) (bool, error){
	"pull_request": slimPullRequest,
}

// The id becomes a NATS header.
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
	// A field of an unexpected type is passed over; one that matters is missed below.
	if err := json.Unmarshal(document, &p); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil, fmt.Errorf("the payload is not valid JSON: %w", err)
	}
	slim, known := slimmers[name]
	if !known {
		return nil, nil
	}
	event := &pb.Event{
		DeliveryId: header.Get("X-GitHub-Delivery"), Name: name, Action: p.Action,
		ReceivedAt: timestamppb.Now(), Repository: p.repository(),
	}
	if !deliveryID.MatchString(event.GetDeliveryId()) {
		event.DeliveryId = fmt.Sprintf("%x", sha256.Sum256(body))
	}
	if wanted, err := slim(&p, event); err != nil || !wanted {
		return nil, err
	}
	return event, nil
}

// unwrap finds the JSON object. It goes by the body, because tunnels and scripts get the content type wrong.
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

func (p *payload) repository() *pb.Repository {
	owner, name, found := strings.Cut(p.Repository.FullName, "/")
	if !found {
		owner, name = p.Repository.Owner.Login, p.Repository.Name
	}
	return &pb.Repository{Id: p.Repository.ID, Owner: owner, Name: name, InstallationId: p.Installation.ID}
}

func requireThread(event *pb.Event) error {
	repository := event.GetRepository()
	if repository.GetId() <= 0 || repository.GetOwner() == "" || repository.GetName() == "" || event.GetNumber() <= 0 {
		return fmt.Errorf("a %s payload needs the repository's id and name, and a number", event.GetName())
	}
	return nil
}

func slimPullRequest(p *payload, event *pb.Event) (bool, error) {
	event.Number = max(p.PullRequest.Number, p.Number)
	event.HeadSha = p.PullRequest.Head.SHA
	event.BaseChanged = p.Changes.Base != nil
	if updated, err := time.Parse(time.RFC3339, p.PullRequest.UpdatedAt); err == nil {
		event.UpdatedAt = timestamppb.New(updated)
	}
	switch p.Action {
	case "opened", "synchronize", "reopened", "ready_for_review", "converted_to_draft", "closed", "edited", "labeled", "unlabeled":
		return true, requireThread(event)
	}
	return false, nil
}
