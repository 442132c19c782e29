package queue

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/retry"
)

func TestEventsAndReportsOutlastAWeekendWithoutGitHub(t *testing.T) {
	for _, on := range []route{Events.route, Watch.route, Report.route, ReportBacklog.route, Reply.route} {
		assert.Equal(t, retry.LongPatience, on.patience(), on.name)
	}
	assert.Equal(t, retry.Patience, Verify.patience())
}
