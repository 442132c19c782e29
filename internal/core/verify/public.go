package verify

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// cannotRun marks a permanent error whose text is about the repository alone, so that anyone may read it.
func cannotRun(err error) error { return fault.Permanent(fault.Describe(err.Error(), err)) }

// Failure is the verdict of tests that an error kept from running. Its detail is for the operator.
func Failure(err error) *pb.Verdict {
	return &pb.Verdict{
		Detail: sentence(notRun + secret.MaskError(err)), PublicCause: sentence(notRun + fault.Public(err)),
	}
}

// ForPublic is a verdict as anyone may see it: tests that could not run say why by the kind of failure alone.
func ForPublic(verdict *pb.Verdict) *pb.Verdict {
	if verdict == nil || verdict.GetOutcome() != pb.Outcome_OUTCOME_ERROR {
		return verdict
	}
	verdict = proto.CloneOf(verdict)
	verdict.Detail = cmp.Or(verdict.GetPublicCause(), sentence(notRun+"the operator can look up why"))
	return verdict
}

// describedSandbox gives a backend's errors a public kind. Their own text has the host's addresses and paths.
type describedSandbox struct{ Sandbox }

const sandboxFailed = "the sandbox failed"

func (s describedSandbox) Exec(ctx context.Context, command Command) (int, error) {
	status, err := s.Sandbox.Exec(ctx, command)
	return status, fault.Describe(sandboxFailed, err)
}

func (s describedSandbox) CheckServices(ctx context.Context) error {
	return fault.Describe(sandboxFailed, s.Sandbox.CheckServices(ctx))
}
