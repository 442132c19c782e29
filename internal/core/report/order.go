package report

import (
	"fmt"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// OrderRefusal tells a maintainer why an order did nothing, given the record after it. It is empty if it was obeyed.
func OrderRefusal(record *pb.Pull, order pull.Order) string {
	if !record.GetOpen() {
		return "This pull request is closed."
	}
	if held := record.GetReview().GetHeldBecause(); order.StartsReview() && held != "" {
		return "No review: " + markdown.Line(held) + "."
	}
	headMatters := order.NamesCommit() || record.GetTests().GetHeldBecause() != ""
	if order.Kind == pull.OrderVerify && headMatters && !order.IsForHead(record) {
		return fmt.Sprintf(
			"The head is now `%.12s`, which may be newer than what you read. "+
				"To run its tests, comment `/assay verify %[1]s`.",
			record.GetHeadSha(),
		)
	}
	return ""
}
