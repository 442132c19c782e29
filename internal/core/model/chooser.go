package model

import "github.com/assaybot/assay/internal/pb"

// Chooser is the one way to a model, so that the operator's bindings and budgets hold for every caller.
type Chooser interface {
	// For returns the model that may see a repository's content, or nil when none may.
	// Its tokens count against the repository, and against the pull request or issue
	// with that number unless it is zero. The name changes when another model would
	// answer, and belongs in cache keys.
	For(repository *pb.Repository, number int32) (m Model, name string)
}

// ChooserFunc makes a Chooser of a function.
type ChooserFunc func(repository *pb.Repository, number int32) (Model, string)

// For implements Chooser.
func (f ChooserFunc) For(repository *pb.Repository, number int32) (Model, string) {
	return f(repository, number)
}
