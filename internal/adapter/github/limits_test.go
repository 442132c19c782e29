package github

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/pb"
)

func TestBookedWritesNeverBreakALimit(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		limits := Limits{
			WriteInterval: time.Second, CreationsPerMinute: 1 + random.IntN(80), CreationsPerHour: 1 + random.IntN(500),
		}
		record, now := &pb.RateBudget{}, time.Unix(1_800_000_000, 0)
		var writes, creations []time.Time
		for range 3000 {
			now = now.Add(time.Duration(random.ExpFloat64() * float64(time.Second<<(seed%4)) / 2))
			kind, priority := edit+requestKind(random.IntN(2)), Priority(random.IntN(4))
			turn := limits.earliest(record, kind, priority, now)
			require.False(
				t, limits.earliest(record, kind, PriorityVerdict, now).After(turn), "seed %d: a verdict waits longest",
				seed,
			)
			if turn.Sub(now) > 5*time.Second {
				continue
			}
			limits.spend(record, kind, priority, turn)
			writes = append(writes, turn)
			if kind == creation {
				creations = append(creations, turn)
			}
		}
		require.NotEmpty(t, creations)
		require.LessOrEqual(t, busiest(writes, time.Minute), 60+writeBurst, "seed %d", seed)
		require.LessOrEqual(t, busiest(creations, time.Minute), limits.CreationsPerMinute, "seed %d", seed)
		require.LessOrEqual(t, busiest(creations, time.Hour), limits.CreationsPerHour, "seed %d", seed)
		require.LessOrEqual(t, len(record.GetCreationTimes()), max(limits.CreationsPerMinute, limits.CreationsPerHour))
	}
}

// busiest is the most moments that fall in any one window.
func busiest(moments []time.Time, window time.Duration) (most int) {
	slices.SortFunc(moments, time.Time.Compare)
	for first, moment := range moments {
		end, _ := slices.BinarySearchFunc(moments, moment.Add(window), time.Time.Compare)
		most = max(most, end-first)
	}
	return most
}
