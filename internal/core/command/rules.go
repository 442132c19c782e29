package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/pb"
)

func remember(ctx context.Context, call Call) (*pb.Reply, error) {
	if call.Argument == "" {
		return refused("Say what to remember: `/assay remember TEXT`."), nil
	}
	return keepRule(ctx, call, call.Argument)
}

func keepRule(ctx context.Context, call Call, text string) (*pb.Reply, error) {
	rule, err := call.AddRule(ctx, feedback.Lesson{Text: text, Author: call.Author, SourceURL: call.URL})
	if errors.Is(err, feedback.ErrRuleRefused) {
		return refused("Sorry, " + err.Error() + "."), nil
	}
	if err != nil {
		return nil, fmt.Errorf("store the rule: %w", err)
	}
	return done(review.RuleKept(rule)), nil
}

func listRules(ctx context.Context, call Call) (*pb.Reply, error) {
	rules, err := call.Rules(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the rules: %w", err)
	}
	return done(rulesText(rules)), nil
}

func forget(ctx context.Context, call Call) (*pb.Reply, error) {
	rules, err := call.Rules(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the rules: %w", err)
	}
	number := ruleNumber(rules, call.Argument)
	known, err := call.RemoveRule(ctx, number)
	if err != nil {
		return nil, fmt.Errorf("remove the rule: %w", err)
	}
	if !known {
		return refused(markdown.Blocks("Say which rule, by its number: `/assay forget 2`.", rulesText(rules))), nil
	}
	return done(fmt.Sprintf("Rule %d is forgotten.", number)), nil
}

// ruleNumber reads "2", "rule #2", or words that only one rule contains. It returns zero for anything else.
func ruleNumber(rules []*pb.Rule, words string) int32 {
	words = strings.ToLower(words)
	digits := strings.Trim(strings.TrimPrefix(words, "rule"), " #.")
	if number, err := strconv.ParseInt(digits, 10, 32); err == nil {
		return int32(number)
	}
	var matches []int32
	for _, rule := range rules {
		if strings.Contains(strings.ToLower(rule.GetText()), words) {
			matches = append(matches, rule.GetNumber())
		}
	}
	if words == "" || len(matches) != 1 {
		return 0
	}
	return matches[0]
}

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
