package verify

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/core/textfile"
)

// These keep huge manifests and lock files, or countless ones, out of the worker's memory.
const (
	maxManifestBytes     = 8 << 20
	maxAllManifestsBytes = 128 << 20
)

// These bound the time spent on searching a revision's sources.
const (
	maxScannedBytes    = 1 << 20
	maxAllScannedBytes = 128 << 20
)

// tree is one revision as detection sees it. The root folder is ".".
type tree struct {
	revision string
	files    map[string]source.File
	dirs     map[string]bool
	// paths is sorted.
	paths  []string
	load   func(path string) ([]byte, error)
	texts  map[string]string
	loaded int
	marked map[string][]string
	// tests holds the names of the tests in each file that was searched for them.
	tests   map[string][]string
	scanned int64
	// err is the first failure to read, which makes whatever was detected worthless.
	err error
}

func readTree(ctx context.Context, repository source.Repository, revision string) (*tree, error) {
	files, err := repository.Files(ctx, revision)
	if err != nil {
		return nil, fmt.Errorf("list the files: %w", err)
	}
	t := &tree{
		revision: revision, files: map[string]source.File{}, dirs: map[string]bool{".": true},
		texts: map[string]string{}, marked: map[string][]string{}, tests: map[string][]string{},
		load: func(name string) ([]byte, error) { return repository.ReadFile(ctx, revision, name, maxManifestBytes) },
	}
	for _, file := range files {
		t.files[file.Path] = file
		t.paths = append(t.paths, file.Path)
		for dir := path.Dir(file.Path); !t.dirs[dir]; dir = path.Dir(dir) {
			t.dirs[dir] = true
		}
	}
	slices.Sort(t.paths)
	return t, nil
}

func (t *tree) has(parts ...string) bool {
	_, ok := t.files[path.Join(parts...)]
	return ok
}

// read gives nothing for a file that is missing or too large. It follows one link, within the tree.
func (t *tree) read(parts ...string) string {
	name := path.Join(parts...)
	if t.files[name].Symlink {
		name = path.Join(path.Dir(name), t.text(name))
	}
	return textfile.ToUTF8(t.text(name))
}

func (t *tree) text(name string) string {
	text, ok := t.texts[name]
	if ok || !t.has(name) || t.err != nil {
		return text
	}
	content, err := t.load(name)
	if err != nil && !errors.Is(err, source.ErrTooLarge) {
		t.err = fmt.Errorf("read %q: %w", name, err)
	}
	if t.loaded += len(content); t.loaded > maxAllManifestsBytes {
		t.err = cannotRun(
			fmt.Errorf("the repository has over %d MB of manifests and lock files", maxAllManifestsBytes>>20),
		)
	}
	t.texts[name] = string(content)
	return t.texts[name]
}

// scan reads a file that is searched once, and so is not kept. It reports false for one that is missing or too large.
func (t *tree) scan(name string) (string, bool) {
	size := t.files[name].Size
	if !t.has(name) || t.err != nil || size > maxScannedBytes || t.scanned > maxAllScannedBytes {
		return "", false
	}
	t.scanned += size
	content, err := t.load(name)
	if errors.Is(err, source.ErrTooLarge) {
		return "", false
	}
	if err != nil {
		t.err = fmt.Errorf("read %q: %w", name, err)
		return "", false
	}
	return string(content), true
}

// readTOML leaves a malformed file to the project's own tools, which explain it better.
func (t *tree) readTOML(into any, parts ...string) {
	_ = toml.Unmarshal([]byte(t.read(parts...)), into)
}

// under lists the files in a folder, at any depth.
func (t *tree) under(dir string) []string {
	if dir == "." {
		return t.paths
	}
	first, _ := slices.BinarySearch(t.paths, dir+"/")
	end, _ := slices.BinarySearch(t.paths, dir+"0") // The character after the slash.
	return t.paths[first:end]
}

// holds reports whether a folder has, at any depth, a file whose name matches one of the patterns.
func (t *tree) holds(dir string, patterns ...string) bool {
	return slices.ContainsFunc(t.under(dir), func(file string) bool { return named(file, patterns...) })
}

// markedDirs lists the folders that directly hold a file with one of the names.
func markedDirs(t *tree, markers []string) []string {
	key := strings.Join(markers, "/")
	if _, ok := t.marked[key]; !ok {
		var dirs []string
		for _, file := range t.paths {
			if named(file, markers...) {
				dirs = append(dirs, path.Dir(file))
			}
		}
		slices.Sort(dirs)
		t.marked[key] = slices.Compact(dirs)
	}
	return t.marked[key]
}

func named(file string, patterns ...string) bool {
	base := path.Base(file)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, base)
		return ok
	})
}

// within reports whether name is dir or lies in it.
func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// relative is the rest of a name that is within dir.
func relative(name, dir string) string {
	return strings.TrimPrefix(name, dir+"/")
}

// ancestors lists the folders above dir, nearest first.
func ancestors(dir string) []string {
	var above []string
	for dir != "." && dir != "/" {
		dir = path.Dir(dir)
		above = append(above, dir)
	}
	return above
}
