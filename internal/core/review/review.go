// Package review turns a change into a few findings that are true.
//
// Prepare reads the repository once and needs no model. RunPart does one
// specialist's work, or the walkthrough, from the prepared input alone.
// Aggregate joins whatever parts have finished. Run does the last two in one process.
package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
)

// The parts of a review that are no specialists.
const (
	// Walkthrough describes the change.
	Walkthrough = "walkthrough"
	// Recheck says which earlier findings a push has fixed.
	Recheck = "recheck"
)

const (
	security = "security"
	style    = "style"
)

// Specialists names the parts that look for problems, in the order in which reviews list them.
var Specialists = []string{"logic", security, style, "tests"}

// Parts names all that runs side by side between Prepare and Aggregate.
var Parts = slices.Concat(Specialists, []string{Walkthrough, Recheck})

// Request is a change to review.
type Request struct {
	Change             source.Change
	Title, Description string
	// Settings are resolved: the zero value turns every specialist off.
	Settings settings.Repository
	// Untracked are files of a working tree that nobody chose to share. No model is shown them.
	Untracked []string
	// HeldBecause, a clause in lower case, keeps the change from every model and embedder. The secret scan still runs.
	HeldBecause string
	Budget      Budget
	// Context may be nil.
	Context ContextSource
	// Issues are those that the pull request says it closes.
	Issues []*pb.LinkedIssue
	// Rules are what the maintainers have taught.
	Rules []string

	// History, from Remember, limits the review to what changed since, and carries its findings over.
	History *pb.History
	// Settled holds the ids of findings that people have resolved or dismissed.
	Settled []string
	// Full has everything read again, and Redescribe the walkthrough written again, whatever the History.
	Full, Redescribe bool
}

// Budget bounds what each specialist reads. A token is taken to be three bytes. Zero means the default.
type Budget struct {
	// BatchTokens bounds what one call shows of the pull request: changed lines,
	// references, description and file list. Instructions come on top.
	BatchTokens int
	// TotalTokens bounds the changed lines of all batches together.
	TotalTokens int
}

// ContextSource finds what else in the codebase bears on a change.
type ContextSource interface {
	// Related is called once for each batch, with that batch's hunks, secrets masked. The change's
	// repository is the reader. It returns the most useful references first. On an error the review
	// goes on with any references returned beside it, and notes that context was missing.
	Related(ctx context.Context, change source.Change, files []diff.File, tokens int) ([]Reference, error)
}

// Reference is text that helps to judge a change and is not under review.
type Reference struct {
	Path               string
	StartLine, EndLine int
	Why, Text          string
}

const (
	// bytesPerToken errs on the safe side for code, and is about right for scripts of three bytes a letter.
	bytesPerToken = 3
	// defaultBatchTokens stays well inside common context windows, where models still attend to every line.
	defaultBatchTokens = 32_000
	// defaultTotalTokens, some 10,000 changed lines, bounds what one pull request can cost.
	defaultTotalTokens = 160_000
	// minBatchTokens leaves room for a file's heading and a few lines.
	minBatchTokens = 500
)

// shares divides a batch's budget, in bytes.
type shares struct{ change, references, description, fileList int }

func sharesOf(batchTokens int) shares {
	size := batchTokens * bytesPerToken
	return shares{
		change: size * 60 / 100, references: size * 25 / 100, description: size * 7 / 100, fileList: size * 8 / 100,
	}
}

func (b Budget) withDefaults() Budget {
	return Budget{
		BatchTokens: max(cmp.Or(b.BatchTokens, defaultBatchTokens), minBatchTokens),
		TotalTokens: cmp.Or(b.TotalTokens, defaultTotalTokens),
	}
}
