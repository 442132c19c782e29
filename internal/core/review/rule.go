package review

import (
	"fmt"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// RuleFromDismissal turns a maintainer's reason for dismissing a finding into a
// rule. found may be nil. Only its title is used, because the pull request's
// author can influence the rest.
func RuleFromDismissal(found *pb.Finding, reason string) string {
	const titleBytes = 80
	if found == nil {
		return reason
	}
	return fmt.Sprintf("A finding titled %q was dismissed: %s", clip(found.Title, titleBytes), reason)
}

// RuleKept returns the Markdown reply that shows a maintainer the rule as it
// was stored.
func RuleKept(rule *pb.Rule) string {
	return fmt.Sprintf(
		"Kept as rule %[1]d, until `/assay forget %[1]d`:\n\n> %s", rule.GetNumber(), markdown.Line(rule.GetText()),
	)
}
