package githubtest

import (
	"net/http"
	"slices"
	"time"
)

// Reaction is someone's reaction to a comment of either kind.
type Reaction struct {
	ID, CommentID   int64
	Author, Content string
}

var reactionContents = []string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}

// Reactions lists the contents of the reactions to a comment.
func (p *Pull) Reactions(commentID int64) (contents []string) {
	defer p.Repo.server.read()()
	for _, reaction := range p.reactions {
		if reaction.CommentID == commentID {
			contents = append(contents, reaction.Content)
		}
	}
	return contents
}

// ThreadEvent is a pull_request_review_thread event: "resolved" or "unresolved".
func (p *Pull) ThreadEvent(action, sender string, first ReviewComment) Event {
	defer p.Repo.server.read()()
	thread := object{"node_id": nodeID("PRRT", first.ID), "comments": []object{p.reviewCommentJSON(&first)}}
	return p.Repo.event(
		"pull_request_review_thread", sender, object{"action": action, "pull_request": p.json(), "thread": thread},
	)
}

// MergeGroupEvent tells of the merge queue's branch, which Commit has made, on top of the default one.
func (r *Repo) MergeGroupEvent(action, branch string) Event {
	defer r.server.read()()
	return r.event("merge_group", "maintainer", object{"action": action, "merge_group": object{
		"head_sha": r.mustResolve(branch), "head_ref": "refs/heads/" + branch,
		"base_sha": r.mustResolve(r.settings.DefaultBranch), "base_ref": "refs/heads/" + r.settings.DefaultBranch,
	}})
}

type reactionRequest struct {
	Content string `json:"content"`
}

func (s *Server) addThreadRoutes() {
	s.repoRoute(http.MethodPost, "/pulls/{number}/comments/{id}/replies", createsContent,
		onPull(func(c *call, pull *Pull) reply { return withBody(pull.createReply)(c) }))
	s.repoRoute(
		http.MethodPost,
		"/issues/comments/{id}/reactions",
		0,
		withBody(func(c *call, request reactionRequest) reply {
			return react(c, request, func(p *Pull) bool {
				return slices.ContainsFunc(p.comments, func(comment *Comment) bool { return comment.ID == c.id("id") })
			})
		}),
	)
	s.repoRoute(
		http.MethodPost,
		"/pulls/comments/{id}/reactions",
		0,
		withBody(func(c *call, request reactionRequest) reply {
			return react(c, request, func(p *Pull) bool {
				return slices.ContainsFunc(
					p.reviewComments, func(comment *ReviewComment) bool { return comment.ID == c.id("id") },
				)
			})
		}),
	)
}

func (p *Pull) createReply(c *call, request commentRequest) reply {
	if problem := bodyProblem(request.Body); problem != "" {
		return invalid("PullRequestReviewComment", "body", problem)
	}
	answer := p.addReply(c.id("id"), c.who.login, request.Body)
	if answer == nil {
		return notFound()
	}
	return created(p.reviewCommentJSON(answer))
}

// addReply returns nil unless a thread starts with the comment.
func (p *Pull) addReply(to int64, author, body string) *ReviewComment {
	for _, first := range p.reviewComments {
		if first.ID == to && first.InReplyTo == 0 {
			answer := *first
			answer.Comment, answer.InReplyTo = p.Repo.server.newComment(author, body), to
			answer.ReviewID = p.addReview(author, "", p.head(), "COMMENTED").ID
			p.reviewComments = append(p.reviewComments, &answer)
			return &answer
		}
	}
	return nil
}

func react(c *call, request reactionRequest, holdsComment func(*Pull) bool) reply {
	if !slices.Contains(reactionContents, request.Content) {
		return invalid("Reaction", "content", "is not included in the list")
	}
	for _, pull := range c.repo.pulls {
		if !holdsComment(pull) {
			continue
		}
		wanted, answer := Reaction{CommentID: c.id("id"), Author: c.who.login, Content: request.Content}, ok
		at := slices.IndexFunc(pull.reactions, func(r Reaction) bool { r.ID = 0; return r == wanted })
		if at < 0 {
			wanted.ID = c.server.nextID()
			at, answer, pull.reactions = len(pull.reactions), created, append(pull.reactions, wanted)
		}
		id := pull.reactions[at].ID
		return answer(object{
			"id":         id,
			"node_id":    nodeID("REA", id),
			"user":       c.server.userJSON(c.who.login),
			"content":    request.Content,
			"created_at": timestamp(time.Now()),
		})
	}
	return notFound()
}
