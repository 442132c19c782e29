package dispatcher

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/core/conversation"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

var everyKind = []pb.ThreadKind{inIssue, inDiscussion, inPull, inReviewThread}

func TestCommandsAndQuestionsWorkInEveryKindOfThread(t *testing.T) {
	f := newForum(t, "")
	for _, kind := range everyKind {
		reply, question := f.say(kind, "outsider", "/assay help")
		assert.Equal(t, "+1", reply.GetReaction(), kind)
		assert.Contains(t, reply.GetBody(), "`/assay help`", kind)
		assert.Nil(t, question, kind)

		reply, _ = f.say(kind, "maintainer", "/assay dance")
		assert.Contains(t, reply.GetBody(), "That is not a command.", kind)

		for _, text := range []string{"/assay ask why?", "@assay-bot why?"} {
			reply, question = f.say(kind, "maintainer", text)
			assert.Nil(t, reply, kind)
			assert.Equal(t, kind, question.GetTarget().GetKind())
			assert.True(t, question.GetMentioned(), kind)
			assert.True(t, question.GetFromMaintainer(), kind)
		}
	}
}

func TestAnOutsidersCommandsAreCappedAcrossThreads(t *testing.T) {
	f := newForum(t, "")
	for i := range conversation.OutsiderCommandsPerDay {
		reply, _ := f.say(everyKind[i%len(everyKind)], "outsider", "/assay dance")
		require.NotNil(t, reply)
	}
	for _, kind := range everyKind {
		reply, _ := f.say(kind, "outsider", "/assay help")
		assert.Nil(t, reply, kind)
	}
	_, question := f.say(inIssue, "outsider", "/assay ask why?")
	assert.NotNil(t, question, "questions have their own cap")
	reply, _ := f.say(inIssue, "another", "/assay help")
	assert.NotNil(t, reply)
}

func TestOnlyAMaintainersCommandChangesAnything(t *testing.T) {
	f := newForum(t, "")
	for _, author := range []string{"outsider", "maintainer"} {
		obeyed := author == "maintainer"
		f.say(inPull, author, "/assay pause")
		record, _, err := f.store.Pulls.Load(t.Context(), f.job())
		require.NoError(t, err)
		assert.Equal(t, obeyed, record.GetOrders().GetPaused(), author)

		f.say(inReviewThread, author, "/assay dismiss")
		assert.Equal(t, obeyed, f.feedback().GetSettled()["f1"] == pb.Settlement_SETTLEMENT_DISMISSED, author)

		f.say(inDiscussion, author, "/assay remember Tabs are fine.")
		rules, err := f.store.Rules.List(t.Context(), f.repo.ID)
		require.NoError(t, err)
		assert.Equal(t, obeyed, len(rules) == 1, author)

		reply, _ := f.say(inIssue, author, "/assay reproduce")
		assert.Equal(t, obeyed, reply.GetReaction() == "+1", author)
		assert.Equal(t, obeyed, f.lastJob("proof-write", &pb.ProofJob{}), author)
	}
}

func TestACommandThatFailsGetsNoReaction(t *testing.T) {
	f := newForum(t, "")
	event := f.comment(inPull, "maintainer", "/assay review")
	lift := f.server.Inject(githubtest.Fault{Path: "/contents/", Status: http.StatusBadGateway})
	require.Error(t, f.dispatcher.dispatch(t.Context(), event))
	assert.False(t, f.lastJob("reply", &pb.ReplyTarget{}))

	lift()
	require.NoError(t, f.dispatcher.dispatch(t.Context(), event))
	assert.True(t, f.lastJob("reply", &pb.ReplyTarget{}))
}

func TestOrdinaryTalkCostsNoRequest(t *testing.T) {
	f := newForum(t, "")
	before := len(f.server.Requests())
	for _, kind := range []pb.ThreadKind{inIssue, inDiscussion, inPull} {
		reply, question := f.say(kind, "outsider", "Me too.")
		assert.Nil(t, reply, kind)
		assert.Nil(t, question, kind)
	}
	assert.Len(t, f.server.Requests(), before)
}

func TestAMissingCommentIsAwaitedAndThenTakenForDeleted(t *testing.T) {
	f := newForum(t, "")
	for _, kind := range everyKind {
		event := f.comment(kind, "maintainer", "/assay help")
		event.CommentId += 1000
		require.NoError(t, f.dispatcher.dispatch(t.Context(), event), kind)

		event.ReceivedAt = timestamppb.Now()
		_, waits := fault.AsWait(f.dispatcher.dispatch(t.Context(), event))
		assert.True(t, waits, kind)
	}
	assert.False(t, f.lastJob("reply", &pb.ReplyTarget{}))
}
