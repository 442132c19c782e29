package records_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/natstest"
)

func TestACapHoldsUnderRacesAndRepeats(t *testing.T) {
	t.Parallel()
	store := open(t, natstest.Start(t))
	put := func() (rulings [10]records.Ruling) {
		var running sync.WaitGroup
		for i := range rulings {
			running.Go(func() {
				var err error
				target := &pb.ReplyTarget{Repository: &pb.Repository{Id: 1}, Number: 2, CommentId: int64(i)}
				rulings[i], _, err = store.Replies.AdmitInThread(t.Context(), target, 3, false)
				assert.NoError(t, err)
			})
		}
		running.Wait()
		return rulings
	}
	first, counts := put(), map[records.Ruling]int{}
	for _, ruling := range first {
		counts[ruling]++
	}
	require.Equal(t, map[records.Ruling]int{records.Admitted: 3, records.FirstRefused: 1, records.Refused: 6}, counts)
	require.Equal(t, first, put())
}
