package sandbox_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/jobtest"
)

// writtenProof returns a record whose test is ready to run.
func (f *fixture) writtenProof() *pb.ProofRecord {
	return &pb.ProofRecord{Step: pb.ProofRecord_STEP_RUN, Proof: &pb.Proof{
		HeadSha:  f.source.Change.Head,
		Path:     "shop.py",
		Line:     2,
		TestPath: "test_empty.py",
		TestName: "test_empty",
		TestCode: "def test_empty(): pass\n",
		Tries:    1,
	}}
}

// askToRun publishes a finding's proof or a bug report's, as the reviewer does.
func (f *fixture) askToRun(record *pb.ProofRecord) *pb.ProofJob {
	job := &pb.ProofJob{RepositoryId: jobtest.Repository().GetId()}
	if record.GetReport() == nil {
		job.Review = f.Push(9, f.source.Change.Head, settings.Defaults())
	} else {
		job.Issue = &pb.ReplyTarget{Repository: jobtest.Repository(), Number: 7}
	}
	require.NoError(f.t, f.Records.Results.Proof(job).Save(f.t.Context(), record))
	require.NoError(f.t, f.Queue.AdvanceProof(f.t.Context(), job, record))
	return job
}

func (f *fixture) proof(job *pb.ProofJob) *pb.ProofRecord {
	return jobtest.Load(f.Rig, f.Records.Results.Proof(job))
}

// The engine runs nothing, so no test ever starts.
func TestATestThatDoesNotStartGoesBackToTheReviewer(t *testing.T) {
	for name, report := range map[string]*pb.BugReport{
		"of a finding":    nil,
		"of a bug report": {Repository: jobtest.Repository(), Settings: []byte("{}")},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			record := f.writtenProof()
			record.Report = report
			job := f.askToRun(record)
			f.start()
			f.drain()
			assert.True(t, prove.NeedsModel(f.proof(job)), "%v", f.proof(job))
			assert.Equal(t, map[string]int{"proof-write": 1}, f.Queued())
		})
	}
}

func TestAProofThatCannotRunEnds(t *testing.T) {
	for name, trouble := range map[string]error{
		"at once":       fault.Plain("no image"),
		"after retries": fault.Describe("no image", assert.AnError),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.engine.trouble.Set(trouble)
			job := f.askToRun(f.writtenProof())
			f.start()
			f.drain()
			assert.True(t, prove.HasEnded(f.proof(job)))
			assert.Equal(t, "The proof could not be made: no image.", f.proof(job).GetProof().GetReason())
			assert.Equal(t, map[string]int{"proof-write": 1}, f.Queued())
		})
	}
}

func TestARerunThatCannotRunTakesNothingFromItsProof(t *testing.T) {
	f := newFixture(t)
	f.engine.trouble.Set(fault.Plain("no image"))
	record := f.writtenProof()
	record.Step = pb.ProofRecord_STEP_RERUN
	record.Proof.Status = pb.ProofStatus_PROOF_STATUS_REPRODUCED
	job := f.askToRun(record)
	f.start()
	f.drain()
	assert.True(t, prove.HasEnded(f.proof(job)))
	assert.Equal(t, pb.ProofStatus_PROOF_STATUS_REPRODUCED, f.proof(job).GetProof().GetStatus())
}

func TestAProofStepsBackWhileAVerdictWaits(t *testing.T) {
	f := newFixture(t)
	release := make(chan struct{})
	f.engine.beforeOpen = func(ctx context.Context) {
		select {
		case <-release:
		case <-ctx.Done():
		}
	}
	// One run takes the only slot, and the other waits for it.
	for number := range int32(2) {
		job := f.Push(number+1, f.source.Change.Head, f.settings)
		require.NoError(t, queue.Verify.Publish(t.Context(), f.Queue, job))
	}
	job := f.askToRun(f.writtenProof())
	f.start()
	f.Await("the proof to come back", func() bool { return f.Deliveries("proof-run") > 2 })
	assert.LessOrEqual(t, f.engine.opened.Load(), int32(1))

	close(release)
	f.drain()
	assert.False(t, prove.NeedsSandbox(f.proof(job)))
}
