package github

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// ReplyMarker is the kind of hidden marker on Assay's replies. It is in people's repositories for good.
const ReplyMarker = "reply"

// Conversation is an issue or a discussion, in one shape.
type Conversation struct {
	Title  string
	Labels []string
	// Open is false for a discussion that has its answer too.
	Open, Locked bool
	// Posts start with the opening, whose ID is zero, and go on in order of time.
	Posts []Post
	// NodeID is a discussion's.
	NodeID string
}

// Post is the opening of a conversation, or a comment in it.
type Post struct {
	Comment
	// Own marks a reply of Assay's, and Marker is its marker's value. The account may be a person's, whose other
	// comments are not Own.
	Own    bool
	Marker string
	// Branch is the node id of the top-level comment of a discussion that this is, or is under.
	Branch string
}

// Conversation reads a whole thread. One that was deleted or moved gives ErrNotFound.
func (r *RepoClient) Conversation(ctx context.Context, kind pb.ThreadKind, number int32) (c Conversation, err error) {
	if kind == pb.ThreadKind_THREAD_KIND_DISCUSSION {
		c, err = r.discussionConversation(ctx, int(number))
	} else {
		c, err = r.issueConversation(ctx, int(number))
	}
	for i := 1; i < len(c.Posts) && err == nil; i++ {
		if value, marked := markdown.FindMarker(c.Posts[i].Body, ReplyMarker); marked {
			var login string
			if login, err = r.client.Login(ctx); strings.EqualFold(c.Posts[i].Author, login) {
				c.Posts[i].Own, c.Posts[i].Marker = true, value
			}
		}
	}
	return c, err
}

func (r *RepoClient) issueConversation(ctx context.Context, number int) (Conversation, error) {
	issue, err := r.Issue(ctx, number)
	if err != nil {
		return Conversation{}, err
	}
	c := Conversation{Title: issue.Title, Labels: issue.Labels, Open: issue.Open, Locked: issue.Locked, Posts: []Post{
		{Comment: Comment{
			Author: issue.Author, AuthorIsBot: issue.AuthorIsBot, Body: issue.Body, CreatedAt: issue.CreatedAt,
		}},
	}}
	comments, err := r.Comments(ctx, number)
	for _, comment := range comments {
		c.Posts = append(c.Posts, Post{Comment: comment})
	}
	return c, err
}

func (r *RepoClient) discussionConversation(ctx context.Context, number int) (Conversation, error) {
	d, err := r.Discussion(ctx, number)
	c := Conversation{Title: d.Title, Open: d.Open && !d.Answered, Locked: d.Locked, NodeID: d.NodeID, Posts: []Post{
		{Comment: Comment{Author: d.Author, AuthorIsBot: d.AuthorIsBot, Body: d.Body, CreatedAt: d.CreatedAt}},
	}}
	for _, top := range d.Comments {
		for _, comment := range append([]DiscussionComment{top}, top.Replies...) {
			c.Posts = append(c.Posts, Post{Comment: comment.Comment, Branch: top.NodeID})
		}
	}
	// Ids rise with time, and unlike times they are never equal.
	slices.SortStableFunc(c.Posts, func(a, b Post) int { return int(a.ID - b.ID) })
	return c, err
}

// Find gives the place of a comment among the posts, or -1.
func (c Conversation) Find(id int64) int {
	return slices.IndexFunc(c.Posts, func(post Post) bool { return post.ID == id })
}

// IsMaintainer is CanWrite, but false where the credentials may not ask.
func (r *RepoClient) IsMaintainer(ctx context.Context, login string) (bool, error) {
	can, err := r.CanWrite(ctx, login)
	if errors.Is(err, ErrForbidden) {
		return false, nil
	}
	return can, err
}

// Maintainers finds those among a conversation's people, but for its author, who may write to the repository.
func (r *RepoClient) Maintainers(ctx context.Context, c Conversation) (map[string]bool, error) {
	// Each costs a request, and a crowded thread must not spend the quota.
	const mostPeople = 30
	asked, maintainers := map[string]bool{c.Posts[0].Author: true}, map[string]bool{}
	for _, post := range c.Posts {
		if post.Own || post.AuthorIsBot || asked[post.Author] || len(asked) > mostPeople {
			continue
		}
		asked[post.Author] = true
		if is, err := r.IsMaintainer(ctx, post.Author); err != nil {
			return nil, err
		} else if is {
			maintainers[post.Author] = true
		}
	}
	return maintainers, nil
}

// Wanted reports whether a reply to a comment still has a place. An unsolicited one has none once
// the thread has ended or a maintainer has taken it up.
func (r *RepoClient) Wanted(ctx context.Context, c Conversation, comment int64, unsolicited bool) (bool, error) {
	if c.Locked || c.Find(comment) < 0 || unsolicited && !c.Open {
		return false, nil
	}
	if !unsolicited {
		return true, nil
	}
	maintainers, err := r.Maintainers(ctx, c)
	return err == nil && len(maintainers) == 0, err
}
