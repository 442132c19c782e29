package records

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/assistant"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

const holdsKey = "holds"

// SettingsFiles keeps copies of settings files, and the holds that unreadable ones cause.
type SettingsFiles struct{ *buckets }

// RecentSettings is a copy of a settings file that spares reading it again. It is nil if there is none.
func (s SettingsFiles) RecentSettings(ctx context.Context, key settings.Key) (*pb.SettingsFile, error) {
	file, _, err := s.recentSettings(key).Load(ctx)
	return file, err
}

// SaveRecentSettings replaces the copy.
func (s SettingsFiles) SaveRecentSettings(ctx context.Context, key settings.Key, file *pb.SettingsFile) error {
	return s.recentSettings(key).Save(ctx, file)
}

func (s SettingsFiles) recentSettings(key settings.Key) Result[*pb.SettingsFile] {
	return Result[*pb.SettingsFile]{s.buckets, key.Repository, "settings." + nameKey(key.Source)}
}

// SavedSettings is a version of a settings file that is kept for good, such as the last without mistakes. It is nil if
// there is none.
func (s SettingsFiles) SavedSettings(ctx context.Context, key settings.Key) (*pb.SettingsFile, error) {
	file := &pb.SettingsFile{}
	read, err := s.repositories.get(ctx, savedKey(key), file)
	if read == 0 {
		return nil, err
	}
	return file, nil
}

// SaveSettings writes only what differs from the stored file, and was not read before it.
func (s SettingsFiles) SaveSettings(ctx context.Context, key settings.Key, file *pb.SettingsFile) error {
	return update(ctx, s.repositories, savedKey(key), func(stored *pb.SettingsFile) error {
		same := stored.GetName() == file.GetName() && slices.Equal(stored.GetContent(), file.GetContent())
		older := file.GetReadAt() != nil && file.GetReadAt().AsTime().Before(stored.GetReadAt().AsTime())
		if older || same && stored.GetReadAt() != nil {
			return nil
		}
		stored.Name = file.GetName()
		stored.Content = file.GetContent()
		stored.ReadAt = file.GetReadAt()
		return nil
	})
}

// AssistantLayer returns the settings of the assistant that is deployed to a repository. It is empty with none.
func (s SettingsFiles) AssistantLayer(ctx context.Context, repositoryID int64) (settings.Layer, error) {
	deployed, err := Assistants(s).Deployed(ctx, repositoryID)
	if deployed == nil {
		return settings.Layer{}, err
	}
	profile, err := assistant.ProfileOf(deployed)
	return profile.Layer(), err
}

// Holds lists the branches of which nothing is sent, because their settings cannot be read.
func (s SettingsFiles) Holds(ctx context.Context) ([]*pb.Hold, error) {
	stored := &pb.Holds{}
	_, err := s.repositories.get(ctx, holdsKey, stored)
	return stored.GetHolds(), err
}

// AddHold notes a hold, or adds its pull requests to those of the one that is there.
func (s SettingsFiles) AddHold(ctx context.Context, hold *pb.Hold) error {
	return update(ctx, s.repositories, holdsKey, func(stored *pb.Holds) error {
		at := slices.IndexFunc(stored.GetHolds(), func(old *pb.Hold) bool {
			return old.GetRepository().GetId() == hold.GetRepository().GetId() && old.GetBranch() == hold.GetBranch()
		})
		if at < 0 {
			stored.Holds = append(stored.Holds, hold)
			return nil
		}
		old := stored.GetHolds()[at]
		old.Details, old.Pulls = hold.GetDetails(), append(old.Pulls, hold.GetPulls()...)
		slices.Sort(old.Pulls)
		old.Pulls = slices.Compact(old.Pulls)
		return nil
	})
}

// RemoveHold keeps a hold that has changed since it was read, so that no pull request that joined it is forgotten.
func (s SettingsFiles) RemoveHold(ctx context.Context, hold *pb.Hold) error {
	return s.removeHolds(ctx, func(old *pb.Hold) bool { return proto.Equal(old, hold) })
}

func (s SettingsFiles) removeHolds(ctx context.Context, matches func(*pb.Hold) bool) error {
	return update(ctx, s.repositories, holdsKey, func(stored *pb.Holds) error {
		stored.Holds = slices.DeleteFunc(stored.Holds, matches)
		return nil
	})
}

func savedKey(key settings.Key) string {
	return fmt.Sprintf("%d.settings.%s", key.Repository, nameKey(key.Source))
}

// nameKey stands for any text in a key, which takes few characters.
func nameKey(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:32] }
