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
	// presumeSpentAfter keeps others from waiting for good on a call whose worker was killed.
	presumeSpentAfter = 5 * time.Minute
	// forgetAfter is longer than any job, and keeps killed workers' reservations from filling a record.
	forgetAfter = 2 * time.Hour
)

// Account names the record of one budget. The organisation's have no repository, and a repository's no number.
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

func (c call) reserve(record *pb.Spend, b budget, now time.Time) error {
	advance(record, b.account.Period, now)
	// It is there already if giving it back failed.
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
		return &ReachedError{b, record.GetRenewsAt().AsTime()}
	case spent+running+c.estimate > b.limit:
		return errCrowded
	}
	if record.Reservations == nil {
		record.Reservations = map[string]*pb.Reservation{}
	}
	record.Reservations[c.id] = &pb.Reservation{Tokens: c.estimate, MadeAt: timestamppb.New(now)}
	return nil
}

func (c call) settle(record *pb.Spend, b budget, used int64, now time.Time) {
	advance(record, b.account.Period, now)
	delete(record.Reservations, c.id)
	record.Tokens += used
}

// advance never goes back a period, since replicas' clocks differ.
func advance(record *pb.Spend, period Period, now time.Time) {
	renewed := period != Ever && !now.Before(record.GetRenewsAt().AsTime())
	for id, reservation := range record.GetReservations() {
		if old := age(reservation, now); old >= forgetAfter || renewed && old >= presumeSpentAfter {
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
