package spend

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

const (
	// presumeSpentAfter is the age at which a reservation counts as spent, so
	// that nobody waits for a call whose worker was killed.
	presumeSpentAfter = 5 * time.Minute
	// forgetAfter is the age at which a reservation is charged and removed, so
	// that those of killed workers cannot fill a record. It is longer than any
	// job.
	forgetAfter = 2 * time.Hour
)

// Account names the record of one budget. Repository is zero for the
// organisation's budgets. Number is zero except for the budget of a thread.
type Account struct {
	Repository int64
	Number     int32
	Period     Period
}

// Ledger keeps the accounts. It is safe for concurrent use.
type Ledger interface {
	// UpdateSpend changes a record, which starts empty, in one atomic step. It may run
	// change more than once. An error from change is returned, and nothing is written.
	UpdateSpend(ctx context.Context, account Account, change func(*pb.Spend) error) error
}

// Memory is the Ledger of one process. The zero value is ready to use.
type Memory struct {
	mutex   sync.Mutex
	records map[Account]*pb.Spend
}

// UpdateSpend implements Ledger.
func (m *Memory) UpdateSpend(_ context.Context, account Account, change func(*pb.Spend) error) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	record := &pb.Spend{}
	proto.Merge(record, m.records[account])
	if err := change(record); err != nil {
		return err
	}
	if m.records == nil {
		m.records = map[Account]*pb.Spend{}
	}
	m.records[account] = record
	return nil
}

// errCrowded means that the call fits only if running calls use less than they reserved.
var errCrowded = errors.New("the rest of the budget is reserved")

// call is one request's claim on its budgets.
type call struct {
	id       string
	estimate int64
}

// reserve adds the call's estimate to a record, if the budget has room for it.
func (c call) reserve(record *pb.Spend, b budget, now time.Time) error {
	advance(record, b.account.Period, now)
	// Remove this call's own reservation, which is still there if releasing it
	// failed.
	delete(record.Reservations, c.id)
	spent, running := record.GetTokens(), int64(0)
	for _, other := range record.GetReservations() {
		if age(other, now) >= presumeSpentAfter {
			spent += other.GetTokens()
		} else {
			running += other.GetTokens()
		}
	}
	switch {
	case c.estimate > b.limit:
		return &ReachedError{budget: b}
	case spent+c.estimate > b.limit:
		return &ReachedError{budget: b, renews: record.GetRenewsAt().AsTime()}
	case spent+running+c.estimate > b.limit:
		return errCrowded
	}
	if record.Reservations == nil {
		record.Reservations = map[string]*pb.Reservation{}
	}
	record.Reservations[c.id] = &pb.Reservation{Tokens: c.estimate, MadeAt: timestamppb.New(now)}
	return nil
}

// charge replaces the call's reservation with the tokens that it used.
func (c call) charge(record *pb.Spend, b budget, used int64, now time.Time) {
	advance(record, b.account.Period, now)
	delete(record.Reservations, c.id)
	record.Tokens += used
}

// advance charges the stale reservations, and starts a new period if the last
// has ended. It never goes back a period, because replicas' clocks differ.
func advance(record *pb.Spend, period Period, now time.Time) {
	renewed := period != Ever && !now.Before(record.GetRenewsAt().AsTime())
	for id, reservation := range record.GetReservations() {
		old := age(reservation, now)
		if old >= forgetAfter || renewed && old >= presumeSpentAfter {
			record.Tokens += reservation.GetTokens()
			delete(record.Reservations, id)
		}
	}
	if renewed {
		record.Tokens, record.RenewsAt = 0, timestamppb.New(period.end(now))
	}
}

func age(reservation *pb.Reservation, now time.Time) time.Duration {
	return now.Sub(reservation.GetMadeAt().AsTime())
}
