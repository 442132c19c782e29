package review

import (
	"fmt"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// RuleFromDismissal words a maintainer's reason as a rule. Only the title of the
// finding, which may be nil, goes with it: a pull request's author had a hand in the rest.
func RuleFromDismissal(found *pb.Finding, reason string) string {
	const titleBytes = 80
	if found == nil {
		return reason
	}
	return fmt.Sprintf("A finding titled %q was dismissed: %s", clip(found.Title, titleBytes), reason)
}

// RuleKept tells a maintainer, in safe Markdown, exactly what was learned.
func RuleKept(rule *pb.Rule) string {
	return fmt.Sprintf(
		"Kept as rule %[1]d, until `/assay forget %[1]d`:\n\n> %s", rule.GetNumber(), markdown.Line(rule.GetText()),
	)
}
