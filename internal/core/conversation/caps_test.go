package conversation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
)

func TestAPersonsCapLastsADay(t *testing.T) {
	allowance, start := &pb.Allowance{}, time.Now()
	for _, step := range []struct {
		name          string
		comment, hour int64
		want          Ruling
	}{
		{"the first", 1, 0, Admitted},
		{"an opening over the cap", 0, 1, Refused},
		{"a comment over the cap", 2, 2, FirstRefused},
		{"the next", 3, 3, Refused},
		{"the first again", 1, 4, Admitted},
		{"the one that was told again", 2, 5, FirstRefused},
		{"a day after the first", 4, 25, Admitted},
		{"within a day of the notice", 5, 25, Refused},
		{"a day after the notice", 6, 27, FirstRefused},
	} {
		target := &pb.ReplyTarget{Number: 1, CommentId: step.comment}
		now := start.Add(time.Duration(step.hour) * time.Hour)
		assert.Equal(t, step.want, AdmitPerson(allowance, target, 1, now), step.name)
	}
}

func TestAnExemptPostDoesNotCountInItsThread(t *testing.T) {
	allowance := &pb.Allowance{}
	put := func(comment int64, exempt bool) Ruling {
		return AdmitInThread(allowance, &pb.ReplyTarget{Number: 1, CommentId: comment}, 1, exempt, time.Now())
	}
	assert.Equal(t, Admitted, put(1, true))
	assert.Equal(t, Admitted, put(2, false))
	assert.Equal(t, FirstRefused, put(3, false))
	assert.Equal(t, Admitted, put(4, true))
}
