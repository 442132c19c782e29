package pull

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

const (
	// maxObeyed is more orders than can be given between two deliveries of one event.
	maxObeyed = 100
	// minCommitDigits is the shortest prefix that names a commit. A shorter one is too easy to hit on purpose.
	minCommitDigits = 7
)

// OrderKind is what an order asks for.
type OrderKind int

// The kinds of order.
const (
	OrderReview OrderKind = iota + 1
	OrderFullReview
	OrderSummary
	OrderVerify
	OrderPause
	OrderResume
)

// Order is a maintainer's command that changes what runs on a pull request.
type Order struct {
	// ID is the same for every delivery of one order.
	ID   string
	Kind OrderKind
	// Argument is what follows the command's name. For OrderVerify, its first word may name a commit.
	Argument string
	GivenAt  time.Time
	// CommentID is zero for an order that came with no comment, as from GitHub's Re-run button.
	CommentID int64
}

// StartsReview reports whether the order asks for a review of any kind.
func (o Order) StartsReview() bool {
	return o.Kind == OrderReview || o.Kind == OrderFullReview || o.Kind == OrderSummary
}

// NamesCommit reports whether the order's argument starts with a commit's id, or a prefix of one.
func (o Order) NamesCommit() bool {
	word := o.firstWord()
	return len(word) >= minCommitDigits && strings.Trim(word, "0123456789abcdef") == ""
}

// IsForHead reports whether whoever gave the order could have been looking at the record's head.
func (o Order) IsForHead(record *pb.Pull) bool {
	if o.NamesCommit() {
		if o.firstWord() == record.GetHeadSha() {
			return true
		}
		if !strings.HasPrefix(record.GetHeadSha(), o.firstWord()) {
			return false
		}
	}
	// A later head can be made to share a prefix, so the time decides. GitHub's times are in whole seconds.
	return !o.GivenAt.Before(record.GetHeadSeenAt().AsTime().Truncate(time.Second))
}

func (o Order) firstWord() string {
	word, _, _ := strings.Cut(strings.ToLower(o.Argument), " ")
	return strings.Trim(word, "`.")
}

// apply changes the record's orders, unless this order has done so before.
// Where two orders disagree, the one that was given last counts, whichever is delivered last.
func (o Order) apply(record *pb.Pull) {
	orders := record.GetOrders()
	if !o.noteObeyed(orders) {
		return
	}
	switch o.Kind {
	case OrderReview, OrderFullReview, OrderSummary:
		o.applyReview(orders, record.GetHeadSha())
	case OrderPause:
		o.applyPause(orders)
	case OrderResume:
		o.applyResume(orders)
	case OrderVerify:
		if o.IsForHead(record) {
			orders.ApprovedSha = record.GetHeadSha()
		}
		if o.IsForHead(record) || !o.NamesCommit() {
			orders.TestsReruns++
		}
	}
}

func (o Order) applyReview(orders *pb.Orders, head string) {
	orders.ReviewReruns++
	if !o.isAfter(orders.GetLastReview()) {
		return
	}
	orders.LastReview = o.stamp()
	orders.Full = o.Kind == OrderFullReview
	orders.Redescribe = o.Kind == OrderSummary
	if o.isAfter(orders.GetLastPause()) {
		orders.ReviewSha = head
	}
}

func (o Order) applyPause(orders *pb.Orders) {
	if !o.isAfter(orders.GetLastPause()) {
		return
	}
	orders.LastPause = o.stamp()
	orders.Paused = o.isAfter(orders.GetLastResume())
	if o.isAfter(orders.GetLastReview()) {
		orders.ReviewSha = ""
	}
}

func (o Order) applyResume(orders *pb.Orders) {
	if !o.isAfter(orders.GetLastResume()) {
		return
	}
	orders.LastResume = o.stamp()
	if o.isAfter(orders.GetLastPause()) {
		orders.Paused = false
	}
}

func (o Order) stamp() *pb.OrderStamp {
	return &pb.OrderStamp{GivenAt: timestamppb.New(o.GivenAt.Truncate(time.Second)), CommentId: o.CommentID}
}

// isAfter reports whether the order was given no earlier than the stamp, which may be nil.
func (o Order) isAfter(other *pb.OrderStamp) bool {
	byTime := o.stamp().GetGivenAt().AsTime().Compare(other.GetGivenAt().AsTime())
	return other == nil || cmp.Or(byTime, cmp.Compare(o.CommentID, other.GetCommentId())) >= 0
}

// noteObeyed adds the order to the last ones obeyed. It returns false if it was there already.
func (o Order) noteObeyed(orders *pb.Orders) bool {
	if slices.Contains(orders.GetObeyed(), o.ID) {
		return false
	}
	surplus := max(0, len(orders.GetObeyed())+1-maxObeyed)
	orders.Obeyed = append(orders.Obeyed[surplus:], o.ID)
	return true
}
