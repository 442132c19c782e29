package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Scrub rewrites the index in a folder, if there is one, so that its files hold nothing that was removed.
// SQLite keeps old pages in its log, and copies of moved rows in the unused parts of its pages.
// Other processes may have the index open; their writes wait.
func Scrub(ctx context.Context, folder string) error {
	if _, err := os.Stat(filepath.Join(folder, "index.db")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	s, err := Open(ctx, folder, "")
	if err != nil {
		return err
	}
	defer s.Close()
	if _, err := s.db.ExecContext(ctx, `VACUUM`); err != nil {
		return fmt.Errorf("rewrite the index: %w", err)
	}
	var busy bool
	err = s.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, new(int), new(int))
	if err != nil {
		return fmt.Errorf("empty the index's log: %w", err)
	}
	if busy {
		return errors.New("empty the index's log: another process is still reading it")
	}
	return s.sweep(ctx)
}
