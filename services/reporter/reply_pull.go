package reporter

import (
	"context"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/pb"
)

// openRemarks is the venue of a comment on a pull request, in its conversation or on its diff.
func openRemarks(ctx context.Context, client *github.RepoClient, target *pb.ReplyTarget) (venue, error) {
	remarks, err := client.Remarks(ctx, target)
	v := venue{wanted: true}
	for _, remark := range remarks.All {
		if marker, ok := markdown.FindMarker(remark.Body, github.ReplyMarker); ok && remark.Own {
			v.markers = append(v.markers, marker)
		}
	}
	v.create = func(ctx context.Context, body string) (err error) {
		if onDiff(target) {
			_, err = client.ReplyInThread(ctx, int(target.GetNumber()), remarks.All[0].ID, body)
		} else {
			_, err = client.CreateComment(ctx, int(target.GetNumber()), body)
		}
		return err
	}
	return v, err
}

func onDiff(target *pb.ReplyTarget) bool {
	return target.GetKind() == pb.ThreadKind_THREAD_KIND_REVIEW_THREAD
}

// react needs no intent, since GitHub keeps one reaction of a kind for each person.
func react(ctx context.Context, client *github.RepoClient, target *pb.ReplyTarget, reply *pb.Reply) error {
	if reply.GetReaction() == "" {
		return nil
	}
	return client.React(ctx, target.GetCommentId(), onDiff(target), reply.GetReaction())
}
