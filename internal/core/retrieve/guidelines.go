package retrieve

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/pkg/diff"
)

// maxGuidedFolders bounds the look-ups for a change that touches a great many folders.
const maxGuidedFolders = 30

// rootGuidelines lists first the files that are most likely to be about the
// code itself.
var rootGuidelines = []string{
	"AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", "STYLE.md", "STYLEGUIDE.md",
	"CONTRIBUTING.md", ".github/CONTRIBUTING.md", "docs/CONTRIBUTING.md", "CONTRIBUTING.rst", "CONTRIBUTING",
}

// readGuidelines returns the start of each file of guidelines, within room
// bytes. It reads the target branch, so that a change cannot write its own
// rules.
func readGuidelines(
	ctx context.Context, change source.Change, files []diff.File, room int,
) ([]review.Reference, error) {
	var found []*sourceFile
	for _, name := range append(nestedGuidelines(files), rootGuidelines...) {
		content, err := readIfThere(ctx, change.Repository, change.Target, name)
		if err != nil {
			return nil, err
		}
		isLink := !strings.ContainsAny(strings.TrimSpace(content), " \n") // A symbolic link reads as one word.
		repeats := slices.ContainsFunc(found, func(f *sourceFile) bool { return f.content == content })
		if !isLink && !repeats {
			found = append(
				found, &sourceFile{path: name, content: content, lines: slices.Collect(strings.Lines(content))},
			)
		}
	}
	var references []review.Reference
	for i, file := range found {
		// Each file may take half of the room that is left, and the last one
		// all of it.
		share := room / min(len(found)-i, 2)
		const why = "The repository's guidelines, from the target branch"
		last, size := 0, cost(review.Reference{Path: file.path, Why: why})
		for last < len(file.lines) && size+len(file.lines[last]) <= share {
			size += len(file.lines[last])
			last++
		}
		if last > 0 {
			references = append(references, file.reference(1, last, why))
			room -= size
		}
	}
	return references, nil
}

// nestedGuidelines names the AGENTS.md of each folder above a changed file, the nearest first.
func nestedGuidelines(files []diff.File) []string {
	var names []string
	for _, file := range files {
		for folder := path.Dir(file.Path); folder != "." && len(names) < maxGuidedFolders; folder = path.Dir(folder) {
			if name := folder + "/AGENTS.md"; !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
