package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
)

func TestAnExcusedSecretIsListedAndDoesNotStand(t *testing.T) {
	excused := &pb.Finding{Id: "1", Rule: "github-pat", Title: "Secret", Path: "a.py", PathQuoted: true, Excused: true}
	reviewed := &pb.Review{Walkthrough: &pb.Walkthrough{}, Dropped: []*pb.DroppedFinding{{Finding: excused}}}
	for name, page := range map[string]Page{
		"after the review": {review: &pb.ReviewRecord{Review: reviewed}},
		"during the next":  {history: &pb.History{Findings: []*pb.Finding{excused}}},
	} {
		list := page.listed()
		assert.Empty(t, list.open, name)
		assert.Contains(t, page.settledText(list), "excused by a `gitleaks:allow`", name)
	}
}
