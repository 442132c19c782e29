package queue

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/lane"
	"github.com/assaybot/assay/internal/pb"
)

// purgeSubject carries requests to empty caches. No stream stores it, because only running processes have caches.
const purgeSubject = "assay.purge"

// indexHeader marks the answer of a process that has emptied the index too.
const indexHeader = "Assay-Index"

// startedHeader marks a process's first answer, which says that its result will follow.
const startedHeader = "Assay-Started"

// purgeTimeout bounds the wait for a process that has started, and may have been killed since.
const purgeTimeout = 10 * time.Minute

// OnPurge has this process answer PurgeCaches until its connection closes.
func (q *Queue) OnPurge(ownsIndex bool, purge func(repositoryID int64) error) error {
	_, err := q.js.Conn().Subscribe(purgeSubject, func(message *nats.Msg) {
		_ = message.RespondMsg(&nats.Msg{Header: nats.Header{startedHeader: {"true"}}})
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

// PurgeCaches asks every running process to forget a repository, and counts those that did.
// A process must say within wait that it has started, and then has purgeTimeout to finish.
func (q *Queue) PurgeCaches(ctx context.Context, repositoryID int64, wait time.Duration) (purged Purged, err error) {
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
	for working := 0; ; {
		limit := wait
		if working > 0 {
			limit = purgeTimeout
		}
		next, cancel := context.WithTimeout(ctx, limit)
		answer, err := answers.NextMsgWithContext(next)
		cancel()
		silent := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders)
		switch {
		case silent && working > 0:
			return purged, errors.New("a process did not finish emptying its caches")
		case silent:
			return purged, errors.Join(problems...)
		case err != nil:
			return purged, err
		case answer.Header.Get(startedHeader) != "":
			working++
		case len(answer.Data) > 0:
			working--
			problems = append(problems, errors.New(string(answer.Data)))
		default:
			working--
			purged = Purged{purged.Processes + 1, purged.Index || answer.Header.Get(indexHeader) == "true"}
		}
	}
}

// Purge removes a repository's events, jobs and dead letters, those that wait in lanes included.
func (q *Queue) Purge(ctx context.Context, repositoryID int64) error {
	var err error
	for _, name := range []string{eventStream, jobStream, deadStream} {
		err = errors.Join(err, q.eraseMessages(ctx, name, repositoryID))
	}
	for _, topic := range []Topic[*pb.Job]{Prepare, Verify} {
		for _, name := range []string{lane.Of(repositoryID, false), lane.Of(repositoryID, true)} {
			err = errors.Join(err, q.moveLane(ctx, topic, name, func(record *pb.Lane) error {
				lane.Purge(record, repositoryID)
				return nil
			}))
		}
	}
	return err
}

// eraseMessages has the server overwrite each message, where a plain delete would leave its bytes on the disk.
func (q *Queue) eraseMessages(ctx context.Context, name string, repositoryID int64) error {
	stream, err := q.js.Stream(ctx, name)
	if err != nil {
		return fmt.Errorf("open %s: %w", name, err)
	}
	for next, last := uint64(1), stream.CachedInfo().State.LastSeq; next <= last; {
		stored, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", name, err)
		}
		next = stored.Sequence + 1
		if repositoryOfStored(name, stored) != repositoryID {
			continue
		}
		if err := stream.SecureDeleteMsg(ctx, stored.Sequence); err != nil {
			// A worker may have finished it meanwhile.
			if _, readErr := stream.GetMsg(ctx, stored.Sequence); !errors.Is(readErr, jetstream.ErrMsgNotFound) {
				return fmt.Errorf("erase a message of %s: %w", name, err)
			}
		}
	}
	return nil
}

// repositoryOfStored is zero for a message that cannot be decoded.
func repositoryOfStored(stream string, stored *jetstream.RawStreamMsg) int64 {
	topic, payload := stored.Subject[strings.LastIndex(stored.Subject, ".")+1:], stored.Data
	if stream == deadStream {
		letter := &pb.DeadLetter{}
		if proto.Unmarshal(stored.Data, letter) != nil {
			return 0
		}
		topic, payload = letter.GetTopic(), letter.GetPayload()
	}
	return repositoryOf(decode(topic, payload))
}
