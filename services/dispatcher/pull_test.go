package dispatcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/pb"
)

func TestAPushWaitsOnlyWhileTheAPIIsBehindIt(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	push := &pb.Event{
		Action:          "synchronize",
		PreviousHeadSha: "a",
		HeadSha:         "b",
		UpdatedAt:       timestamppb.New(now),
		ReceivedAt:      timestamppb.Now(),
	}
	assert.True(t, isAhead(push, github.PullRequest{HeadSHA: "a", UpdatedAt: now.Add(-time.Second)}))
	assert.True(t, isAhead(push, github.PullRequest{HeadSHA: "a", UpdatedAt: now}))
	assert.False(t, isAhead(push, github.PullRequest{HeadSHA: "b", UpdatedAt: now}))
	assert.False(
		t, isAhead(push, github.PullRequest{HeadSHA: "c", UpdatedAt: now}), "another push came in the same second",
	)
	assert.False(
		t, isAhead(push, github.PullRequest{HeadSHA: "a", UpdatedAt: now.Add(time.Second)}), "the push was undone",
	)
}
