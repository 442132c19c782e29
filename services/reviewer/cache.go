package reviewer

import (
	"context"
	"encoding/json"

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

func (r *Reviewer) modelFor(pr *pb.Pull) model.Model {
	m, name := r.Models.For(pr.GetRepository(), pr.GetNumber())
	if m == nil {
		return nil
	}
	return cachedModel{m, name, r.Results, pr.GetRepository().GetId(), pr.GetReview().GetReruns()}
}

func (c cachedModel) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	inputs, err := json.Marshal([]any{c.name, c.reruns, request})
	if err != nil {
		return model.Reply{}, err
	}
	stored := c.results.CachedReply(c.repositoryID, inputs)
	cached, _, err := stored.Load(ctx)
	if err != nil {
		return model.Reply{}, err
	}
	if cached != nil {
		return model.Reply{JSON: cached.GetJson(), Usage: &pb.Usage{Model: cached.GetModel()}}, nil
	}
	reply, err := c.model.Generate(ctx, request)
	if err == nil {
		// The answer is paid for, and of use even if it cannot be kept.
		_ = stored.Save(ctx, &pb.CachedReply{Json: reply.JSON, Model: reply.Usage.GetModel()})
	}
	return reply, err
}
