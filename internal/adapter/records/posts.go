package records

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/pb"
)

// Posts keeps what the reporter has written on GitHub.
type Posts struct{ *buckets }

// Load reads what the reporter has written on a pull request.
func (s Posts) Load(ctx context.Context, job *pb.Job) (*pb.Posted, Revision, error) {
	posted := &pb.Posted{}
	read, err := s.posted.get(ctx, pullKey(job), posted)
	return posted, read, err
}

// Save gives ErrConflict unless the record still has the revision that
// was read, so a reporter that lost its lease cannot store an intent.
func (s Posts) Save(ctx context.Context, job *pb.Job, posted *pb.Posted, read Revision) (Revision, error) {
	return s.posted.swap(ctx, pullKey(job), posted, read)
}

// commitKey is in the bucket of pull requests, since all that the other bucket holds is a Posted.
func commitKey(repositoryID int64, sha string) string {
	return fmt.Sprintf("%d.commits.%s", repositoryID, nameKey(sha))
}

// LoadCheck reads the record of a commit's check, which is empty if there is none.
func (s Posts) LoadCheck(ctx context.Context, repositoryID int64, sha string) (*pb.CommitCheck, Revision, error) {
	record := &pb.CommitCheck{}
	read, err := s.pulls.get(ctx, commitKey(repositoryID, sha), record)
	return record, read, err
}

// SaveCheck returns ErrConflict unless the record still has the revision that was read.
func (s Posts) SaveCheck(
	ctx context.Context, repositoryID int64, record *pb.CommitCheck, read Revision,
) (Revision, error) {
	return s.pulls.swap(ctx, commitKey(repositoryID, record.GetPosted().GetHeadSha()), record, read)
}

// DeleteCheck deletes the record as it was read. It leaves no marker behind, as there would be one for every push.
func (s Posts) DeleteCheck(ctx context.Context, repositoryID int64, sha string, read Revision) error {
	if read == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key, name := commitKey(repositoryID, sha), s.pulls.kv.Bucket()
	stream, err := s.js.Stream(ctx, "KV_"+name)
	if err != nil {
		return s.pulls.outage("delete", key, err)
	}
	err = stream.Purge(
		ctx, jetstream.WithPurgeSubject("$KV."+name+"."+key), jetstream.WithPurgeSequence(uint64(read)+1),
	)
	if err != nil {
		return s.pulls.outage("delete", key, err)
	}
	return nil
}

func byCommitKey(repositoryID int64) string { return fmt.Sprintf("%d.checks-by-commit", repositoryID) }

// HasChecksByCommit reports whether NoteChecksByCommit was called for a repository.
func (s Posts) HasChecksByCommit(ctx context.Context, repositoryID int64) (bool, error) {
	read, err := s.repositories.get(ctx, byCommitKey(repositoryID), &timestamppb.Timestamp{})
	return read != 0, err
}

// NoteChecksByCommit notes that every check of a repository's open pull requests has a record by commit.
func (s Posts) NoteChecksByCommit(ctx context.Context, repositoryID int64) error {
	return s.repositories.put(ctx, byCommitKey(repositoryID), timestamppb.Now())
}
