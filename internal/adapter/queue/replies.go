package queue

import (
	"fmt"

	"github.com/assaybot/assay/internal/pb"
)

// Respond carries questions to the responder, and Reply asks the reporter to post what is stored for a target.
var (
	Respond = Topic[*pb.Question]{route{jobStream, "respond"}}
	Reply   = Topic[*pb.ReplyTarget]{route{jobStream, "reply"}}
)

// ReplyID identifies a target, for PublishOnce and for logs.
func ReplyID(target *pb.ReplyTarget) string {
	return fmt.Sprintf(
		"%d.%d.%d%s", target.GetRepository().GetId(), target.GetNumber(), target.GetCommentId(), target.GetPart(),
	)
}
