package reviewer

import (
	"context"
	"encoding/json"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

// cachedModel remembers each answer by its request, so that a retry, or a head
// that comes back, pays for nothing twice.
type cachedModel struct {
	*Reviewer
	repositoryID int64
	reruns       uint32
}

func (r *Reviewer) modelFor(pull *pb.Pull) model.Model {
	if r.Model == nil {
		return nil
	}
	return cachedModel{r, pull.GetRepository().GetId(), pull.GetReview().GetReruns()}
}

func (c cachedModel) Generate(ctx context.Context, request model.Request) (model.Reply, error) {
	inputs, err := json.Marshal([]any{c.ModelName, c.reruns, request})
	if err != nil {
		return model.Reply{}, err
	}
	stored := c.Records.CachedReply(c.repositoryID, inputs)
	cached, _, err := stored.Load(ctx)
	if err != nil {
		return model.Reply{}, err
	}
	if cached != nil {
		return model.Reply{JSON: cached.GetJson(), Usage: &pb.Usage{Model: cached.GetModel()}}, nil
	}
	reply, err := c.Model.Generate(ctx, request)
	if err == nil {
		// The answer is paid for, and of use even if it cannot be kept.
		_ = stored.Save(ctx, &pb.CachedReply{Json: reply.JSON, Model: reply.Usage.GetModel()})
	}
	return reply, err
}
