package pull

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

// maxInterruptions keeps the list within one record. Past it, the oldest go.
const maxInterruptions = 10000

// Restart names the stages that start again although their inputs are the same.
type Restart struct {
	Review, Tests bool
}

// Interrupt adds a job to the list of runs that are to be taken up again.
func Interrupt(list *pb.Interruptions, job *pb.Job, now time.Time) {
	job = proto.CloneOf(job)
	job.Lane = ""
	// The new time keeps a dispatcher that is busy with the earlier entry from removing this one.
	others := slices.DeleteFunc(list.Runs, func(run *pb.Interruption) bool {
		return run.GetJob().GetNumber() == job.GetNumber() && proto.Equal(run.GetJob(), job)
	})
	surplus := max(0, len(others)+1-maxInterruptions)
	list.Runs = others[surplus:]
	list.Runs = append(list.Runs, &pb.Interruption{Job: job, At: timestamppb.New(now)})
}

// IsResumable reports whether an interrupted run is still worth a look. A closed pull request's is, since it may
// have been reopened meanwhile.
func IsResumable(run *pb.Interruption, subject Subject, now time.Time) bool {
	mayBeOpen := subject.GetOpen() || AsPull(subject).GetGeneration() != 0
	return mayBeOpen && now.Sub(run.GetAt().AsTime()) < followedFor
}

// Unfinished returns the stages that an interrupted job may have left with no job, and no final result.
func (p Progress) Unfinished(interrupted *pb.Job) Restart {
	var restart Restart
	if p.Subject.GetTests().GetGeneration() <= interrupted.GetGeneration() {
		restart.Tests = slices.Contains([]State{Running, Stalled}, p.TestsState())
	}
	if stage := AsPull(p.Subject).GetReview(); stage != nil && stage.GetGeneration() <= interrupted.GetGeneration() {
		state := p.ReviewState()
		awaitsScan := state == Held && !p.Review.GetComplete()
		restart.Review = awaitsScan || slices.Contains([]State{Running, Stalled, Ready}, state)
	}
	return restart
}
