package github

import (
	"slices"

	"github.com/assaybot/assay/internal/pb"
)

// Matches reports whether a record has the repository's facts as they are now.
func (i RepoInfo) Matches(record *pb.RepositoryRecord) bool {
	known := record.GetRepository()
	return !record.GetRemoved() &&
		i.ID == known.GetId() &&
		i.Owner == known.GetOwner() &&
		i.Name == known.GetName() &&
		slices.Equal(i.Topics, record.GetTopics()) &&
		i.Private == record.GetPrivate() &&
		i.DefaultBranch == record.GetDefaultBranch() &&
		i.CloneURL == record.GetCloneUrl()
}

// RepoOf names the repository of a message or a record.
func RepoOf(repository *pb.Repository) Repo {
	return Repo{
		ID: repository.GetId(), Owner: repository.GetOwner(), Name: repository.GetName(),
		InstallationID: repository.GetInstallationId(),
	}
}
