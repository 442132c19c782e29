package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/core/textfile"
	"github.com/assaybot/assay/pkg/diff"
)

// maxBinaryBytes is the largest binary file that is tried as text. Without it,
// large assets would be read once for each commit.
const maxBinaryBytes = 1 << 20

var neverText = regexp.MustCompile(`(?i)\.(?:png|jpe?g|gif|webp|avif|heic|ico|icns|bmp|tiff?|psd|pdf|` +
	`mp[34]|m4a|mov|avi|mkv|webm|wav|ogg|flac|woff2?|[ot]tf|eot|zip|t?gz|bz2|xz|zst|7z|rar|[jwa]ar|whl|apk|` +
	`docx|xlsx|pptx|exe|dll|so|dylib|[ao]|class|pyc|wasm|mo|bin|lockb|parquet|np[yz]|onnx|safetensors|ds_store)$`)

// needsWhole reports whether a file may gain a secret that no hunk shows.
func needsWhole(file diff.File) bool {
	if file.Binary {
		return !neverText.MatchString(file.Path)
	}
	return file.Status == diff.Renamed && !file.TooLarge && secret.RenameMayExpose(file.OldPath, file.Path)
}

// redactWhole finds added secrets by comparing those of the whole file before
// and after the change.
func (s *scanner) redactWhole(ctx context.Context, from, to string, file diff.File) (secret.Edit, error) {
	read := s.content
	if file.Binary {
		read = s.decoded
	}
	var before, after string
	var err error
	if file.Status != diff.Added {
		before, err = read(ctx, from, file.OldPath)
		if err != nil && !errors.Is(err, errNotDecoded) {
			return secret.Edit{}, err
		}
	}
	if file.Status != diff.Deleted {
		after, err = read(ctx, to, file.Path)
		if errors.Is(err, errNotDecoded) {
			s.undecoded[shownPath(file.Path)] = true
		} else if err != nil {
			return secret.Edit{}, err
		}
	}
	return s.known.RedactWhole(file, before, after), nil
}

var errNotDecoded = errors.New("the file is too large, or is not text")

// decoded reads a file that git calls binary as text: in the encoding that its byte order mark names, less its NULs.
func (s *scanner) decoded(ctx context.Context, revision, path string) (string, error) {
	content, err := s.change.Repository.ReadFile(ctx, revision, path, maxBinaryBytes)
	if errors.Is(err, source.ErrTooLarge) || errors.Is(err, fs.ErrNotExist) {
		return "", errNotDecoded
	}
	if err != nil {
		return "", fmt.Errorf("scan for secrets: %w", err)
	}
	text := strings.ReplaceAll(textfile.ToUTF8(string(content)), "\x00", "")
	if !isText(text) {
		return "", errNotDecoded
	}
	return text, nil
}

// isText allows one control character in fifty bytes. Compressed data has one in ten.
func isText(content string) bool {
	controls := 0
	for _, c := range []byte(content) {
		if c < ' ' && (c < '\t' || c > '\r') {
			controls++
		}
	}
	return controls*50 <= len(content)
}
