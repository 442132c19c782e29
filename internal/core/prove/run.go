package prove

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// One test that takes longer is stuck. The limit includes the build.
	maxTestTime    = 5 * time.Minute
	maxOutputBytes = 3 << 10
)

// Runner runs proofs as the verdict's tests are run: with the same settings, isolation and cache.
type Runner struct {
	Verifier *verify.Verifier
	Request  verify.Request
}

var cannotImport = regexp.MustCompile(
	`ImportError|ModuleNotFoundError|Cannot find (module|package)|ERR_MODULE_NOT_FOUND|NoClassDefFoundError|ClassNotFoundException`,
)

// Step does a record's step, which is a run or a rerun.
func (r Runner) Step(ctx context.Context, record *pb.ProofRecord) Result {
	proof := proto.CloneOf(record.GetProof())
	if record.GetStep() == pb.ProofRecord_STEP_RERUN {
		return Result{Proof: proof, Err: r.rerun(ctx, proof)}
	}
	return Result{Proof: proof, Err: r.Run(ctx, proof)}
}

// Run fills in a proof's status, or asks for its repair. An error is trouble with the sandbox.
func (r Runner) Run(ctx context.Context, proof *pb.Proof) error {
	accused, err := read(ctx, r.Request.Change.Repository, proof.GetHeadSha(), proof.GetPath())
	if err != nil {
		return err
	}
	if fails, err := r.failsOnHead(ctx, proof, accused); err != nil || !fails {
		return err
	}
	fixed, hasFix := applyFix(proof, accused)
	passesWith := ""
	if hasFix {
		if passes, err := r.tryFix(ctx, proof, fixed); err != nil {
			return err
		} else if passes {
			passesWith = "with the fix"
		}
	}
	if base := r.Request.Change.Base; passesWith == "" && base != "" {
		seen, err := r.once(ctx, base, proof, nil)
		if err != nil && !fault.IsPermanent(err) {
			return err
		} else if seen.Passed {
			passesWith = "without this change"
		}
	}
	if passesWith == "" {
		proof.Reason = "The test fails as predicted, but nothing was found that makes it pass, so it may be the test that is wrong."
		return nil
	}
	proof.Status, proof.Reason = pb.ProofStatus_PROOF_STATUS_REPRODUCED, "The test failed twice as predicted, and passes "+passesWith+"."
	return nil
}

// failsOnHead runs the test with probes, and then on the code as it is. Unless it reports true, the proof has its
// reason.
func (r Runner) failsOnHead(ctx context.Context, proof *pb.Proof, accused string) (bool, error) {
	bench, err := r.open(ctx, proof.GetHeadSha(), proof)
	if err != nil {
		return false, err
	}
	defer bench.Close(ctx)
	run := func(files map[string]string) (verify.Observation, error) {
		seen, err := bench.Run(ctx, withTest(proof, files, accused), testOf(proof))
		proof.Command, proof.Output = seen.Command, lastBytes(seen.Output, maxOutputBytes)
		return seen, err
	}
	placed, plain := place(ctx, proof.GetPath(), accused, proof.GetLine()), map[string]string{proof.GetPath(): accused}
	first, err := run(placed.files)
	if err == nil && !first.Ran && first.Limit == "" && len(placed.marks) > 0 {
		// It may be the probe that does not build, as in a constant function.
		placed.marks = nil
		first, err = run(plain)
	}
	if err != nil || !judge(proof, first, placed.marks) {
		return false, err
	}
	bench.Close(ctx)
	// A clean sandbox, or the test could fail on what its first run left.
	second, err := r.once(ctx, proof.GetHeadSha(), proof, nil)
	if err != nil {
		return false, err
	}
	proof.Command, proof.Output = second.Command, lastBytes(second.Output, maxOutputBytes)
	if !failsAsPredicted(proof, second) {
		proof.Reason = "The test failed once, and not in the same way when it was run again."
		return false, nil
	}
	return true, nil
}

