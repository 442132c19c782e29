package answer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/retrieve"
	"github.com/assaybot/assay/internal/core/source"
)

const (
	// maxFileBytes is the largest file that is read. A file is masked whole
	// before any line is shown, which takes time.
	maxFileBytes = 1 << 20
	// maxLineBytes is where a line is cut, so that a minified one cannot fill
	// the result.
	maxLineBytes = 500
	maxLines     = 200
)

// renderedExtensions are those of the files that GitHub renders. A link to
// their lines must ask for the plain text.
var renderedExtensions = strings.Fields(".md .markdown .mdx .rst .adoc .asciidoc .org .textile .rdoc")

// tree is a repository that has been opened.
type tree struct {
	*reader.Reader
	commit  string
	files   []source.File
	release func()
	err     error
}

func (r *run) open(ctx context.Context, repository Repository) (*tree, error) {
	if repository.Open == nil {
		return nil, fs.ErrNotExist
	}
	t, opened := r.trees[repository.ID]
	if !opened {
		t = openTree(ctx, repository)
		r.trees[repository.ID] = t
	}
	return t, t.err
}

func openTree(ctx context.Context, repository Repository) *tree {
	files, commit, release, err := repository.Open(ctx)
	if err != nil {
		return &tree{err: err}
	}
	t := &tree{Reader: reader.New(files, repository.Rules), commit: commit, release: release}
	t.files, t.err = t.Files(ctx, commit)
	return t
}

func (r *run) release() {
	for _, t := range r.trees {
		if t.release != nil {
			t.release()
		}
	}
}

// exists reports whether the thread's repository has a file or a folder whose
// path is name, or ends in it.
func (r *run) exists(ctx context.Context, name string) bool {
	t, err := r.open(ctx, r.Tools.Repositories[0])
	if err != nil {
		return false
	}
	return slices.ContainsFunc(t.files, func(file source.File) bool {
		return strings.Contains("/"+file.Path+"/", "/"+strings.Trim(name, "/")+"/")
	})
}

func (r *run) readFile(ctx context.Context, c call) ([]Source, error) {
	repository, err := r.repository(c.Repository)
	if err != nil {
		return nil, err
	}
	t, err := r.open(ctx, repository)
	if err != nil {
		return nil, err
	}
	name := path.Clean("/" + c.Path)[1:]
	if !slices.ContainsFunc(t.files, func(file source.File) bool { return file.Path == name }) {
		return nil, r.list(t, name)
	}
	content, err := t.ReadFile(ctx, t.commit, name, maxFileBytes)
	const unreadable = notice("That file is too large to read, or is not text.")
	if errors.Is(err, source.ErrTooLarge) {
		return nil, unreadable
	}
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, unreadable
	}
	lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	first := max(c.StartLine, 1)
	if first > len(lines) {
		return nil, notice(fmt.Sprintf("That file has %d lines.", len(lines)))
	}
	last := min(len(lines), first+maxLines-1)
	if c.EndLine >= first {
		last = min(last, c.EndLine)
	}
	hit := retrieve.Hit{
		Repository: repository.ID, Kind: corpus.Code, Path: name, Details: corpus.Details{Commit: t.commit},
	}
	if slices.Contains(renderedExtensions, strings.ToLower(path.Ext(name))) {
		hit.Kind = corpus.Docs
	}
	var text strings.Builder
	for number := first; number <= last && text.Len() < r.resultBytes(); number++ {
		fmt.Fprintf(&text, "%d | %s\n", number, corpus.Clip(strings.TrimRight(lines[number-1], "\r"), maxLineBytes))
		hit.EndLine = number
	}
	hit.StartLine, hit.Section, hit.Text = first, fmt.Sprintf("of %d in all", len(lines)), text.String()
	return []Source{r.Tools.source(hit)}, nil
}

// list returns a notice that tells the model what a folder holds.
func (r *run) list(t *tree, folder string) error {
	var entries []string
	for _, file := range t.files {
		if rest, inside := strings.CutPrefix("/"+file.Path, strings.TrimSuffix("/"+folder, "/")+"/"); inside {
			entries = append(entries, strings.SplitAfter(rest, "/")[0])
		}
	}
	if len(entries) == 0 {
		return notice("There is no such file.")
	}
	return notice(model.Untrusted("FOLDER", shorten(strings.Join(slices.Compact(entries), "\n"), r.resultBytes())))
}
