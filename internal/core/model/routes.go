package model

import (
	"context"

	"github.com/assaybot/assay/internal/pb"
)

// Named is a model with its name for cache keys. The zero value is no model.
type Named struct {
	Model Model
	Name  string
}

// Reach says which models may see a repository's content. Greater values are
// stricter.
type Reach int

// The reaches.
const (
	AnyModel Reach = iota
	LocalModel
	NoModel
)

// Routes is a Chooser that follows the operator's bindings of repositories to
// models.
type Routes struct {
	// Main, and any fallback behind it, serves the repositories with AnyModel.
	// Local serves those with LocalModel, and takes Main's place if that is
	// unset.
	Main, Local Named
	Reach       func(*pb.Repository) Reach
}

// For implements Chooser.
func (r Routes) For(repository *pb.Repository, _ int32) (Model, string) {
	switch reach := r.Reach(repository); {
	case reach == NoModel:
		return nil, ""
	case reach == LocalModel, r.Main.Model == nil:
		return r.Local.Model, r.Local.Name
	}
	return r.Main.Model, r.Main.Name
}

// ByTask is a Model that sends the listed tasks to their own models, and the
// others to Rest.
type ByTask struct {
	Tasks map[string]Model
	Rest  Model
}

// Generate implements Model.
func (b ByTask) Generate(ctx context.Context, request Request) (Reply, error) {
	if m, chosen := b.Tasks[request.Task]; chosen {
		return m.Generate(ctx, request)
	}
	return b.Rest.Generate(ctx, request)
}
