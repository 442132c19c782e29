package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/model"
)

// checkModel asks each client by itself, so that one that works cannot hide one that does not.
func checkModel(ctx context.Context, c *app.Command) Result {
	const fix = "Check ASSAY_LLM_BASE_URL, ASSAY_LLM_MODEL and the key; docs/models.md has examples."
	clients, err := c.ModelClients()
	if err != nil {
		return broken(err, fix)
	}
	request := model.Request{
		Task:     "doctor",
		Messages: []model.Message{{Text: `Answer with {"ready": true}.`}},
		Schema: &model.Schema{
			Type:       model.Object,
			Properties: []model.Property{{Name: "ready", Schema: &model.Schema{Type: model.Boolean}}},
		},
	}
	all := appendClients(nil, clients.Main.Model)
	all = appendClients(all, clients.Local.Model)
	if len(all) == 0 {
		return doubtful("No model is set, so only the rule-based checks review.",
			"Set GEMINI_API_KEY, or ASSAY_LLM_BASE_URL and ASSAY_LLM_MODEL.")
	}
	var answered []string
	for _, client := range all {
		reply, err := client.Generate(ctx, request)
		if err != nil {
			return broken(err, fix)
		}
		answered = append(answered, reply.Usage.GetModel())
	}
	return healthy("Valid JSON came from " + strings.Join(answered, " and ") + ".")
}

// appendClients adds each client that stands behind a model, once.
func appendClients(found []model.Model, m model.Model) []model.Model {
	switch m := m.(type) {
	case nil:
		return found
	case model.ByTask:
		found = appendClients(found, m.Rest)
		for _, task := range slices.Sorted(maps.Keys(m.Tasks)) {
			found = appendClients(found, m.Tasks[task])
		}
		return found
	case *model.Fallback:
		found = appendClients(found, m.First)
		return appendClients(found, m.Second)
	}
	if slices.Contains(found, m) {
		return found
	}
	return append(found, m)
}
