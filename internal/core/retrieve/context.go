package retrieve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/pkg/diff"
	"github.com/assaybot/assay/pkg/syntax"
)

const (
	// indexPatience is all the time that a slow or hung index may add to a batch of a review.
	indexPatience = 15 * time.Second
	// maxSourceBytes keeps a huge file from being read and parsed for a few lines of context.
	maxSourceBytes = 1 << 20
	bytesPerToken  = 3
	// referenceOverhead is room for what the prompt puts around a reference.
	referenceOverhead = 100
)

// ReviewContext gives reviews of one repository the wider codebase: the callers, callees and
// tests of what changed, similar code, and the guidelines. The review itself shows the changed
// definitions. The index only points to files. Their text comes from the change's head, so an
// index that lags can miss something but never shows a stale line.
func (r *Retriever) ReviewContext(repository int64) review.ContextSource {
	return reviewContext{r, repository}
}

// Guidelines is the context of a review that has no index.
func Guidelines() review.ContextSource { return reviewContext{} }

type reviewContext struct {
	retriever  *Retriever
	repository int64
}

func (c reviewContext) Related(
	ctx context.Context, change source.Change, files []diff.File, tokens int,
) ([]review.Reference, error) {
	room := tokens * bytesPerToken
	// Guidelines come last, but a quarter of the room is theirs.
	guidelines, guidelinesErr := readGuidelines(ctx, change, files, room/4)
	for _, guideline := range guidelines {
		room -= cost(guideline)
	}
	g := &gatherer{reviewContext: c, change: change, files: files, read: map[[2]string]*sourceFile{}}
	var kept []review.Reference
	for _, reference := range g.gather(ctx) {
		overlaps := slices.ContainsFunc(kept, func(k review.Reference) bool {
			return k.Path == reference.Path && k.StartLine <= reference.EndLine && reference.StartLine <= k.EndLine
		})
		if !overlaps && cost(reference) <= room {
			kept, room = append(kept, reference), room-cost(reference)
		}
	}
	return append(kept, guidelines...), errors.Join(g.sourceErr, g.indexErr, guidelinesErr)
}

func cost(r review.Reference) int { return len(r.Path) + len(r.Why) + len(r.Text) + referenceOverhead }

// gatherer collects the references for one batch. It goes on after an error, with what is left to it.
type gatherer struct {
	reviewContext
	change source.Change
	files  []diff.File
	read   map[[2]string]*sourceFile

	// patience is what is left of indexPatience.
	patience            time.Duration
	indexErr, sourceErr error
}

func (g *gatherer) gather(ctx context.Context) []review.Reference {
	g.patience = indexPatience
	var unfinished error
	g.ask(ctx, func(ctx context.Context) error {
		repositories, err := g.retriever.served(ctx, []int64{g.repository})
		if err == nil && repositories[g.repository].Revision == "" {
			unfinished = errors.New("the repository's first index is not finished")
		}
		return err
	})
	changed, called := g.symbols(ctx)
	var callers, tests, callees [][]review.Reference
	for _, symbol := range changed {
		code, testing := g.users(ctx, symbol)
		callers, tests = append(callers, code), append(tests, testing)
	}
	for _, symbol := range called {
		callees = append(callees, g.definitions(ctx, symbol))
	}
	references := slices.Concat(inTurn(slices.Concat(callers, callees, tests)), g.similar(ctx))
	g.indexErr = errors.Join(g.indexErr, unfinished)
	return references
}

// inTurn takes the first of each list before the second of any, so that a small budget covers every symbol.
func inTurn(lists [][]review.Reference) []review.Reference {
	var all []review.Reference
	for round, more := 0, true; more; round++ {
		more = false
		for _, list := range lists {
			if round < len(list) {
				all, more = append(all, list[round]), true
			}
		}
	}
	return all
}

// ask uses the index, unless there is none or it has failed already.
func (g *gatherer) ask(ctx context.Context, use func(context.Context) error) {
	if g.retriever == nil || g.indexErr != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, g.patience)
	defer cancel()
	started := time.Now()
	g.indexErr = use(ctx)
	g.patience -= time.Since(started)
}

// sourceFile is a file at one revision. One that is missing, huge or unreadable is empty.
type sourceFile struct {
	path, content string
	lines         []string
	syntax.File
	// These keep a look-up for every changed line from scanning every definition.
	defined map[string]bool
	byBlock map[int][]syntax.Definition
}

// blockLines is the size of the blocks by which definitions are filed.
const blockLines = 128

func (g *gatherer) file(ctx context.Context, revision, path string) *sourceFile {
	if file, ok := g.read[[2]string{revision, path}]; ok {
		return file
	}
	content, err := readIfThere(ctx, g.change.Repository, revision, path)
	if g.sourceErr == nil {
		g.sourceErr = err
	}
	file := &sourceFile{path: path, content: content, lines: slices.Collect(strings.Lines(content))}
	if outline, ok := source.Outline(path, []byte(content)); ok {
		file.File = *outline
	}
	file.defined, file.byBlock = map[string]bool{}, map[int][]syntax.Definition{}
	for _, definition := range file.Definitions {
		file.defined[definition.Name] = true
		for block := definition.StartLine / blockLines; block <= definition.EndLine/blockLines; block++ {
			file.byBlock[block] = append(file.byBlock[block], definition)
		}
	}
	g.read[[2]string{revision, path}] = file
	return file
}

func readIfThere(ctx context.Context, repository source.Repository, revision, path string) (string, error) {
	if revision == "" || path == "" {
		return "", nil
	}
	content, err := repository.ReadFile(ctx, revision, path, maxSourceBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, source.ErrTooLarge) {
		return "", fmt.Errorf("read %q: %w", path, err)
	}
	return string(content), nil
}

func (f *sourceFile) reference(first, last int, why string) review.Reference {
	first, last = max(first, 1), min(last, len(f.lines))
	return review.Reference{
		Path: f.path, StartLine: first, EndLine: last, Why: why, Text: strings.Join(f.lines[first-1:last], ""),
	}
}

// around gives the definitions that hold a line, the outermost first.
func (f *sourceFile) around(line int) []syntax.Definition {
	var around []syntax.Definition
	for _, definition := range f.byBlock[line/blockLines] {
		if definition.StartLine <= line && line <= definition.EndLine && definition.Kind != syntax.Module {
			around = append(around, definition)
		}
	}
	return around
}
