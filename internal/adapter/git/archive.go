package git

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/fault"
)

// maxLinkTarget is the longest target that Linux accepts; a blob of any size can pose as a link.
const maxLinkTarget = 4096

// Archive writes the blobs themselves: git archive would obey the revision's
// attributes, which can hide or rewrite files. A submodule is an empty folder.
func (r *repository) Archive(ctx context.Context, revision string, w io.Writer) error {
	entries, err := r.entries(ctx, revision)
	if err != nil {
		return err
	}
	if err := checkPaths(entries); err != nil {
		return fault.Permanent(err)
	}
	// A process of its own, so that a slow reader does not hold up ReadFile.
	objects := &objectReader{git: r.git}
	defer objects.close()
	// Files are dated now, as in a fresh checkout, or a warm build cache would look up to date.
	archive, now := tar.NewWriter(w), time.Now().Truncate(time.Second)
	for _, e := range entries {
		if err := writeEntry(ctx, archive, objects, e, now); err != nil {
			return fmt.Errorf("archive %q: %w", e.path, r.noteDamage(err))
		}
	}
	return archive.Close()
}

func writeEntry(ctx context.Context, archive *tar.Writer, objects *objectReader, e entry, now time.Time) error {
	// Only the GNU format takes any bytes as a name.
	header := &tar.Header{Name: e.path, Mode: 0o755, ModTime: now, Format: tar.FormatGNU}
	switch {
	case !e.isBlob():
		header.Typeflag, header.Name = tar.TypeDir, e.path+"/"
		return archive.WriteHeader(header)
	case e.is(modeSymlink):
		target, err := objects.read(ctx, e.id, maxLinkTarget)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, string(target)
		return archive.WriteHeader(header)
	case e.mode&0o100 == 0:
		header.Mode = 0o644
	}
	header.Typeflag, header.Size = tar.TypeReg, e.size
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	return objects.visit(ctx, e.id, func(_ int64, body io.Reader) error {
		_, err := io.Copy(archive, body)
		return err
	})
}

// checkPaths refuses what git refuses to check out: a hand-made tree can name
// "..", or put files beneath a link, and so write outside the unpacked folder.
func checkPaths(entries []entry) error {
	isFolder := map[string]bool{".": true}
	for _, e := range entries {
		name := path.Base(e.path)
		_, repeated := isFolder[e.path]
		if repeated || path.Clean(e.path) != e.path || !isFolder[path.Dir(e.path)] || name == ".." ||
			strings.EqualFold(name, ".git") {
			return fmt.Errorf("the revision holds a path that is not safe to check out: %q", e.path)
		}
		isFolder[e.path] = e.is(modeTree)
	}
	return nil
}
