package records

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/assaybot/assay/internal/pb"
)

// Purge deletes every record and result of a repository. It is safe to repeat.
func (s *Store) Purge(ctx context.Context, repository *pb.Repository) error {
	id := repository.GetId()
	err := update(ctx, s.repositories, repositoryIDsKey, func(known *pb.RepositoryIds) error {
		known.Ids = slices.DeleteFunc(known.Ids, func(other int64) bool { return other == id })
		return nil
	})
	err = errors.Join(err, s.purgeObjects(ctx, id), s.runs.Purge(ctx, jetstream.WithPurgeSubject(fmt.Sprintf("%s%d.>", runPrefix, id))))
	for _, b := range []bucket{s.results, s.pulls, s.posted, s.spend} {
		err = errors.Join(err, s.purgeKeys(ctx, b, fmt.Sprintf("%d.>", id)))
	}
	if err != nil {
		return err
	}
	// These go last, so that a purge which failed can be asked for by name again.
	if err := s.purgeKeys(ctx, s.repositories, fmt.Sprintf("%d.>", id)); err != nil {
		return err
	}
	named := &pb.Repository{}
	if _, err := s.repositories.get(ctx, repositoryNameKey(FullName(repository)), named); err != nil || named.GetId() != id {
		return err
	}
	return s.purgeKeys(ctx, s.repositories, repositoryNameKey(FullName(repository)))
}

func (s *Store) purgeKeys(ctx context.Context, b bucket, pattern string) error {
	return s.purgeSubject(ctx, "KV_"+b.kv.Bucket(), "$KV."+b.kv.Bucket()+"."+pattern)
}

func (s *Store) purgeSubject(ctx context.Context, name, subject string) error {
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
}

func (s *Store) purgeObjects(ctx context.Context, id int64) error {
	objects, err := s.objects.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	for _, object := range objects {
		if strings.HasPrefix(object.Name, fmt.Sprint(id, ".")) {
			// Deleting leaves a marker with the object's name.
			marker := "$O." + objectBucket + ".M." + base64.URLEncoding.EncodeToString([]byte(object.Name))
			err = errors.Join(err, s.objects.Delete(ctx, object.Name), s.purgeSubject(ctx, "OBJ_"+objectBucket, marker))
		}
	}
	return err
}
