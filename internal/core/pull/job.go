package pull

import (
	"crypto/sha256"
	"fmt"

	"github.com/assaybot/assay/internal/pb"
)

// JobOf returns the job of a record's whole generation.
func JobOf(subject Subject) *pb.Job {
	job := &pb.Job{RepositoryId: subject.GetRepository().GetId(), Generation: subject.GetGeneration()}
	if record, isPull := subject.(*pb.Pull); isPull {
		job.Number = record.GetNumber()
	} else {
		job.MergeGroup = subject.GetHeadSha()
	}
	return job
}

// ReviewJob returns the job of the current review. It is also the key of the review's results.
func ReviewJob(record *pb.Pull) *pb.Job {
	job := JobOf(record)
	job.Generation = record.GetReview().GetGeneration()
	return job
}

// TestsJob returns the job of the current test run. It is also the key of the verdict.
func TestsJob(subject Subject) *pb.Job {
	job := JobOf(subject)
	job.Generation = subject.GetTests().GetGeneration()
	return job
}

// Name names a job's pull request or merge group within its repository.
func Name(job *pb.Job) string {
	if head := job.GetMergeGroup(); head != "" {
		digest := sha256.Sum256([]byte(head))
		return fmt.Sprintf("group-%x", digest[:16])
	}
	return fmt.Sprint(job.GetNumber())
}

// RunID names the run in which a job was started.
func RunID(job *pb.Job) string {
	return fmt.Sprintf("%d.%s.%d", job.GetRepositoryId(), Name(job), job.GetGeneration())
}
