package system

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAMergeQueueEntryIsComparedWithTheTargetBranch(t *testing.T) {
	need.FullRun(t)
	s := newStack(t).AsApp()
	s.UseDocker()
	s.Start("up")
	const target, first, second = "release/1", "gh-readonly-queue/release/1/pr-1", "gh-readonly-queue/release/1/pr-2"
	repo := s.GitHub.CreateRepo("acme/shop", githubtest.Files{
		"cart/setup.cfg": "", "cart/shop.py": baseFiles["shop.py"], "cart/test_shop.py": baseFiles["test_shop.py"],
		"mail/setup.cfg": "", "mail/test_mail.py": "def test_mail():\n    pass\n",
	})
	repo.ForcePush(target, "main")
	broken := repo.Commit(first, githubtest.Files{"cart/shop.py": breaksTotal["shop.py"]})
	repo.ForcePush(second, first)
	head := repo.Commit(second, githubtest.Files{"mail/send.py": "\n"})

	// GitHub gives the entry before it as a stacked entry's base.
	event := repo.MergeGroupEvent("checks_requested", second)
	group, err := json.Marshal(map[string]string{
		"head_sha": head, "head_ref": "refs/heads/" + second, "base_sha": broken, "base_ref": "refs/heads/" + target,
	})
	require.NoError(t, err)
	event.Payload["merge_group"] = json.RawMessage(group)
	s.Send(event)
	s.Drain()

	checks := repo.Checks(head)
	require.Len(t, checks, 1)
	assert.Equal(t, "failure", checks[0].Conclusion)
	assert.Contains(t, checks[0].Title, "1 new failure")
	githubtest.CheckTraffic(t, s.GitHub)
}
