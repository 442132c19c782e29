package records

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

const personWindow = 24 * time.Hour

// Replies keeps the replies to comments, and the counts that cap them.
type Replies struct{ *buckets }

// To is what is wanted at a target, and how far its posting is.
func (s Replies) To(target *pb.ReplyTarget) Result[*pb.Reply] {
	name := fmt.Sprintf(
		"%d.reply.%d.%d.%s", target.GetNumber(), target.GetKind(), target.GetCommentId(), nameKey(target.GetPart()),
	)
	return Result[*pb.Reply]{s.buckets, target.GetRepository().GetId(), name}
}

// Ruling is what a cap makes of a question. It is the same each time that the question is put.
type Ruling int

// The rulings.
const (
	Refused Ruling = iota
	// FirstRefused is the one refusal that may be announced.
	FirstRefused
	Admitted
)

func questionsKey(target *pb.ReplyTarget) string {
	return fmt.Sprintf("%d.questions.%d", target.GetRepository().GetId(), target.GetNumber())
}

// WasAsked reports whether any question has been admitted in a thread.
func (s Replies) WasAsked(ctx context.Context, target *pb.ReplyTarget) (bool, error) {
	read, err := s.repositories.get(ctx, questionsKey(target), &pb.Allowance{})
	return read != 0, err
}

// AdmitInThread counts a question against its thread's cap, unless it is exempt, and lists the comments that count.
func (s Replies) AdmitInThread(
	ctx context.Context, target *pb.ReplyTarget, most int, exempt bool,
) (ruling Ruling, comments []int64, err error) {
	err = update(ctx, s.repositories, questionsKey(target), func(allowance *pb.Allowance) error {
		if exempt {
			ruling, allowance.HadExempt = Admitted, true
			return nil
		}
		ruling, comments = admit(allowance, target, most), nil
		for _, admitted := range allowance.GetAdmitted() {
			comments = append(comments, admitted.GetCommentId())
		}
		return nil
	})
	return ruling, comments, err
}

// AdmitPerson counts a question against what one person may ask of a repository in a day.
func (s Replies) AdmitPerson(
	ctx context.Context, target *pb.ReplyTarget, login string, most int,
) (ruling Ruling, err error) {
	key := fmt.Sprintf("%d.askers.%s", target.GetRepository().GetId(), nameKey(strings.ToLower(login)))
	old := func(a *pb.Admission) bool { return time.Since(a.GetAt().AsTime()) > personWindow }
	err = update(ctx, s.results, key, func(allowance *pb.Allowance) error {
		if allowance.Admitted = slices.DeleteFunc(allowance.Admitted, old); old(allowance.GetTold()) {
			allowance.Told = nil
		}
		ruling = admit(allowance, target, most)
		return nil
	})
	return ruling, err
}

func admit(allowance *pb.Allowance, target *pb.ReplyTarget, most int) Ruling {
	this := &pb.Admission{Number: target.GetNumber(), CommentId: target.GetCommentId(), At: timestamppb.Now()}
	same := func(a *pb.Admission) bool {
		return a.GetNumber() == this.GetNumber() && a.GetCommentId() == this.GetCommentId()
	}
	switch {
	case slices.ContainsFunc(allowance.GetAdmitted(), same):
		return Admitted
	case same(allowance.GetTold()):
		return FirstRefused
	case len(allowance.GetAdmitted()) < most:
		allowance.Admitted = append(allowance.Admitted, this)
		return Admitted
	// A new thread gets no notice, so it must not use up the one that there is.
	case allowance.GetTold() == nil && target.GetCommentId() != 0:
		allowance.Told = this
		return FirstRefused
	}
	return Refused
}
