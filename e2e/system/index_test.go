package system

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// indexing is a stack whose index can be seen to settle.
type indexing struct {
	*stack.Stack
	t *testing.T
}

func newIndexing(t *testing.T) indexing { return indexing{newStack(t), t} }

// settle sends the events and waits for all that follows from them, bar tests.
func (x indexing) settle(events ...githubtest.Event) {
	x.t.Helper()
	for _, event := range events {
		x.Send(event)
	}
	x.Drain("verify", "watch")
}

func (x indexing) finds(repository, query string, want ...string) {
	x.t.Helper()
	found, indexed := x.Search(repository, query)
	require.True(x.t, indexed, repository)
	assert.ElementsMatch(x.t, want, found, query)
}

func (x indexing) forgot(repository string) {
	x.t.Helper()
	_, indexed := x.Search(repository, "anything")
	assert.False(x.t, indexed, "%s is still indexed", repository)
	assert.Nil(x.t, x.named(repository))
}

func (x indexing) named(repository string) *pb.RepositoryRecord {
	x.t.Helper()
	record, err := x.Records().Repositories.LastNamed(x.t.Context(), repository)
	require.NoError(x.t, err)
	if record.GetRemoved() {
		return nil
	}
	return record
}

func (x indexing) eventually(what string, condition func() bool) {
	x.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(100 * time.Millisecond) {
		require.True(x.t, time.Now().Before(deadline), "never saw %s", what)
	}
}

func pushTo(repo *githubtest.Repo, branch string, files githubtest.Files, edits ...githubtest.Edit) githubtest.Event {
	before := repo.Head(branch)
	repo.Commit(branch, files, edits...)
	return repo.PushEvent(branch, before)
}

func repositoryEvent(repo *githubtest.Repo, action string) githubtest.Event {
	return repo.Event("repository", map[string]any{"action": action})
}

func TestIndexStartsAtInstallation(t *testing.T) {
	x := newIndexing(t)
	x.AsApp()
	repo := x.GitHub.CreateRepo(
		"acme/shop",
		githubtest.Files{"cart.py": "def walrus():\n    pass\n", "docs/guide.md": "# Guide\n\nFeed the walrus.\n"},
	)
	repo.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	repo.OpenIssue(githubtest.NewIssue{Title: "The walrus is hungry"})
	fixed := repo.OpenIssue(githubtest.NewIssue{Title: "Crash"})
	fixed.Comment(githubtest.AppLogin, "Try the parrot.")
	fixed.Comment("maintainer", "> Try the parrot.\n\nNo, upgrade the gecko.")
	fixed.Close("completed")
	alone := repo.OpenIssue(githubtest.NewIssue{Title: "Never mind"})
	alone.Comment("reporter", "It was the parrot.")
	alone.Close("not_planned")
	answered := repo.StartDiscussion(githubtest.NewDiscussion{Title: "How?"})
	answered.MarkAnswer(answered.Reply(answered.Comment("helper", "Ask the parrot.").ID, "helper", "Use the gecko.").ID)
	byBot := repo.StartDiscussion(githubtest.NewDiscussion{Title: "Why a walrus?"})
	byBot.MarkAnswer(byBot.Comment(githubtest.AppLogin, "Because of the parrot.").ID)
	repo.OpenPull(githubtest.NewPull{Title: "A gecko", Files: githubtest.Files{"parrot.py": "parrot = 1\n"}})
	for range 120 {
		repo.OpenIssue(githubtest.NewIssue{Title: "Another lemur"})
	}

	x.Start("up")
	x.settle(x.GitHub.InstallationEvent("created", repo))

	x.finds("acme/shop", "walrus", "cart.py", "docs/guide.md", "#1", "#5")
	x.finds("acme/shop", "gecko", "#2", "#4", "#6")
	x.finds("acme/shop", "parrot")
	lemurs, _ := x.Search("acme/shop", "lemur")
	assert.Len(t, lemurs, 120)
	record := x.named("ACME/Shop")
	assert.Equal(t, []any{repo.ID, true, "main", repo.Head("main")},
		[]any{
			record.GetRepository().GetId(), record.GetPrivate(), record.GetDefaultBranch(),
			record.GetIndex().GetRevision(),
		})
	assert.Len(t, fixed.Comments(), 2, "old issues get no reply")
	assert.Empty(t, x.DeadLetters())
	githubtest.CheckTraffic(t, x.GitHub)
	githubtest.CheckGraphQL(t, x.GitHub)
}

