package githubtest

import (
	"net/http"
)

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

func (s *Server) addThreadRoutes() {
	s.repoRoute(http.MethodPost, "/pulls/{number}/comments/{id}/replies", createsContent,
		onPull(func(c *call, pull *Pull) reply { return withBody(pull.createReply)(c) }))
	s.repoRoute(http.MethodPost, "/issues/comments/{id}/reactions", 0, withBody(reactToComment))
	s.repoRoute(http.MethodPost, "/pulls/comments/{id}/reactions", 0, withBody(reactToReviewComment))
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
