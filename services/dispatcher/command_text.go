package dispatcher

import (
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

var helpText = strings.ReplaceAll(`| Command | Does |
|---|---|
| '/assay review' | Reviews what has not been read yet, even on a draft |
| '/assay full review' | Reads the whole change again |
| '/assay summary' | Writes the summary again |
| '/assay verify' | Runs the tests again, or approves those of a fork |
| '/assay pause', '/assay resume' | Stops and restarts reviews of this pull request. The tests go on |
| '/assay dismiss REASON' | In reply to a finding, or with its 'PATH:LINE' first: puts it to rest, and keeps the reason as a rule. For a secret, records that it was revoked |
| '/assay prove' | In reply to a finding, or with its 'PATH:LINE': tries to reproduce it with a test |
| '/assay remember TEXT' | Keeps a rule for this repository |
| '/assay rules', '/assay forget NUMBER' | Lists the rules, and removes one |
| '/assay stats' | Shows what became of each specialist’s findings |
| '/assay help' | Shows this. The others need write permission |

You can also reply to a finding, or mention me, to ask about the code.`, "'", "`")

func rulesText(rules []*pb.Rule) string {
	if len(rules) == 0 {
		return "This repository has no rules. Add one with `/assay remember TEXT`."
	}
	rows := []string{"| Number | Rule | Taught by |", "|---|---|---|"}
	for _, rule := range rules {
		source := markdown.CodeCell(rule.GetAuthor())
		if rule.GetSourceUrl() != "" {
			source = fmt.Sprintf("[%s](<%s>)", source, rule.GetSourceUrl())
		}
		rows = append(rows, fmt.Sprintf("| %d | %s | %s |", rule.GetNumber(), markdown.Line(rule.GetText()), source))
	}
	return strings.Join(rows, "\n")
}

func statsText(outcomes *pb.Outcomes) string {
	if len(outcomes.GetPulls()) == 0 {
		return "No pull request with findings has been closed yet."
	}
	rows := []string{
		fmt.Sprintf("Inline findings on the last closed pull requests that had any (%d):\n", len(outcomes.GetPulls())),
		"| Specialist | Findings | Fixed | Dismissed | Ignored |", "|---|---|---|---|---|",
	}
	for _, agent := range review.Specialists {
		var fixed, dismissed, ignored float64
		for _, pr := range outcomes.GetPulls() {
			tally := pr.GetByAgent()[agent]
			fixed, dismissed, ignored = fixed+float64(
				tally.GetFixed(),
			), dismissed+float64(
				tally.GetDismissed(),
			), ignored+float64(
				tally.GetIgnored(),
			)
		}
		if all := fixed + dismissed + ignored; all > 0 {
			rows = append(
				rows,
				fmt.Sprintf(
					"| %s | %.0f | %.0f%% | %.0f%% | %.0f%% |", agent, all, 100*fixed/all, 100*dismissed/all,
					100*ignored/all,
				),
			)
		}
	}
	return strings.Join(rows, "\n")
}
