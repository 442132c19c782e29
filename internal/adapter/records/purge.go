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

// Where the object store keeps an object's content, and its name and size.
const (
	objectStream      = "OBJ_" + objectBucket
	chunkPrefix       = "$O." + objectBucket + ".C."
	descriptionPrefix = "$O." + objectBucket + ".M."
)

// Purge deletes every record and result of a repository. It is safe to repeat.
func (s *Store) Purge(ctx context.Context, repository *pb.Repository) error {
	id := repository.GetId()
	err := update(ctx, s.repositories, repositoryIDsKey, func(known *pb.RepositoryIds) error {
		known.Ids = slices.DeleteFunc(known.Ids, func(other int64) bool { return other == id })
		return nil
	})
	err = errors.Join(
		err, s.purgeObjects(ctx, id), s.purgeSubject(ctx, runStream, fmt.Sprintf("%s%d.>", runPrefix, id)),
	)
	err = errors.Join(
		err, s.SettingsFiles.removeHolds(ctx, func(hold *pb.Hold) bool { return hold.GetRepository().GetId() == id }),
	)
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
	key := repositoryNameKey(FullName(repository))
	if _, err := s.repositories.get(ctx, key, named); err != nil {
		return err
	}
	if named.GetId() != id {
		// The name is purged already, or another repository has taken it.
		return nil
	}
	return s.purgeKeys(ctx, s.repositories, key)
}

func (s *buckets) purgeKeys(ctx context.Context, b bucket, pattern string) error {
	return s.purgeSubject(ctx, "KV_"+b.kv.Bucket(), "$KV."+b.kv.Bucket()+"."+pattern)
}

// purgeSubject erases what the stream lets it erase, and deletes the rest.
func (s *buckets) purgeSubject(ctx context.Context, name, subject string) error {
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return fmt.Errorf("open %s: %w", name, err)
	}
	if !stream.CachedInfo().Config.DenyDelete {
		if err := eraseSubject(ctx, stream, subject); err != nil {
			return fmt.Errorf("erase from %s: %w", name, err)
		}
	}
	return stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
}

// eraseSubject has the server overwrite each message, where a purge would leave its bytes on the disk.
func eraseSubject(ctx context.Context, stream jetstream.Stream, subject string) error {
	for next := uint64(1); ; {
		stored, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(subject))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		next = stored.Sequence + 1
		if err := stream.SecureDeleteMsg(ctx, stored.Sequence); err != nil {
			// It may have expired, or been replaced, meanwhile.
			if _, readErr := stream.GetMsg(ctx, stored.Sequence); !errors.Is(readErr, jetstream.ErrMsgNotFound) {
				return err
			}
		}
	}
}

func (s *Store) purgeObjects(ctx context.Context, id int64) error {
	objects, err := s.objects.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return fmt.Errorf("list the objects: %w", err)
	}
	var subjects []string
	listed := map[string]bool{}
	for _, object := range objects {
		listed[chunkPrefix+object.NUID] = true
		if strings.HasPrefix(object.Name, fmt.Sprint(id, ".")) {
			// The description goes last, so that a purge which failed finds the object again.
			description := descriptionPrefix + base64.URLEncoding.EncodeToString([]byte(object.Name))
			subjects = append(subjects, chunkPrefix+object.NUID, description)
		}
	}
	abandoned, err := s.abandonedChunks(ctx, listed)
	if err != nil {
		return fmt.Errorf("look for abandoned objects: %w", err)
	}
	for _, subject := range slices.Concat(subjects, abandoned) {
		if err := s.purgeSubject(ctx, objectStream, subject); err != nil {
			return err
		}
	}
	return nil
}

// abandonedChunks finds what workers were writing when they were killed.
// Nothing says whose it is, and nothing reads it.
func (s *Store) abandonedChunks(ctx context.Context, listed map[string]bool) (subjects []string, err error) {
	// Twice what a write may take, so that one in progress is left alone.
	const longestWrite = 6 * requestTimeout
	stream, err := s.js.Stream(ctx, objectStream)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(chunkPrefix+">"))
	if err != nil {
		return nil, err
	}
	for subject := range info.State.Subjects {
		if listed[subject] {
			continue
		}
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if info.TimeStamp.Sub(last.Time) > longestWrite {
			subjects = append(subjects, subject)
		}
	}
	return subjects, nil
}
