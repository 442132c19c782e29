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

// Reach says which models may see a repository's content. A greater one is stricter.
type Reach int

// The reaches.
const (
	AnyModel Reach = iota
	LocalModel
	NoModel
)

// Routes is a Chooser that obeys bindings.
type Routes struct {
	// Main, with any fallback behind it, is out of a bound repository's reach. Without one, Local serves all.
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

// ByTask is a Model that gives some tasks a model of their own.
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
