package bugs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/core/view"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

var testStart = regexp.MustCompile(`^\s*(?:(?:async )?def (test\w*)|func (Test\w*)|fn (\w+)|(?:public )?void (\w+)|(?:it|test)\(\s*(?:'(.*?)'|"(.*?)"))`)

// BenchmarkMachinery has each fix's own test stand in for the model's, with no prediction. It measures no model.
func BenchmarkMachinery(b *testing.B) {
	rig := sandboxtest.NewRig(b, "python", "go", "node", "rust", "java")
	var all, reproduced, onFixed float64
	eachBug(b, func(bug bug) {
		require.NotEmpty(b, bug.test.Path, "%s changes no test", bug.name)
		code := bug.repo.Git("show", bug.fix+":"+bug.test.Path) + "\n"
		run := func(c change, line int) *pb.Proof {
			proof := &pb.Proof{
				HeadSha: c.head, Path: bug.source.Path, Line: int32(line), TestPath: bug.test.Path, TestCode: code, TestName: changedTest(bug, code),
			}
			request := verify.Request{RepositoryKey: bug.fix, Change: bug.repo.Change(c.base, c.head)}
			if err := (prove.Lab{Verifier: verify.New(rig.Backend, rig.Options), Request: request}).Run(b.Context(), proof); err != nil {
				return prove.Failed(proof, err)
			}
			return proof
		}
		buggy, fixed := run(bug.back, firstLine(bug.source, before)), run(bug.clean, firstLine(bug.source, after))
		fmt.Printf("%s %s: %s with the bug, %s with the fix\n", bug.name, buggy.GetTestName(), view.ProofName(buggy), view.ProofName(fixed))
		if all++; buggy.GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED {
			reproduced++
		} else {
			fmt.Printf("  %s\n%s\n", buggy.GetReason(), buggy.GetOutput())
		}
		if fixed.GetStatus() == pb.ProofStatus_PROOF_STATUS_REPRODUCED {
			onFixed++
		}
	})
	b.ReportMetric(all, "bugs")
	b.ReportMetric(reproduced, "reproduced")
	b.ReportMetric(onFixed, "reproduced-when-fixed")
}

// changedTest names the first test that the fix added, or else the one that it changed.
func changedTest(bug bug, code string) string {
	var candidates []string
	for _, hunk := range bug.test.Hunks {
		for _, line := range hunk.Lines {
			if line.Old == 0 {
				candidates = append(candidates, line.Text)
			}
		}
	}
	lines, at := strings.Split(code, "\n"), firstLine(bug.test, after)
	// pytest's cases stand above their test.
	if !strings.HasSuffix(bug.test.Path, ".py") {
		lines = lines[:at]
		slices.Reverse(lines)
		at = 0
	}
	for _, line := range append(candidates, lines[at:]...) {
		if match := testStart.FindStringSubmatch(line); match != nil {
			return strings.Join(match[1:], "")
		}
	}
	return ""
}
