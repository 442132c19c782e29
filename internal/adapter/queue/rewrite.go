package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"
)

// Folders of the embedded server: its store, the copy that is being made, and the store that the copy replaces.
const (
	storeFolder    = server.JetStreamStoreDir
	copyFolder     = "copy"
	replacedFolder = "replaced"
)

// rewriteStore replaces a stopped server's store with a copy that has only the live messages. NATS leaves the bytes of
// a deleted or replaced message in its files, and has no request that removes them.
//
// Sequences, times and consumers stay as they were, so revisions that running jobs have read are still valid.
func rewriteStore(ctx context.Context, dir string, log *zap.SugaredLogger) (err error) {
	defer func() { err = errors.Join(err, tidyStore(dir)) }()
	copied := filepath.Join(dir, copyFolder)
	if err := copyStore(ctx, dir, copied, log); err != nil {
		return err
	}
	if err := syncTree(copied); err != nil {
		return fmt.Errorf("sync the copy: %w", err)
	}
	if err := os.Rename(filepath.Join(dir, storeFolder), filepath.Join(dir, replacedFolder)); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(copied, storeFolder), filepath.Join(dir, storeFolder)); err != nil {
		return err
	}
	return syncPath(dir)
}

// tidyStore leaves one whole store, wherever a rewrite stopped.
func tidyStore(dir string) error {
	store, replaced := filepath.Join(dir, storeFolder), filepath.Join(dir, replacedFolder)
	_, err := os.Stat(store)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Rename(replaced, store)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("put the queue's store back: %w", err)
	}
	return errors.Join(os.RemoveAll(replaced), os.RemoveAll(filepath.Join(dir, copyFolder)))
}

// copyStore runs two servers that nobody else can reach, so that no write comes between the copy and its use.
func copyStore(ctx context.Context, fromDir, toDir string, log *zap.SugaredLogger) error {
	from, to := &embedded{dir: fromDir, log: log}, &embedded{dir: toDir, log: log, lazy: true}
	defer from.stop()
	defer to.stop()
	if err := errors.Join(from.start(), to.start()); err != nil {
		return err
	}
	source, err := connect("", zap.NewNop(), nats.InProcessServer(from))
	if err != nil {
		return err
	}
	defer source.Close()
	names := source.JetStream.StreamNames(ctx)
	var streams []string
	for name := range names.Name() {
		streams = append(streams, name)
	}
	if err := errors.Join(names.Err(), ctx.Err()); err != nil {
		return fmt.Errorf("list the streams: %w", err)
	}
	// The copy would lack a stream that the server could not open, and the only files of it would be deleted.
	folders, err := os.ReadDir(filepath.Join(fromDir, storeFolder, server.DEFAULT_GLOBAL_ACCOUNT, "streams"))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		// NATS gives a stream that it is deleting a name that starts with a dot.
		if !strings.HasPrefix(folder.Name(), ".") && !slices.Contains(streams, folder.Name()) {
			return fmt.Errorf("NATS cannot open the stream %s", folder.Name())
		}
	}
	for _, name := range streams {
		if err := copyStream(ctx, source.JetStream.Conn(), name, to.current.Load().GlobalAccount()); err != nil {
			return fmt.Errorf("copy the stream %s: %w", name, err)
		}
	}
	to.stop()
	if to.damaged.Load() {
		return errors.New("the copy could not be written; it needs as much free room as the queue's files take")
	}
	return nil
}

func copyStream(ctx context.Context, source *nats.Conn, name string, target *server.Account) error {
	chunks, err := source.SubscribeSync(source.NewInbox())
	if err != nil {
		return err
	}
	request, err := json.Marshal(server.JSApiStreamSnapshotRequest{DeliverSubject: chunks.Subject})
	if err != nil {
		return err
	}
	reply, err := source.RequestWithContext(ctx, fmt.Sprintf(server.JSApiStreamSnapshotT, name), request)
	if err != nil {
		return err
	}
	var snapshot server.JSApiStreamSnapshotResponse
	if err := json.Unmarshal(reply.Data, &snapshot); err != nil {
		return err
	}
	if err := snapshot.ToError(); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(receiveSnapshot(ctx, chunks, writer)) }()
	// A snapshot ends with a mark, so this refuses one that was cut short.
	_, err = target.RestoreStreamV2(snapshot.Config, reader)
	return err
}

func receiveSnapshot(ctx context.Context, chunks *nats.Subscription, into io.Writer) error {
	for {
		chunk, err := chunks.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		if len(chunk.Data) == 0 {
			return nil
		}
		if _, err := into.Write(chunk.Data); err != nil {
			return err
		}
		// The server sends more once it hears of this one. The last needs no answer.
		if chunk.Reply != "" {
			if err := chunk.Respond(nil); err != nil {
				return err
			}
		}
	}
}

func syncTree(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncPath(path)
	})
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
