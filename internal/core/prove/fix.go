package prove

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
)

const maxBrokenNamed = 5

var (
	testSupport = regexp.MustCompile(`(^|/)(tests?|__tests__|__mocks__|testdata)/|(^|/)(tests?|conftest)\.\w+$`)
	// Rust keeps a file's tests at its end. An import or a module's name that is only for them may stand anywhere.
	rustTests = regexp.MustCompile(`#\[test\]|#\[cfg\(test\)\]\s*(pub\S*\s+)?mod\s+\w+\s*\{`)
)

// ServesTests reports whether a file is a test, or one of their helpers.
func ServesTests(file string) bool { return verify.IsTestFile(file) || testSupport.MatchString(file) }

// applyFix refuses, and drops from the proof, a fix that is out of range or touches a test.
func applyFix(proof *pb.Proof, accused string) (fixed string, ok bool) {
	lines := strings.Split(accused, "\n")
	start, end := int(proof.GetFix().GetStartLine()), int(proof.GetFix().GetEndLine())
	if start < 1 || end < start || end > len(lines) || ServesTests(proof.GetPath()) ||
		rustTests.MatchString(strings.Join(lines[:end], "\n")) {
		proof.Fix = nil
		return "", false
	}
	return strings.Join(slices.Replace(lines, start-1, end, proof.GetFix().GetText()), "\n"), true
}

// tryFix reports whether the test passes with the fix, and notes what the fix does to the other tests.
func (r Runner) tryFix(ctx context.Context, proof *pb.Proof, fixed string) (passes bool, err error) {
	files := map[string]string{proof.GetPath(): fixed}
	seen, err := r.once(ctx, proof.GetHeadSha(), proof, files)
	if err != nil || !seen.Passed {
		if err == nil && seen.Limit == "" {
			proof.FixStatus = pb.FixStatus_FIX_STATUS_DOES_NOT_FIX
		}
		return false, err
	}
	after, err := r.suite(ctx, proof, files)
	before := verify.Observation{Passed: true}
	if err == nil && !after.Passed && after.Limit == "" {
		before, err = r.suite(ctx, proof, nil)
	}
	if fault.IsPermanent(err) || after.Limit+before.Limit != "" {
		return true, nil
	} else if err != nil {
		return false, err
	}
	maps.DeleteFunc(after.Failures, func(name, _ string) bool { _, failed := before.Failures[name]; return failed })
	broken := slices.Sorted(maps.Keys(after.Failures))
	switch {
	case len(broken) > 0 && (before.Passed || before.Ran):
		proof.FixStatus, proof.BrokenByFix = pb.FixStatus_FIX_STATUS_BREAKS_TESTS, broken[:min(len(broken), maxBrokenNamed)]
	case after.Passed || after.Ran && len(broken) == 0:
		proof.FixStatus = pb.FixStatus_FIX_STATUS_TESTED
	}
	return true, nil
}

func (r Runner) suite(ctx context.Context, proof *pb.Proof, files map[string]string) (verify.Observation, error) {
	bench, err := r.Verifier.OpenBench(ctx, r.Request, proof.GetHeadSha(), proof.GetPath(), true)
	if err != nil {
		return verify.Observation{}, err
	}
	defer bench.Close(ctx)
	return bench.Run(ctx, files, nil)
}
