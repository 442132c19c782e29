package records

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// A backup is gzip of a line with this and the format, and then of StoredMessages, each after its length.
const backupHeader = "assay backup "

// QueueStreams names the streams that a backup takes beside the records.
type QueueStreams struct {
	Events string
	Others []string
}

// ErrBadBackup marks a file that Restore has refused before it wrote anything.
var ErrBadBackup = errors.New("not a whole backup that this version can read")

// ErrNotEmpty means that Restore would mix two installations.
var ErrNotEmpty = errors.New("this installation has been used")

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
		stream, err := s.js.Stream(ctx, name)
		for next := uint64(1); err == nil; {
			var stored *jetstream.RawStreamMsg
			if stored, err = stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(">")); err == nil {
				if next = stored.Sequence + 1; stored.Header.Get("KV-Operation") == "" {
					_, err = protodelim.MarshalTo(out, &pb.StoredMessage{Subject: stored.Subject, Data: stored.Data})
					messages++
				}
			}
		}
		if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return 0, fmt.Errorf("back up %s: %w", name, err)
		}
	}
	return messages, out.Close()
}

// Restore reads the whole file once to check it, calls begin, and reads it again to store it.
func (s *Store) Restore(
	ctx context.Context, file io.ReadSeeker, queues QueueStreams, begin func() error,
) (messages int, err error) {
	if err := eachBackedUp(file, func(*pb.StoredMessage) error { return nil }); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrBadBackup, err)
	}
	for _, name := range s.backupStreams(queues) {
		stream, err := s.js.Stream(ctx, name)
		if err != nil {
			return 0, err
		}
		// Ingress may be back already, and the events that it has taken are no reason to stop.
		if name != queues.Events && stream.CachedInfo().State.Msgs > 0 {
			return 0, fmt.Errorf("%w: %s is not empty", ErrNotEmpty, name)
		}
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return 0, err
	} else if err := begin(); err != nil {
		return 0, err
	}
	err = eachBackedUp(file, func(message *pb.StoredMessage) (err error) {
		if strings.HasPrefix(message.GetSubject(), "$KV."+s.posted.kv.Bucket()+".") {
			message.Data, err = doubtPosted(message.GetData())
		}
		if messages++; err == nil {
			_, err = s.js.Publish(ctx, message.GetSubject(), message.GetData())
		}
		return err
	})
	return messages, err
}

// doubtPosted has the reporter look on GitHub for what was posted after the backup, before it posts again.
func doubtPosted(data []byte) ([]byte, error) {
	posted := &pb.Posted{}
	if err := proto.Unmarshal(data, posted); err != nil {
		return nil, err
	}
	posted.Summary = nil
	return proto.Marshal(posted)
}

func eachBackedUp(file io.Reader, visit func(*pb.StoredMessage) error) error {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	in := bufio.NewReader(unzipped)
	line, _ := in.ReadSlice('\n')
	version, isBackup := bytes.CutPrefix(line, []byte(backupHeader))
	if !isBackup {
		return fmt.Errorf("it starts with %.20q", line)
	}
	_, err = isCurrent(version)
	for err == nil {
		message := &pb.StoredMessage{}
		if err = protodelim.UnmarshalFrom(in, message); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(message)
		}
	}
	return err
}
