package records

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/assaybot/assay/internal/pb"
)

// A backup is gzip of a line with this and the format, and then of StoredMessages, each after its length.
const backupHeader = "assay backup "

// QueueStreams names the streams that a backup takes beside the records.
type QueueStreams struct {
	Events string
	Others []string
}

// backupStreams leaves out leases, rate budgets and sign-ins, which end by themselves. Work comes before its
// results, so that whatever has left the queue by the time that it is read is among the results.
func (s *Store) backupStreams(queue QueueStreams) []string {
	names := append([]string{queue.Events}, queue.Others...)
	for _, b := range []bucket{s.pulls, s.results, s.posted, s.repositories, s.spend} {
		names = append(names, "KV_"+b.kv.Bucket())
	}
	return append(names, "OBJ_"+objectBucket, runStream)
}

// Backup writes the named streams of the queue and all the records, while Assay may be running.
func (s *Store) Backup(ctx context.Context, w io.Writer, queues QueueStreams) (messages int, err error) {
	out := gzip.NewWriter(w)
	if _, err := fmt.Fprintf(out, "%s%d\n", backupHeader, format); err != nil {
		return 0, err
	}
	for _, name := range s.backupStreams(queues) {
		written, err := s.backUpStream(ctx, out, name)
		if err != nil {
			return 0, fmt.Errorf("back up %s: %w", name, err)
		}
		messages += written
	}
	return messages, out.Close()
}

// backUpStream writes a stream's messages, but not the markers of deleted keys.
func (s *Store) backUpStream(ctx context.Context, out io.Writer, name string) (written int, err error) {
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return 0, err
	}
	for next := uint64(1); ; {
		stored, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">"))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return written, nil
		}
		if err != nil {
			return 0, err
		}
		next = stored.Sequence + 1
		if stored.Header.Get("KV-Operation") != "" {
			continue
		}
		message := &pb.StoredMessage{Subject: stored.Subject, Data: stored.Data}
		if _, err := protodelim.MarshalTo(out, message); err != nil {
			return 0, err
		}
		written++
	}
}
