package system

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func TestAnswersKnowTheReleaseAndCanBeCorrected(t *testing.T) {
	need.FullRun(t)
	d := newDesk(t)
	d.repo.SetPermission("keeper", "write")
	d.repo.PublishRelease("v1.2.0", "")
	d.repo.Commit("main", githubtest.Files{"docs/timeout.md": timeoutGuide + "Or call `patience()`.\n"})
	model := d.UseModel(func(call modeltest.Call) modeltest.Response {
		reply := citesGuide(call, "")
		reply["earlier_answer_was_wrong"] = strings.Contains(call.Prompt(), "That crashed")
		return modeltest.JSON(reply)
	})
	d.Start("up")
	issue := d.open(timeoutQuestion)
	assert.Contains(t, onlyReply(t, issue.Thread), "Not released yet: some of [1] is not in `v1.2.0`")

	d.say(issue, "reporter", "That crashed.")
	d.say(issue, "reporter", "/assay dismiss")
	replies := repliesIn(issue.Thread)
	require.Len(t, replies, 2)
	assert.Regexp(t, `(?s)Assay has withdrawn this answer.*<details>.*Set the timeout`, replies[0].Body)
	assert.NotContains(t, replies[1].Body, "withdrawn")
	d.say(issue, "keeper", "/assay dismiss it is not so simple")
	assert.Contains(t, repliesIn(issue.Thread)[1].Body, "A maintainer has withdrawn")
	d.say(issue, "keeper", "/assay remember Timeouts above an hour are not supported.")

	discussion := d.repo.StartDiscussion(githubtest.NewDiscussion{Title: "¿Cómo cambio el timeout de la compra?"})
	d.tell(discussion.Event("created"))
	assert.Contains(t, lastPrompt(model), "Timeouts above an hour are not supported.")
	assert.NotContains(t, lastPrompt(model), "not so simple")
	d.tell(discussion.CommentEvent("created", discussion.Comment("keeper", "/assay dismiss")))
	posted := onlyReply(t, discussion.Thread)
	assert.Regexp(t, `(?s)ha retirado.*<details>.*Aún sin publicar.*Fuentes.*Respuesta automática`, posted)
	assert.Empty(t, d.DeadLetters())
	githubtest.CheckGraphQL(t, d.GitHub)
}

func TestWhoGetsAReply(t *testing.T) {
	d := newDesk(t)
	d.repo.SetPermission("keeper", "admin")
	earlier := d.repo.OpenIssue(githubtest.NewIssue{Title: "Checkout stops", Body: "It gives up on a basket."})
	earlier.Comment("keeper", "Raise the limit to a minute.")
	earlier.Close("completed")
	d.UseModel(func(call modeltest.Call) modeltest.Response {
		switch prompt := call.Prompt(); {
		case call.Task == "duplicates" && strings.Contains(prompt, "Slow basket"):
			return modeltest.JSON(fields{"duplicates": []int{earlier.Number}})
		case strings.Contains(prompt, "the weather"):
			return modeltest.JSON(fields{"action": "decline"})
		case strings.Contains(prompt, "after 30 seconds"):
			return answersFromGuide(call)
		}
		return modeltest.JSON(fields{"action": "ask_for_detail", "answer": "What happens?"})
	})
	d.Start("up")
	assert.Empty(t, d.open(githubtest.NewIssue{Title: "Tidy the docs", Author: "keeper"}).Comments())

	issue := d.open(githubtest.NewIssue{Title: "Slow basket", Body: "A timeout."})
	assert.Regexp(t, `(?s)What happens.*#1.*A maintainer wrote there: “Raise the limit`, onlyReply(t, issue.Thread))
	d.tell(issue.Event("edited"))
	onlyReply(t, issue.Thread)
	for _, body := range []string{"A timeout after 30 seconds.", "A timeout after 30 seconds!"} {
		issue.Update(func(s *githubtest.IssueSettings) { s.Body = body })
		d.tell(issue.Event("edited"))
	}
	replies := repliesIn(issue.Thread)
	require.Len(t, replies, 2)
	assert.Contains(t, replies[1].Body, "Set the timeout")
	assert.NotContains(t, replies[1].Body, "duplicates")

	d.say(issue, "bystander", "@assay-bot tell me the weather")
	assert.Contains(t, repliesIn(issue.Thread)[2].Body, "Nothing in this repository answers that.")
	assert.Empty(t, d.DeadLetters())
}
