package system

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestACommandIsObeyedAfterAMentionAndInAReview(t *testing.T) {
	k := startTalk(t)
	reactions, _ := k.say("maintainer", "@assay-bot full review, please")
	assert.Equal(t, []string{"+1"}, reactions)
	assert.Equal(t, 2, k.callsFor("security"))

	for author, want := range map[string]string{"maintainer": "+1", "outsider": "confused"} {
		submitted := k.SubmitReview(author, "Nearly there.\n\n/assay full review")
		k.Send(submitted)
		k.Send(submitted.FromOrganization())
		k.drain()
		assert.Equal(t, []string{want}, k.Reactions(k.Reviews()[len(k.Reviews())-1].ID), author)
	}
	assert.Equal(t, 3, k.callsFor("security"))

	k.Send(k.SubmitReview("outsider", "@assay-bot what does steps.py do?"))
	k.drain()
	assert.Contains(t, k.Comments()[len(k.Comments())-1].Body, "The code bears that out")

	_, answer := k.say("maintainer", "/assay dismiss steps.py:1 tests come in the next one")
	assert.Contains(t, answer, "not kept")
	assert.Regexp(t, "bug_1.*dismissed by `maintainer`|dismissed by `maintainer`.*bug_1", k.summary())
	_, answer = k.say("maintainer", "@assay rules")
	assert.Contains(t, answer, "no rules")

	_, answer = k.say("maintainer", "@assay can you verify this?")
	assert.Contains(t, answer, "The code bears that out", "it is a question, and no approval")
	reactions, _ = k.say("maintainer", "Thanks, @assay-bot!")
	assert.Equal(t, []string{"+1"}, reactions)

	before := len(k.GitHub.Matching("", "/(pulls|issues)/1(/|$)"))
	k.say("outsider", "@maintainer and @assay-botanist, mail me at me@example.com")
	k.Send(k.SubmitReview("maintainer", "Thanks, @outsider."))
	k.drain()
	assert.Len(t, k.GitHub.Matching("", "/(pulls|issues)/1(/|$)"), before)
	require.Empty(t, k.DeadLetters())
	t.Run("REST", func(t *testing.T) { githubtest.CheckTraffic(t, k.GitHub) })
	githubtest.CheckGraphQL(t, k.GitHub)
}

func TestAssayStopsAnsweringAnAgentOnAMaintainersAccount(t *testing.T) {
	need.FullRun(t)
	k := startTalk(t)
	first := stack.CommentsByBug(k.Pull)["bug_1"][0].ID
	ownReplies := func() (count int) {
		for _, comment := range k.ReviewComments() {
			if comment.InReplyTo == first && comment.Author == githubtest.TokenLogin {
				count++
			}
		}
		return count
	}
	for range 13 {
		k.replyTo("bug_1", "maintainer", "I have looked again. Is it right now?")
	}
	assert.Equal(t, 11, ownReplies(), "ten answers, and the word that they have ended")
	k.replyTo("bug_1", "maintainer", "@assay-bot is it right now?")
	assert.Equal(t, 12, ownReplies())
}
