// Package pull is the life of a pull request, and of a merge group: their states, what moves them on, and the
// jobs that follow. It is made of pure functions of the stored record, what GitHub shows, and the time.
package pull

import (
	"crypto/sha256"
	"fmt"

	"github.com/assaybot/assay/internal/pb"
)

// JobOf returns the job of a record's whole generation.
func JobOf(record *pb.Pull) *pb.Job {
	job := &pb.Job{
		RepositoryId: record.GetRepository().GetId(), Number: record.GetNumber(), Generation: record.GetGeneration(),
	}
	if record.GetMergeGroup() {
		job.MergeGroup = record.GetHeadSha()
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
func TestsJob(record *pb.Pull) *pb.Job {
	job := JobOf(record)
	job.Generation = record.GetTests().GetGeneration()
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
