package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

// maxRechecks is how many findings fit the recheck's one call. The history is
// sorted by importance, so the least important wait.
const maxRechecks = 25

var recheckSchema = listSchema("verdicts",
	model.Property{Name: "finding", Schema: numberSchema},
	model.Property{Name: "reason", Schema: textSchema},
	model.Property{Name: "fixed", Schema: flagSchema},
)

// recheck asks the model which earlier findings the push has fixed. The diff
// alone cannot tell, because a fix is often on another line.
func recheck(ctx context.Context, m model.Model, input *pb.ReviewInput, result *pb.AgentResult) error {
	var ids []string
	var list strings.Builder
	for _, earlier := range input.Earlier {
		if !earlier.Recheck {
			continue
		}
		f := earlier.Finding
		ids = append(ids, f.Id)
		fmt.Fprintf(&list, "Finding %d, %s\n%s %s\n%s\n",
			len(ids), whereNow(earlier), asSentence(f.Title), clip(f.Body, maxCauseBytes), earlier.Surroundings)
	}
	if len(ids) == 0 {
		return nil
	}
	change := ""
	if len(input.Batches) > 0 {
		change, _ = renderChange(input, input.Batches[0])
	}
	request := brief(newRequest(
		Recheck, recheckSchema, model.Untrusted("CHANGE", change), model.Untrusted("FINDINGS", list.String()),
		prompt(Recheck),
	))
	reply, usage, err := model.Ask[struct {
		Verdicts []struct {
			Finding int
			Fixed   bool
		}
	}](ctx, m, request)
	result.Usage, result.Fixed = usage, map[string]bool{}
	for _, v := range reply.Verdicts {
		// Findings are numbered from 1. Discard a reply that counts from 0,
		// because each answer would go to the wrong finding.
		if v.Finding == 0 {
			clear(result.Fixed)
			break
		}
		if v.Finding > 0 && v.Finding <= len(ids) {
			// If the model answers twice for one finding, "not fixed" wins.
			fixed, judged := result.Fixed[ids[v.Finding-1]]
			result.Fixed[ids[v.Finding-1]] = v.Fixed && (fixed || !judged)
		}
	}
	return err
}

func whereNow(earlier *pb.EarlierFinding) string {
	f := earlier.Finding
	place := fmt.Sprintf("now at line %d of %s", f.Line, label(f.Path))
	if earlier.Fate == pb.Fate_FATE_GONE {
		place = fmt.Sprintf("in %s, where the pull request no longer makes this change", label(f.Path))
	}
	if f.RemovedLine != 0 {
		return place + "\nRemoved code when reported: " + f.Evidence
	}
	return place + "\nCode when reported: " + f.Evidence
}
