// Package feedback decides what people's words do to a repository's rules and to a pull request's findings.
package feedback

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// Every rule goes into every prompt, so these limits bound what rules add to its cost.
const (
	maxRules     = 50
	maxRuleRunes = 600
)

// ErrRuleRefused is wrapped by errors whose text is fit to show to the person who gave the rule.
var ErrRuleRefused = errors.New("the rule was not kept")

// Lesson is a rule that someone wants kept. The caller checks that the author may teach.
type Lesson struct {
	Text, Author string
	// SourceURL is the comment that it came from, if any.
	SourceURL string
}

// AddRule adds a lesson to the rules and returns it as it is kept: on one line, with secrets masked.
// A text that is already there is not added again, so this is safe to repeat.
func AddRule(rules *pb.Rules, lesson Lesson, now time.Time) (*pb.Rule, error) {
	text := secret.Mask(strings.Join(strings.Fields(lesson.Text), " "))
	if utf8.RuneCountInString(text) > maxRuleRunes {
		return nil, fmt.Errorf("%w: it is over %d characters", ErrRuleRefused, maxRuleRunes)
	}
	for _, rule := range rules.GetRules() {
		if rule.GetText() == text {
			return rule, nil
		}
	}
	if len(rules.GetRules()) >= maxRules {
		return nil, fmt.Errorf("%w: the repository has %d already", ErrRuleRefused, maxRules)
	}
	rules.LastNumber++
	rule := &pb.Rule{
		Number:    rules.GetLastNumber(),
		Text:      text,
		Author:    lesson.Author,
		SourceUrl: lesson.SourceURL,
		CreatedAt: timestamppb.New(now),
	}
	rules.Rules = append(rules.Rules, rule)
	return rule, nil
}

// RemoveRule removes the rule with a number. It reports whether there ever was one, so a repeat has the same result.
func RemoveRule(rules *pb.Rules, number int32) (known bool) {
	rules.Rules = slices.DeleteFunc(rules.Rules, func(rule *pb.Rule) bool { return rule.GetNumber() == number })
	return 0 < number && number <= rules.GetLastNumber()
}
