package records

import (
	"context"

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
