package githubtest_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	gh "github.com/google/go-github/v66/github"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// receive delivers an event to go-github, which checks its signature and parses it.
func receive[T any](t *testing.T, server *githubtest.Server, event githubtest.Event) T {
	t.Helper()
	type delivery struct {
		guid   string
		parsed any
		err    error
	}
	arrived := make(chan delivery, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := delivery{guid: gh.DeliveryID(r)}
		var payload []byte
		if payload, got.err = gh.ValidatePayload(r, []byte(server.WebhookSecret)); got.err == nil {
			got.parsed, got.err = gh.ParseWebHook(gh.WebHookType(r), payload)
		}
		arrived <- got
		w.WriteHeader(http.StatusAccepted)
	}))
	defer receiver.Close()
	status, err := server.Deliver(t.Context(), receiver.URL, event)
	require.NoError(t, err)
	require.Equal(t, http.StatusAccepted, status)
	got := <-arrived
	require.NoError(t, got.err)
	require.Equal(t, event.GUID, got.guid)
	return got.parsed.(T)
}

func TestPullRequestEvents(t *testing.T) {
	server, pull := openPull(t)
	first, opened := pull.Head(), pull.Event("opened")
	second := pull.Push(nil)
	for _, event := range []githubtest.Event{opened, opened.AsForm(), opened.FromOrganization()} {
		got := receive[*gh.PullRequestEvent](t, server, event)
		require.Equal(
			t, first, got.GetPullRequest().GetHead().GetSHA(), "an event keeps the state that it was built in",
		)
		require.Equal(t, event.GUID == opened.GUID, got.GetInstallation().GetID() == githubtest.InstallationID)
	}
	pushed := receive[*gh.PullRequestEvent](t, server, pull.Event("synchronize"))
	require.Equal(t, []string{first, second}, []string{pushed.GetBefore(), pushed.GetAfter()})

	release := pull.Repo.Commit("release", nil)
	pull.Update(func(s *githubtest.PullSettings) { s.Base, s.Labels = "release", []string{"urgent"} })
	edited := receive[*gh.PullRequestEvent](t, server, pull.Event("edited"))
	require.Equal(t, "main", edited.GetChanges().GetBase().GetRef().GetFrom())
	require.Equal(t, release, edited.GetPullRequest().GetBase().GetSHA())
	require.Equal(t, "urgent", receive[*gh.PullRequestEvent](t, server, pull.Event("labeled")).GetLabel().GetName())
}

func TestOtherEvents(t *testing.T) {
	server, pull := openPull(t)
	repo := pull.Repo
	commented := receive[*gh.IssueCommentEvent](
		t, server, pull.CommentEvent("created", pull.Comment("visitor", "/assay help")),
	)
	require.True(t, commented.GetIssue().IsPullRequest())
	require.Equal(t, "/assay help", commented.GetComment().GetBody())

	post(
		t, server, "/pulls/1/reviews",
		object{"event": "COMMENT", "body": "x", "comments": []object{{"path": "a.py", "line": 1, "body": "x"}}},
	)
	finding := pull.ReviewComments()[0].ID
	replied := receive[*gh.PullRequestReviewCommentEvent](
		t, server, pull.ReviewCommentEvent("created", pull.Reply(finding, "visitor", "Why?")),
	)
	require.Equal(t, finding, replied.GetComment().GetInReplyTo())

	rerun := receive[*gh.CheckRunEvent](
		t, server, repo.CheckEvent("rerequested", githubtest.Check{HeadSHA: pull.Head()}),
	)
	require.Equal(t, 1, rerun.GetCheckRun().PullRequests[0].GetNumber())

	before := repo.Head("main")
	after := repo.Commit("main", nil)
	require.False(t, receive[*gh.PushEvent](t, server, repo.PushEvent("main", before)).GetForced())
	repo.ForcePush("main", before)
	require.True(t, receive[*gh.PushEvent](t, server, repo.PushEvent("main", after)).GetForced())

	repo.Rename("acme/store")
	renamed := receive[*gh.RepositoryEvent](t, server, repo.Event("repository", object{"action": "renamed"}))
	require.Equal(t, "acme/store", renamed.GetRepo().GetFullName())
}
