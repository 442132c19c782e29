package queue

import (
	"context"
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
)

func TestOnlyALimitCountsAsFull(t *testing.T) {
	for answer, want := range map[*server.ApiError]bool{
		server.NewJSStreamStoreFailedError(server.ErrMaxBytes):    true,
		server.NewJSAccountResourcesExceededError():               true,
		server.NewJSInsufficientResourcesError():                  true,
		server.NewJSStreamStoreFailedError(server.ErrStoreClosed): false,
		server.NewJSStreamDuplicateMessageConflictError():         false,
		server.NewJSClusterNotAvailError():                        false,
	} {
		refusal := &jetstream.APIError{ErrorCode: jetstream.ErrorCode(answer.ErrCode), Description: answer.Description}
		assert.Equal(t, want, isFull(fmt.Errorf("store a message: %w", refusal)), answer.Description)
	}
	assert.False(t, isFull(context.DeadlineExceeded))
}
