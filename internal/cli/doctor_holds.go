package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/adapter/records"
)

// checkHolds lists the repositories of which nothing is sent to a model, because their settings cannot be read.
func (w *wiring) checkHolds(ctx context.Context) finding {
	s, err := w.openState(ctx, false)
	if errors.Is(err, errNoState) {
		return healthy("No repository is held.")
	}
	if err != nil {
		return doubtful("Not checked, for want of the queue.", "See the queue check.")
	}
	holds, err := s.records.SettingsFiles.Holds(ctx)
	if err != nil {
		return broken(err, "Check that a majority of the NATS servers is up.")
	}
	if len(holds) == 0 {
		return healthy("No repository is held.")
	}
	var held []string
	for _, hold := range holds {
		name := records.FullName(hold.GetRepository())
		if hold.GetBranch() != "" {
			name += " on " + hold.GetBranch()
		}
		held = append(held, fmt.Sprintf("%s (%s)", name, hold.GetDetails()))
	}
	return doubtful("Nothing is sent to a model for "+strings.Join(held, ", ")+".",
		"Mend those settings files, or let Assay read them. The reviews that wait then start by themselves.")
}