func TestIndexFollowsTheDefaultBranch(t *testing.T) {
	x := newIndexing(t)
	x.Start("up")
	repo := x.GitHub.CreateRepo(
		"acme/shop", githubtest.Files{"a.txt": "walrus one\n", "b.txt": "walrus two\n", "c.txt": "walrus three\n"},
	)
	first := repo.Head("main")
	x.settle(pushTo(repo, "next", githubtest.Files{"next.txt": "walrus next\n"}))
	x.finds("acme/shop", "walrus", "a.txt", "b.txt", "c.txt")

	late := pushTo(
		repo, "main", githubtest.Files{"a.txt": "gecko\n"}, githubtest.Delete("b.txt"),
		githubtest.Move("c.txt", "d.txt"),
	)
	x.settle(late)
	x.finds("acme/shop", "walrus", "d.txt")
	x.finds("acme/shop", "gecko", "a.txt")

	before := repo.Head("main")
	repo.ForcePush("main", first)
	late.GUID += "-late"
	x.settle(repo.PushEvent("main", before), late)
	x.finds("acme/shop", "walrus", "a.txt", "b.txt", "c.txt")

	repo.Update(func(s *githubtest.RepoSettings) { s.DefaultBranch = "next" })
	x.settle(repositoryEvent(repo, "edited"))
	x.finds("acme/shop", "walrus", "a.txt", "b.txt", "c.txt", "next.txt")
	assert.Equal(t, "next", x.named("acme/shop").GetDefaultBranch())
	assert.Empty(t, x.DeadLetters())
}

func TestIndexFollowsIssuesAndDiscussions(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	x.Start("up")
	repo, vault := x.GitHub.CreateRepo("acme/shop", baseFiles), x.GitHub.CreateRepo("acme/vault", baseFiles)
	var issues []*githubtest.Issue
	for range 4 {
		issues = append(issues, repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"}))
	}
	edited, deleted, moved, closed := issues[0], issues[1], issues[2], issues[3]
	talk := repo.StartDiscussion(githubtest.NewDiscussion{Title: "A walrus"})
	x.settle(repositoryEvent(repo, "edited"))
	x.finds("acme/shop", "walrus", "#1", "#2", "#3", "#4", "#5")

	fresh := repo.OpenIssue(githubtest.NewIssue{Title: "A walrus", Author: "scanner[bot]"})
	edited.Update(func(s *githubtest.IssueSettings) { s.Title = "A lemur" })
	deleted.Delete()
	moved.Transfer(vault)
	// The token is a person's, so the marker alone tells Assay's comment from theirs.
	closed.Comment(githubtest.TokenLogin, markdown.Marker("answer", "1")+"\nTry the parrot.")
	fix := closed.Comment(githubtest.TokenLogin, "Upgrade the gecko.")
	closed.Close("completed")
	talk.MarkAnswer(talk.Comment("helper", "Use the gecko.").ID)
	x.settle(
		fresh.Event("opened"), edited.Event("edited"), deleted.Event("deleted"), moved.Event("transferred"),
		closed.Event("closed"), talk.Event("answered"),
	)
	x.finds("acme/shop", "walrus", "#4", "#5", "#6")
	x.finds("acme/shop", "lemur", "#1")
	x.finds("acme/shop", "gecko", "#4", "#5")
	x.finds("acme/shop", "parrot")

	closed.DeleteComment(fix.ID)
	talk.Delete()
	// An event is a hint: this one is wrong.
	x.settle(closed.CommentEvent("deleted", fix), talk.Event("deleted"), fresh.Event("deleted"))
	x.finds("acme/shop", "gecko")
	x.finds("acme/shop", "walrus", "#4", "#6")
	assert.Empty(t, x.DeadLetters())
}

func TestIndexFollowsAPullRequestIntoItsRelease(t *testing.T) {
	x := newIndexing(t)
	x.Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", baseFiles)
	repo.Tag("v1.0.0", "main")
	x.settle(repositoryEvent(repo, "created"))
	says := func(want string) {
		t.Helper()
		result := x.Run(t.TempDir(), "search", "--repo", "acme/shop", "--kind", "issues", "--json", "walrus")
		assert.Contains(t, result.Stdout, want)
	}
	tag := func(name string) githubtest.Event {
		repo.Tag(name, "main")
		return repo.Event("push", map[string]any{"ref": "refs/tags/" + name, "after": repo.Head("main")})
	}

	pull := repo.OpenPull(githubtest.NewPull{Title: "Feed the walrus", Files: githubtest.Files{"a.md": "Fish.\n"}})
	x.settle(pull.Event("opened"))
	says("still open")
	pull.Merge()
	x.settle(pull.Event("closed"), tag("v1.1.0-rc1"))
	says("no release holds that merge yet")
	x.settle(tag("v1.1.0"), pushTo(repo, "main", githubtest.Files{"b.md": "Ice.\n"}), tag("v1.2.0"))
	says("first released in v1.1.0.")
	assert.Empty(t, x.DeadLetters())
}

func TestIndexFollowsTheRepository(t *testing.T) {
	x := newIndexing(t)
	x.AsApp().Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{"old.txt": "walrus\n"})
	x.settle(repositoryEvent(repo, "created"))
	late := repositoryEvent(repo, "edited")

	repo.Rename("acme/store")
	successor := x.GitHub.CreateRepo("acme/shop", githubtest.Files{"new.txt": "walrus\n"})
	x.settle(repositoryEvent(repo, "renamed"), repositoryEvent(successor, "created"), late)
	x.finds("acme/store", "walrus", "old.txt")
	x.finds("acme/shop", "walrus", "new.txt")
	assert.Equal(t, repo.ID, x.named("acme/store").GetRepository().GetId())
	assert.Equal(t, successor.ID, x.named("acme/shop").GetRepository().GetId())
	require.False(t, x.named("acme/store").GetPrivate())

	repo.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	lift := x.GitHub.Inject(githubtest.Fault{Times: githubtest.Always})
	x.Send(repositoryEvent(repo, "privatized"))
	x.eventually("it private while GitHub is down", func() bool { return x.named("acme/store").GetPrivate() })
	lift()
	repo.Update(func(s *githubtest.RepoSettings) { s.Private = false })
	x.settle(repositoryEvent(repo, "publicized"))
	assert.False(t, x.named("acme/store").GetPrivate())

	repo.SetInstalled(false)
	x.settle(
		x.GitHub.InstallationEvent("removed", repo), pushTo(repo, "main", githubtest.Files{"more.txt": "walrus\n"}),
	)
	x.forgot("acme/store")
	repo.SetInstalled(true)
	x.settle(x.GitHub.InstallationEvent("added", repo))
	x.finds("acme/store", "walrus", "old.txt", "more.txt")

	repo.Delete()
	x.settle(repositoryEvent(repo, "deleted"))
	x.forgot("acme/store")
	x.finds("acme/shop", "walrus", "new.txt")

	// This payload names no repository.
	successor.SetInstalled(false)
	x.settle(x.GitHub.InstallationEvent("deleted"))
	x.forgot("acme/shop")
	assert.Empty(t, x.DeadLetters())
}

