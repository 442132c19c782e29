package spend

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
)

// Limits are in tokens, input and output together. Zero means no limit.
type Limits struct {
	// Thread is for the whole life of a pull request or an issue.
	Thread int64
	// Days and months are those of UTC.
	RepositoryDay, OrganisationDay, OrganisationMonth int64
	// Run is for all the calls of a command whose ledger ends with it.
	Run int64
}

type budget struct {
	account Account
	// purpose completes "the budget of so many tokens".
	purpose string
	limit   int64
}

// budgets returns the budgets that apply to a call. Those that renew last come
// first, so that a refusal names the longest wait.
func (l Limits) budgets(repository int64, number int32) []budget {
	if number == 0 {
		l.Thread = 0
	}
	if repository == 0 {
		l.RepositoryDay = 0
	}
	return slices.DeleteFunc([]budget{
		{Account{Period: Ever}, "for one run", l.Run},
		{Account{repository, number, Ever}, "for one pull request or issue", l.Thread},
		{Account{Period: Month}, "a month for the organisation", l.OrganisationMonth},
		{Account{Period: Day}, "a day for the organisation", l.OrganisationDay},
		{Account{repository, 0, Day}, "a day for this repository", l.RepositoryDay},
	}, func(b budget) bool { return b.limit == 0 })
}

// Period is how long a budget lasts.
type Period string

// The periods.
const (
	Ever  Period = "ever"
	Day   Period = "day"
	Month Period = "month"
)

// end returns when the current period ends, or the zero time for Ever.
func (p Period) end(now time.Time) time.Time {
	year, month, day := now.UTC().Date()
	switch p {
	case Day:
		return time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
	case Month:
		return time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Time{}
}

// ReachedError means that a budget has too little left for a call. Its text is fit for a comment.
type ReachedError struct {
	budget budget
	// renews is zero when waiting will not help.
	renews time.Time
}

func (e *ReachedError) Error() string {
	name := fmt.Sprintf("the budget of %s tokens %s", humanize.Comma(e.budget.limit), e.budget.purpose)
	switch {
	case e.budget.account.Period == Ever:
		return name + " is reached; it does not renew, but the operator can raise it"
	case e.renews.IsZero():
		return name + " is too small for even one call of this size; the operator can raise it"
	}
	return name + " is reached; it renews on " + e.renews.UTC().Format("2 January 2006 at 15:04 MST")
}
