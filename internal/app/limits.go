package app

import (
	"github.com/assaybot/assay/internal/core/answer"
	"github.com/assaybot/assay/internal/core/review"
)

// ReviewBudget returns how much of a change a review reads.
func (a *App) ReviewBudget() review.Budget {
	return review.Budget{BatchTokens: a.Config.Review.BatchTokens, TotalTokens: a.Config.Review.TotalTokens}
}

// AnswerLimits returns how much work one answer may take.
func (a *App) AnswerLimits() answer.Limits {
	c := a.Config.Answer
	return answer.Limits{Steps: c.MaxSteps, Tokens: c.MaxTokens, ContextTokens: c.ContextTokens, Time: c.Timeout}
}
