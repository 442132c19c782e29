package system

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// sayInEveryKind posts a comment in four threads, and delivers each twice. For each kind of thread it returns the
// reactions to the comment, and then the text of all that came after it.
func (k talk) sayInEveryKind(author, text string) map[string]string {
	issue := k.Repo.OpenIssue(githubtest.NewIssue{})
	discussion := k.Repo.StartDiscussion(githubtest.NewDiscussion{})
	inIssue, inDiscussion, inPull := issue.Comment(
		author,
		text,
	), discussion.Comment(
		author,
		text,
	), k.Comment(
		author,
		text,
	)
	onDiff := k.Reply(stack.CommentsByBug(k.Pull)["bug_1"][0].ID, author, text)
	for range 2 {
		k.Send(issue.CommentEvent("created", inIssue))
		k.Send(discussion.CommentEvent("created", inDiscussion))
		k.Send(k.CommentEvent("created", inPull))
		k.Send(k.ReviewCommentEvent("created", onDiff))
	}
	k.drain()

	after := func(thread *githubtest.Thread, comments []githubtest.Comment, id int64) string {
		shown := thread.Reactions(id)
		for _, comment := range comments {
			if comment.ID > id {
				shown = append(shown, comment.Body)
			}
		}
		return strings.Join(shown, "\n")
	}
	var inThread []githubtest.Comment
	for _, comment := range k.ReviewComments() {
		if comment.InReplyTo == onDiff.InReplyTo {
			inThread = append(inThread, comment.Comment)
		}
	}
	return map[string]string{
		"issue":         after(issue.Thread, issue.Comments(), inIssue.ID),
		"discussion":    after(discussion.Thread, discussion.Comments(), inDiscussion.ID),
		"pull request":  after(k.Thread, k.Comments(), inPull.ID),
		"review thread": after(k.Thread, inThread, onDiff.ID),
	}
}

func TestACommandThatOnlyRepliesWorksInEveryKindOfThread(t *testing.T) {
	need.FullRun(t)
	k := startTalk(t)
	for kind, shown := range k.sayInEveryKind("outsider", "/assay help") {
		assert.Regexp(t, `^\+1\n<!-- assay:reply \d+ -->\n\| Command `, shown, kind)
		assert.Equal(t, 1, strings.Count(shown, "<!-- assay:reply"), kind)
	}
	for kind, shown := range k.sayInEveryKind("stranger", "/assay rules") {
		assert.Equal(t, "confused", shown, kind)
	}
	require.Empty(t, k.DeadLetters())
	t.Run("REST", func(t *testing.T) { githubtest.CheckTraffic(t, k.GitHub) })
	githubtest.CheckGraphQL(t, k.GitHub)
}

func TestACommandInALockedThreadIsObeyedAndEndsQuietly(t *testing.T) {
	need.FullRun(t)
	k := startTalk(t)
	k.Lock(true)
	_, answer := k.say("maintainer", "/assay remember Tabs are fine.")
	assert.Empty(t, answer)
	k.Lock(false)
	_, answer = k.say("maintainer", "/assay rules")
	assert.Contains(t, answer, "Tabs are fine.")
	assert.Empty(t, k.DeadLetters())
}

func TestTheLastActionOnAReviewThreadWins(t *testing.T) {
	need.FullRun(t)
	k := startTalk(t)
	comments := stack.CommentsByBug(k.Pull)
	reopened, settled := comments["bug_1"][0], comments["bug_2"][0]
	k.Send(k.ThreadEvent("resolved", "outsider", settled))
	k.drain()

	actions := []githubtest.Event{
		k.ThreadEvent("resolved", "outsider", reopened),
		k.ThreadEvent("unresolved", "maintainer", reopened),
		k.ThreadEvent("unresolved", "maintainer", settled),
		k.ThreadEvent("resolved", "maintainer", settled),
	}
	k.Send(actions[3])
	k.Send(actions[1])
	k.drain()
	k.Send(actions[2])
	k.Send(actions[0])
	k.drain()

	assert.Regexp(t, "Major.*bug_1", k.summary())
	assert.NotRegexp(t, "Major.*bug_2", k.summary())
	assert.Contains(t, k.summary(), "1 finding closed without a fix")
	assert.Regexp(t, "bug_2.*maintainer|maintainer.*bug_2", k.summary())
	assert.Empty(t, k.DeadLetters())
	githubtest.CheckGraphQL(t, k.GitHub)
}
