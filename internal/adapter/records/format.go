package records

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// format is the version of all that is stored: streams, buckets and the data folder. It
// rises only when an older release could no longer work on what a newer one has written.
const format = 1

const (
	formatName   = "format"
	formatBucket = "assay_format"
)

// ErrNewer means that the state is not this release's to touch.
var ErrNewer = errors.New("it was written by a newer release of Assay; use that release, or restore a backup")

// isCurrent is false for an older format, and ErrNewer for one that this release does not know.
func isCurrent(stored []byte) (bool, error) {
	text := strings.TrimSpace(string(stored))
	version, err := strconv.Atoi(text)
	isKnown := err == nil && version <= format
	if !isKnown {
		return false, fmt.Errorf("the state has format %.20q, and this release knows %d: %w", text, format, ErrNewer)
	}
	return version == format, nil
}

// ClaimFolder marks a data folder with this release's format, and must come before any other write to it.
func ClaimFolder(dir string) error {
	path := filepath.Join(dir, formatName)
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The file is empty if the process that made it was killed at once.
	if len(stored) > 0 {
		current, err := isCurrent(stored)
		if err != nil {
			return err
		}
		if current {
			return nil
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendln(nil, format), 0o600)
}

// ClaimServer marks a NATS server with this release's format, and must come before any other write to it.
func ClaimServer(ctx context.Context, js jetstream.JetStream, options Options) error {
	// Even the owner changes nothing before it knows the format.
	opener := options.opener(js)
	opener.Owner = false
	kv, err := opener.Bucket(ctx, formatBucket, 0)
	if err != nil {
		return err
	}
	stored, revision, err := kv.Get(ctx, formatName)
	if err != nil {
		return fmt.Errorf("read the format: %w", err)
	}
	current := false
	if revision != 0 {
		current, err = isCurrent(stored)
		if err != nil {
			return err
		}
	}
	if !current {
		if _, err := kv.PutString(ctx, formatName, strconv.Itoa(format)); err != nil {
			return fmt.Errorf("write the format: %w", err)
		}
	}
	if options.Owner {
		_, err = options.opener(js).Bucket(ctx, formatBucket, 0)
	}
	return err
}
