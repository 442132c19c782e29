package records

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

const (
	repositoryIDsKey = "ids"
	// No issue or pull request has this number.
	indexLeaseNumber = -1
)

// Repositories keeps what is known of each repository, and of its index.
type Repositories struct{ *buckets }

// Load returns a repository's record, or nil if Assay has not met it.
func (s Repositories) Load(ctx context.Context, id int64) (*pb.RepositoryRecord, error) {
	record := &pb.RepositoryRecord{}
	read, err := s.repositories.get(ctx, repositoryKey(id), record)
	if err != nil {
		return nil, err
	}
	if read == 0 {
		return nil, nil
	}
	return record, nil
}

// LastNamed finds the repository, even a removed one, whose last name is "owner/name" in any case.
// It gives nil for an unknown or a former name.
func (s Repositories) LastNamed(ctx context.Context, name string) (*pb.RepositoryRecord, error) {
	named := &pb.Repository{}
	read, err := s.repositories.get(ctx, repositoryNameKey(name), named)
	if err != nil {
		return nil, err
	}
	if read == 0 {
		return nil, nil
	}
	record, err := s.Load(ctx, named.GetId())
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(FullName(record.GetRepository()), name) {
		return nil, nil
	}
	return record, nil
}

// Each visits every record in order of id, those of removed repositories too, until visit fails.
func (s Repositories) Each(ctx context.Context, visit func(*pb.RepositoryRecord) error) error {
	known := &pb.RepositoryIds{}
	if _, err := s.repositories.get(ctx, repositoryIDsKey, known); err != nil {
		return err
	}
	for _, id := range known.GetIds() {
		record, err := s.Load(ctx, id)
		if record != nil {
			err = visit(record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Introduce lists a repository and points its name to it. It must come before the record bears that name.
func (s Repositories) Introduce(ctx context.Context, repository *pb.Repository) error {
	if err := s.addID(ctx, repositoryIDsKey, repository.GetId()); err != nil {
		return err
	}
	return update(ctx, s.repositories, repositoryNameKey(FullName(repository)), func(named *pb.Repository) error {
		named.Id = repository.GetId()
		return nil
	})
}

func (s *buckets) addID(ctx context.Context, key string, id int64) error {
	return update(ctx, s.repositories, key, func(known *pb.RepositoryIds) error {
		if at, found := slices.BinarySearch(known.GetIds(), id); !found {
			known.Ids = slices.Insert(known.Ids, at, id)
		}
		return nil
	})
}

// Update applies change, perhaps several times, and gives the result. The record that change
// gets always has Work and Index; without a Repository it is not stored.
func (s Repositories) Update(
	ctx context.Context, id int64, change func(*pb.RepositoryRecord) error,
) (updated *pb.RepositoryRecord, err error) {
	err = update(ctx, s.repositories, repositoryKey(id), func(record *pb.RepositoryRecord) error {
		updated = record
		if record.GetRepository() == nil {
			record.Work, record.Index = &pb.IndexWork{}, &pb.IndexState{}
		}
		err := change(record)
		if record.GetRepository() == nil {
			record.Reset()
		}
		return err
	})
	return updated, err
}

// ThreadListing returns how far the listing of a repository's threads has come. It is empty before the first.
func (s Repositories) ThreadListing(ctx context.Context, id int64) (*pb.ThreadListing, error) {
	listing := &pb.ThreadListing{}
	_, err := s.repositories.get(ctx, listingKey(id), listing)
	return listing, err
}

// SaveThreadListing stores that progress. The caller must hold the index lease.
func (s Repositories) SaveThreadListing(ctx context.Context, id int64, listing *pb.ThreadListing) error {
	return s.repositories.put(ctx, listingKey(id), listing)
}

// FullName is "owner/name".
func FullName(repository *pb.Repository) string {
	return repository.GetOwner() + "/" + repository.GetName()
}

func repositoryKey(id int64) string        { return fmt.Sprintf("%d.record", id) }
func listingKey(id int64) string           { return fmt.Sprintf("%d.listing", id) }
func repositoryNameKey(name string) string { return "name." + nameKey(strings.ToLower(name)) }
