package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

func stats(ctx context.Context, call Call) (*pb.Reply, error) {
	outcomes, err := call.Outcomes(ctx)
	if err != nil {
		return nil, fmt.Errorf("read what became of the findings: %w", err)
	}
	return done(statsText(outcomes.GetPulls())), nil
}

func statsText(pulls []*pb.PullOutcome) string {
	if len(pulls) == 0 {
		return "No pull request with findings has been closed yet."
	}
	rows := []string{
		fmt.Sprintf("Inline findings on the last closed pull requests that had any (%d):\n", len(pulls)),
		"| Specialist | Findings | Fixed | Dismissed | Ignored |",
		"|---|---|---|---|---|",
	}
	for _, specialist := range review.Specialists {
		var fixed, dismissed, ignored int32
		for _, outcome := range pulls {
			tally := outcome.GetByAgent()[specialist]
			fixed += tally.GetFixed()
			dismissed += tally.GetDismissed()
			ignored += tally.GetIgnored()
		}
		all := fixed + dismissed + ignored
		if all == 0 {
			continue
		}
		share := func(count int32) string { return fmt.Sprintf("%.0f%%", 100*float64(count)/float64(all)) }
		cells := []string{specialist, fmt.Sprint(all), share(fixed), share(dismissed), share(ignored)}
		rows = append(rows, "| "+strings.Join(cells, " | ")+" |")
	}
	return strings.Join(rows, "\n")
}
