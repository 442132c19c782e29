package reviewer

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

// cachedModel remembers each answer by its request, so that a retry, or a head
// that comes back, pays for nothing twice.
type cachedModel struct {
	model        model.Model
	name         string
	results      records.Results
	repositoryID int64
	reruns       uint32
}

// modelFor returns the model that may read a pull request, or nil if none may.
func (r *Reviewer) modelFor(pr *pb.Pull) model.Model {
	m, name := r.Models.For(pr.GetRepository(), pr.GetNumber())
	if m == nil {
		return nil
	}
	return cachedModel{
		model:        m,
		name:         name,
		results:      r.Results,
		repositoryID: pr.GetRepository().GetId(),
		reruns:       pr.GetReview().GetReruns(),
	}
}

func (c cachedModel) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	inputs, err := json.Marshal([]any{c.name, c.reruns, request})
	if err != nil {
		return model.Reply{}, fmt.Errorf("encode the request for the cache: %w", err)
	}
	stored := c.results.CachedReply(c.repositoryID, inputs)
	cached, _, err := stored.Load(ctx)
	if err != nil {
		return model.Reply{}, fmt.Errorf("read the cached reply: %w", err)
	}
	if cached != nil {
		return model.Reply{JSON: cached.GetJson(), Usage: &pb.Usage{Model: cached.GetModel()}}, nil
	}
	reply, err := c.model.Generate(ctx, request)
	if err != nil {
		return reply, err
	}
	// The answer is paid for, so use it even if it cannot be kept.
	_ = stored.Save(ctx, &pb.CachedReply{Json: reply.JSON, Model: reply.Usage.GetModel()})
	return reply, nil
}
