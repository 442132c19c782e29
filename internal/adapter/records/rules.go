package records

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// Every rule goes into every prompt.
const (
	maxRules     = 50
	maxRuleRunes = 600
)

// ErrRuleRefused wraps a sentence that tells a person why.
var ErrRuleRefused = errors.New("the rule was not kept")

func rulesKey(repositoryID int64) string { return fmt.Sprintf("%d.rules", repositoryID) }

// Rules keeps what maintainers have taught.
type Rules struct{ *buckets }

// List lists what a repository's maintainers have taught, oldest first.
func (s Rules) List(ctx context.Context, repositoryID int64) ([]*pb.Rule, error) {
	rules := &pb.Rules{}
	_, err := s.repositories.get(ctx, rulesKey(repositoryID), rules)
	return rules.GetRules(), err
}

// Add returns the rule as it is kept. The same text is kept once. The caller checks that the author may teach.
func (s Rules) Add(ctx context.Context, repositoryID int64, text, author, sourceURL string) (*pb.Rule, error) {
	return s.Replace(ctx, repositoryID, 0, text, author, sourceURL)
}

// Replace is Add in place of the rule with that number, if there is one. The new rule has a new number.
func (s Rules) Replace(
	ctx context.Context, repositoryID int64, number int32, text, author, sourceURL string,
) (kept *pb.Rule, err error) {
	text = secret.Mask(strings.Join(strings.Fields(text), " "))
	if len([]rune(text)) > maxRuleRunes {
		return nil, fmt.Errorf("%w: it is over %d characters", ErrRuleRefused, maxRuleRunes)
	}
	err = update(ctx, s.repositories, rulesKey(repositoryID), func(rules *pb.Rules) error {
		rules.Rules = slices.DeleteFunc(rules.Rules, func(rule *pb.Rule) bool { return rule.GetNumber() == number })
		if i := slices.IndexFunc(rules.Rules, func(rule *pb.Rule) bool { return rule.GetText() == text }); i >= 0 {
			kept = rules.Rules[i]
			return nil
		}
		if len(rules.Rules) >= maxRules {
			return fmt.Errorf("%w: the repository has %d already", ErrRuleRefused, maxRules)
		}
		rules.LastNumber++
		kept = &pb.Rule{
			Number:    rules.GetLastNumber(),
			Text:      text,
			Author:    author,
			SourceUrl: sourceURL,
			CreatedAt: timestamppb.Now(),
		}
		rules.Rules = append(rules.Rules, kept)
		return nil
	})
	return kept, err
}

// Remove reports whether there ever was a rule of this number, so that it is safe to repeat.
func (s Rules) Remove(ctx context.Context, repositoryID int64, number int32) (known bool, err error) {
	err = update(ctx, s.repositories, rulesKey(repositoryID), func(rules *pb.Rules) error {
		known = 0 < number && number <= rules.GetLastNumber()
		rules.Rules = slices.DeleteFunc(rules.Rules, func(rule *pb.Rule) bool { return rule.GetNumber() == number })
		return nil
	})
	return known, err
}
