package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func openPull(repo *githubtest.Repo, number int) *githubtest.Pull {
	return repo.OpenPull(githubtest.NewPull{
		Title: "Change the shop", Files: githubtest.Files{"shop.py": fmt.Sprintf("bug_%d()\n", number)},
	})
}

func reviewed(pull *githubtest.Pull) func() bool {
	return func() bool { return len(pull.Reviews()) > 0 }
}

func TestAPoisonMessageBlocksNothing(t *testing.T) {
	s := stack.New(t)
	s.UseNATS()
	s.UseModel(stack.Oracle())
	s.Start("up")
	topics := []string{
		"events", "jobs.review-prepare", "jobs.review-logic", "jobs.verify", "jobs.report", "jobs.index",
		"jobs.respond",
	}
	for _, topic := range topics {
		_, err := s.JetStream().Publish(t.Context(), "assay."+topic, []byte("\xff\xff not a message"))
		require.NoError(t, err)
	}
	pull := openPull(s.GitHub.CreateRepo("acme/shop", githubtest.Files{"README.md": "Shop\n"}), 1)
	s.Send(pull.Event("opened"))
	s.Drain("verify")
	assert.Len(t, pull.Reviews(), 1)
	assert.Len(t, s.DeadLetters(), len(topics))
	assert.Contains(t, s.Must("runs", "dead"), "decode the message")
}

func TestAFullDiskRefusesEventsAndThenRecovers(t *testing.T) {
	disk := t.TempDir()
	if _, err := stack.TryTool("", "mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", disk); err != nil {
		need.Missing(t, "the right to mount a small file system")
	}
	t.Cleanup(func() { stack.Tool(t, "", "umount", disk) })
	s := stack.New(t)
	s.Env["ASSAY_DATA_DIR"] = disk
	// The disk fills while the specialists read, so their results meet it.
	asked, filled, oracle := make(chan struct{}, 100), make(chan struct{}), stack.Oracle()
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		select {
		case <-filled:
		case asked <- struct{}{}:
			<-filled
		}
		return oracle(call)
	})
	up := s.Start("up")
	repo := s.GitHub.CreateRepo("acme/shop", githubtest.Files{"README.md": "Shop\n"})
	running, refused := openPull(repo, 1), openPull(repo, 2)
	s.Send(running.Event("opened"))
	<-asked
	ballast := filepath.Join(disk, "ballast")
	err := os.WriteFile(ballast, make([]byte, 128<<20), 0o600)
	close(filled)
	require.True(t, errors.Is(err, syscall.ENOSPC), err)

	event := refused.Event("opened")
	status, err := s.Try(event)
	require.NoError(t, err)
	assert.Equal(t, http.StatusServiceUnavailable, status)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, up.Log(), "no space left")
	}, time.Minute, 50*time.Millisecond)

	require.NoError(t, os.Remove(ballast))
	require.Eventually(
		t, func() bool { status, _ := s.Try(event); return status == http.StatusAccepted }, time.Minute,
		200*time.Millisecond,
	)
	for _, pull := range []*githubtest.Pull{running, refused} {
		s.Await("the review", reviewed(pull))
		assert.Len(t, pull.ReviewComments(), 1)
	}
}
