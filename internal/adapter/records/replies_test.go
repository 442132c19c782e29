package records_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/natstest"
)

func TestACapHoldsUnderRacesAndRepeats(t *testing.T) {
	t.Parallel()
	store := open(t, natstest.Start(t))
	put := func() (rulings [10]conversation.Ruling) {
		var running sync.WaitGroup
		for i := range rulings {
			running.Go(func() {
				target := &pb.ReplyTarget{Repository: &pb.Repository{Id: 1}, Number: 2, CommentId: int64(i)}
				err := store.Replies.UpdateThreadAllowance(t.Context(), target, func(allowance *pb.Allowance) {
					rulings[i] = conversation.AdmitInThread(allowance, target, 3, false, time.Now())
				})
				assert.NoError(t, err)
			})
		}
		running.Wait()
		return rulings
	}
	first, counts := put(), map[conversation.Ruling]int{}
	for _, ruling := range first {
		counts[ruling]++
	}
	want := map[conversation.Ruling]int{conversation.Admitted: 3, conversation.FirstRefused: 1, conversation.Refused: 6}
	require.Equal(t, want, counts)
	require.Equal(t, first, put())
}