// judge reports whether a first run is the start of a reproduction, and otherwise says what it was.
func judge(proof *pb.Proof, seen verify.Observation, placed []string) bool {
	missed := func(mark string) bool { return slices.Contains(placed, mark) && !slices.Contains(seen.Marks, mark) }
	switch {
	case seen.Limit != "":
		proof.Reason = "The test " + seen.Limit + ", which proves nothing."
	case !seen.Ran || cannotImport.MatchString(reported(seen)):
		askForRepair(proof, "The test did not build, or did not start.")
	case missed(functionMark):
		proof.Reason = "The test never called the accused code."
	case seen.Passed && slices.Contains(placed, lineMark) && !missed(lineMark):
		proof.Status, proof.Reason = pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED, "A test that was written to show it passed, and ran this line."
	case seen.Passed:
		proof.Reason = "The test passed, but it was not seen to run the accused line."
	case !failsAsPredicted(proof, seen):
		proof.Reason = "The test failed, but not as the model predicted."
	default:
		return true
	}
	return false
}

func reported(seen verify.Observation) string {
	return strings.Join(strings.Fields(strings.Join(slices.Collect(maps.Values(seen.Failures)), " ")), " ")
}

func failsAsPredicted(proof *pb.Proof, seen verify.Observation) bool {
	return seen.Ran && len(seen.Failures) > 0 && strings.Contains(reported(seen), proof.GetPrediction()) &&
		!cannotImport.MatchString(reported(seen))
}

// rerun tries a reproduced proof on the request's head. If that shows neither the failure nor its end, the proof stays
// as
// it was.
func (r Runner) rerun(ctx context.Context, proof *pb.Proof) error {
	seen, err := r.once(ctx, r.Request.Change.Head, proof, nil)
	if err == nil && (seen.Passed || failsAsPredicted(proof, seen)) {
		proof.RerunSha, proof.PassesNow = r.Request.Change.Head, seen.Passed
	}
	return err
}

// once runs the test in a sandbox of its own, so that nothing that an earlier run left can decide it.
func (r Runner) once(
	ctx context.Context, revision string, proof *pb.Proof, files map[string]string,
) (verify.Observation, error) {
	accused, err := read(ctx, r.Request.Change.Repository, revision, proof.GetPath())
	if err != nil && (proof.GetAppended() || !errors.Is(err, fs.ErrNotExist)) {
		return verify.Observation{}, err
	}
	bench, err := r.open(ctx, revision, proof)
	if err != nil {
		return verify.Observation{}, err
	}
	defer bench.Close(ctx)
	return bench.Run(ctx, withTest(proof, files, accused), testOf(proof))
}

func (r Runner) open(ctx context.Context, revision string, proof *pb.Proof) (*verify.Bench, error) {
	request, most := r.Request, int(maxTestTime.Seconds())
	request.Settings.TimeoutSeconds = min(cmp.Or(request.Settings.TimeoutSeconds, most), most)
	return r.Verifier.OpenBench(ctx, request, revision, proof.GetPath(), false)
}

func testOf(proof *pb.Proof) *verify.Test {
	return &verify.Test{Path: proof.GetTestPath(), Name: proof.GetTestName()}
}

func withTest(proof *pb.Proof, files map[string]string, accused string) map[string]string {
	all := map[string]string{proof.GetTestPath(): proof.GetTestCode()}
	maps.Copy(all, files)
	if proof.GetAppended() {
		all[proof.GetPath()] = cmp.Or(files[proof.GetPath()], accused)
		// The author may have added it as the comment said, and it would not build twice.
		if !strings.Contains(accused, "fn "+proof.GetTestName()+"(") {
			all[proof.GetPath()] += "\n" + proof.GetTestCode()
		}
	}
	return all
}

func lastBytes(text string, most int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-most):], "")
}