func TestIndexMakesUpForLostWebhooks(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	x.AsApp()
	x.Env["ASSAY_TIME_SCALE"] = "0.0002"
	repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{"a.txt": "walrus\n"})
	longAgo := time.Now().Add(-time.Hour)
	deleted := repo.OpenIssue(githubtest.NewIssue{Title: "A walrus", CreatedAt: longAgo})
	unchanged := repo.OpenIssue(githubtest.NewIssue{Title: "A walrus", CreatedAt: longAgo})
	x.Start("up")
	x.eventually("the first index", func() bool { return x.named("acme/shop").GetIndex().GetThreadsIndexedAt() != nil })
	x.finds("acme/shop", "walrus", "a.txt", "#1", "#2")

	deleted.Delete()
	repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"})
	repo.Commit("main", nil, githubtest.Move("a.txt", "b.txt"))
	repo.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	changed := time.Now()
	x.eventually("a sweep", func() bool {
		record := x.named("acme/shop")
		return record.GetSweptAt().AsTime().After(changed) &&
			record.GetIndex().GetThreadsIndexedAt().AsTime().After(record.GetSweptAt().AsTime())
	})
	x.finds("acme/shop", "walrus", "b.txt", "#2", "#3")
	assert.True(t, x.named("acme/shop").GetPrivate())
	assert.Empty(t, x.GitHub.Matching("GET", fmt.Sprintf("/issues/%d$", unchanged.Number)))
}

func TestIndexHasTitlesBeforeResolutions(t *testing.T) {
	x := newIndexing(t)
	x.Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", baseFiles)
	fixed := repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"})
	fixed.Comment("maintainer", "Upgrade the gecko.")
	fixed.Close("completed")
	lift := x.GitHub.Inject(githubtest.Fault{Path: "/comments$", Times: githubtest.Always})
	x.Send(repositoryEvent(repo, "created"))
	x.eventually("the titles", func() bool { return x.named("acme/shop").GetIndex().GetThreadsIndexedAt() != nil })
	x.finds("acme/shop", "walrus", "#1")

	lift()
	x.settle()
	x.finds("acme/shop", "gecko", "#1")
	assert.Len(t, x.GitHub.Matching("GET", "/issues$"), 1, "the listing resumed")
}

func TestIndexGoesOnPastWhatFails(t *testing.T) {
	need.FullRun(t)
	x := newIndexing(t)
	x.Start("up")
	repo := x.GitHub.CreateRepo("acme/shop", githubtest.Files{"a.txt": "walrus\n"})
	repo.OpenIssue(githubtest.NewIssue{Title: "A walrus"})
	x.GitHub.Inject(githubtest.Fault{Path: "^/graphql$", Status: 403, Times: githubtest.Always})
	lift := x.GitHub.Inject(githubtest.Fault{Path: "/issues$", Times: githubtest.Always})
	x.Send(repositoryEvent(repo, "created"))
	x.eventually(
		"the failure", func() bool { return strings.Contains(x.named("acme/shop").GetIndex().GetFailure(), "502") },
	)
	x.Send(pushTo(repo, "main", githubtest.Files{"b.txt": "walrus\n"}))
	x.eventually("the push", func() bool { return x.named("acme/shop").GetIndex().GetRevision() == repo.Head("main") })
	x.finds("acme/shop", "walrus", "a.txt", "b.txt")

	lift()
	x.settle()
	x.finds("acme/shop", "walrus", "a.txt", "b.txt", "#1")
	assert.Empty(t, x.named("acme/shop").GetIndex().GetFailure())
	assert.Empty(t, x.DeadLetters())
}
