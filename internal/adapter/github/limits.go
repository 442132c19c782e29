package github

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

// Limits are the rates that the client keeps to. A zero rate is no limit.
type Limits struct {
	// WriteInterval is the mean time between writes.
	WriteInterval      time.Duration
	CreationsPerMinute int
	CreationsPerHour   int
	// TimeScale multiplies every window and default delay, but no delay that GitHub names. Zero means 1.
	TimeScale float64
}

// Priority says who goes first when the budget runs low.
type Priority int

// The priorities, from highest to lowest.
const (
	PriorityVerdict Priority = iota
	PriorityPerson
	PriorityBot
	PriorityBackground
)

const (
	// writeBurst is how many writes may go at once. It covers one push, and
	// stays far below GitHub's 180 writes a minute.
	writeBurst = 5
	// backgroundParts gives indexing and sweeps at most a fifth of the request
	// quota.
	backgroundParts = 5
)

// reservePercent returns the share of every limit that a priority must leave to
// the higher ones.
func (p Priority) reservePercent() int64 {
	switch p {
	case PriorityVerdict:
		return 0
	case PriorityPerson:
		return 10
	case PriorityBot:
		return 25
	default:
		return 40
	}
}

func (l Limits) valid() bool {
	return l.WriteInterval >= 0 && l.CreationsPerMinute >= 0 && l.CreationsPerHour >= 0 && l.TimeScale >= 0
}

func (l Limits) scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) * cmp.Or(l.TimeScale, 1))
}

// earliest is the first moment, from now on, at which the budget allows a request.
func (l Limits) earliest(b *pb.RateBudget, kind requestKind, priority Priority, now time.Time) time.Time {
	moments := []time.Time{now, b.GetBlockedUntil().AsTime()}
	if quota := b.GetQuota(); quota != nil {
		reserved := quota.GetRemaining() <= quota.GetLimit()*priority.reservePercent()/100
		shareSpent := priority == PriorityBackground && b.GetBackgroundRequests() >= quota.GetLimit()/backgroundParts
		if reserved || shareSpent {
			moments = append(moments, quota.GetResetsAt().AsTime())
		}
	}
	if kind != read {
		moments = append(moments, b.GetBucketFullAt().AsTime().Add(-(writeBurst-1)*l.scale(l.WriteInterval)))
	}
	if kind == creation {
		moments = append(moments,
			roomInWindow(b.GetCreationTimes(), l.CreationsPerMinute, l.scale(time.Minute), priority),
			roomInWindow(b.GetCreationTimes(), l.CreationsPerHour, l.scale(time.Hour), priority))
	}
	return slices.MaxFunc(moments, time.Time.Compare)
}

// roomInWindow is when a sliding window next holds fewer creations than the priority may use.
func roomInWindow(times []int64, limit int, window time.Duration, priority Priority) time.Time {
	allowed := limit - limit*int(priority.reservePercent())/100
	if limit == 0 || len(times) < allowed {
		return time.Time{}
	}
	return time.UnixMilli(times[len(times)-allowed]).Add(window)
}

// spend books a request for the given moment. An ordinary read changes nothing,
// and so costs no write to the store. GitHub's replies count those.
func (l Limits) spend(b *pb.RateBudget, kind requestKind, priority Priority, at time.Time) {
	if priority == PriorityBackground && b.GetQuota() != nil {
		b.BackgroundRequests++
	}
	if kind != read && l.WriteInterval > 0 {
		from := b.GetBucketFullAt().AsTime()
		if from.Before(at) {
			from = at
		}
		b.BucketFullAt = timestamppb.New(from.Add(l.scale(l.WriteInterval)))
	}
	kept := max(l.CreationsPerMinute, l.CreationsPerHour)
	if kind == creation && kept > 0 {
		// Rounded up, so that a creation never leaves its window early.
		times := append(b.GetCreationTimes(), at.Add(time.Millisecond-1).UnixMilli())
		slices.Sort(times)
		expired, _ := slices.BinarySearch(times, at.Add(-l.scale(time.Hour)).UnixMilli())
		b.CreationTimes = times[max(expired, len(times)-kept):]
	}
}
