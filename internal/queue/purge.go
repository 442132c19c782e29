package queue

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/assaybot/assay/internal/pb"
)

// purgeSubject is the one that is no stream's: only running processes have caches to empty.
const purgeSubject = "assay.purge"

// indexHeader marks the answer of a process that has emptied the index too.
const indexHeader = "Assay-Index"

// OnPurge has this process answer PurgeCaches until its connection closes.
func (q *Queue) OnPurge(ownsIndex bool, purge func(repositoryID int64) error) error {
	_, err := q.js.Conn().Subscribe(purgeSubject, func(message *nats.Msg) {
		id, err := strconv.ParseInt(string(message.Data), 10, 64)
		if err == nil {
			err = purge(id)
		}
		answer := &nats.Msg{Header: nats.Header{indexHeader: {strconv.FormatBool(ownsIndex)}}}
		if err != nil {
			answer.Data = []byte(err.Error())
		}
		_ = message.RespondMsg(answer) // The asker reports how many answered.
	})
	return err
}

// Purged says who has forgotten a repository.
type Purged struct {
	Processes int
	Index     bool
}

// PurgeCaches asks every running process to forget a repository, and counts those that did within the wait.
func (q *Queue) PurgeCaches(repositoryID int64, wait time.Duration) (purged Purged, err error) {
	conn := q.js.Conn()
	answers, err := conn.SubscribeSync(conn.NewRespInbox())
	if err != nil {
		return purged, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := conn.PublishRequest(purgeSubject, answers.Subject, strconv.AppendInt(nil, repositoryID, 10)); err != nil {
		return purged, err
	}
	var problems []error
	for {
		answer, err := answers.NextMsg(wait)
		switch {
		case errors.Is(err, nats.ErrTimeout), errors.Is(err, nats.ErrNoResponders):
			return purged, errors.Join(problems...)
		case err != nil:
			return purged, err
		case len(answer.Data) > 0:
			problems = append(problems, errors.New(string(answer.Data)))
		default:
			purged = Purged{purged.Processes + 1, purged.Index || answer.Header.Get(indexHeader) == "true"}
		}
	}
}

// Purge removes a repository's dead letters and its jobs that wait in lanes.
func (q *Queue) Purge(ctx context.Context, repositoryID int64) error {
	letters, err := q.DeadLetters(ctx)
	for _, letter := range letters {
		if letter.RepositoryID() == repositoryID {
			err = errors.Join(err, q.Discard(ctx, letter))
		}
	}
	for _, topic := range []Topic[*pb.Job]{Prepare, Verify} {
		for _, name := range []string{LaneOf(repositoryID, false), LaneOf(repositoryID, true)} {
			err = errors.Join(err, q.moveLane(ctx, topic, name, func(lane *pb.Lane) error {
				lane.Tickets = slices.DeleteFunc(lane.Tickets, func(t *pb.Ticket) bool { return t.GetJob().GetRepositoryId() == repositoryID })
				return nil
			}))
		}
	}
	return err
}
