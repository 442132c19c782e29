package records

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// CachedSettings is the settings file at one commit of a repository.
func (s *Store) CachedSettings(repositoryID int64, sha string) Result[*pb.SettingsFile] {
	return Result[*pb.SettingsFile]{s, repositoryID, "settings." + nameKey(sha)}
}

// OrganisationSettings is a recent copy of the settings file in an owner's .github repository.
func (s *Store) OrganisationSettings(owner string) Result[*pb.SettingsFile] {
	return Result[*pb.SettingsFile]{s, 0, "settings." + nameKey(strings.ToLower(owner))}
}

// LastGoodSettings is the last settings file without mistakes from one source
// of a repository's settings, such as a branch. It is empty if there was none.
func (s *Store) LastGoodSettings(ctx context.Context, repositoryID int64, source string) (*pb.SettingsFile, error) {
	file := &pb.SettingsFile{}
	_, err := s.repositories.get(ctx, lastGoodKey(repositoryID, source), file)
	return file, err
}

// SaveLastGoodSettings writes only what differs from the stored file.
func (s *Store) SaveLastGoodSettings(ctx context.Context, repositoryID int64, source string, file *pb.SettingsFile) error {
	return update(ctx, s.repositories, lastGoodKey(repositoryID, source), func(stored *pb.SettingsFile) error {
		stored.Name, stored.Content = file.GetName(), file.GetContent()
		return nil
	})
}

func lastGoodKey(repositoryID int64, source string) string {
	return fmt.Sprintf("%d.settings.%s", repositoryID, nameKey(source))
}

// nameKey stands for any text in a key, which takes few characters.
func nameKey(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:32] }
