package conversation

import (
	"strings"

	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

const (
	wrongFlag = "finding_was_wrong"
	ruleFlag  = "states_a_rule"
)

// AboutFinding has the model check a reply to a finding against the code, and sort it for JudgeDispute.
func AboutFinding(request *answer.Request) {
	request.Instructions += " The first message is a finding of yours. " +
		"Check what the person says against the code, and say plainly who is right. " +
		"Being told that you are wrong is not being shown. " +
		"If the last message needs no answer, such as thanks or word of a fix, decline."
	request.Flags = []answer.Flag{
		{
			Name: wrongFlag,
			Description: "Whether code that you have read shows that your finding was mistaken. " +
				"False if it was right and has been fixed.",
		},
		{
			Name: ruleFlag,
			Description: "Whether the last message rejects the finding for a reason that will hold for other " +
				"changes too, such as a convention.",
		},
	}
}

// Dispute is what follows from a reply to a finding. The zero value leaves the finding standing.
type Dispute struct {
	Settlement pb.Settlement
	// Lesson is nil unless the reply states a rule.
	Lesson *feedback.Lesson
}

// JudgeDispute decides what a reply does to a finding, which may be nil. The model only sorts the reply: a rule is
// a maintainer's own words, and nobody else's.
func JudgeDispute(finding *pb.Finding, reply Post, result answer.Result) Dispute {
	// No argument makes a committed secret safe.
	if finding == nil || review.IsSecret(finding) {
		return Dispute{}
	}
	var dispute Dispute
	if result.Flags[ruleFlag] && reply.FromMaintainer {
		dispute.Settlement = pb.Settlement_SETTLEMENT_DISMISSED
		dispute.Lesson = &feedback.Lesson{
			Text:      review.RuleFromDismissal(finding, withoutQuotes(reply.Body)),
			Author:    reply.Author,
			SourceURL: reply.URL,
		}
	}
	if result.Flags[wrongFlag] && result.Markdown != "" {
		dispute.Settlement = pb.Settlement_SETTLEMENT_WITHDRAWN
	}
	return dispute
}

// Text tells people what the dispute changed. The rule is the lesson as it was kept, or nil.
func (d Dispute) Text(rule *pb.Rule) string {
	var blocks []string
	if d.Settlement == pb.Settlement_SETTLEMENT_WITHDRAWN {
		blocks = append(blocks, "I have withdrawn this finding.")
	}
	if rule != nil {
		blocks = append(blocks, review.RuleKept(rule))
	}
	return markdown.Blocks(blocks...)
}

// withoutQuotes leaves out what a comment quotes, which an outsider may have written.
func withoutQuotes(comment string) string {
	var words strings.Builder
	for line := range strings.Lines(comment) {
		if !strings.HasPrefix(strings.TrimSpace(line), ">") {
			words.WriteString(line)
		}
	}
	return words.String()
}
