package github

import "github.com/assaybot/assay/internal/pb"

// RepoOf names the repository of a message or a record.
func RepoOf(repository *pb.Repository) Repo {
	return Repo{
		ID: repository.GetId(), Owner: repository.GetOwner(), Name: repository.GetName(),
		InstallationID: repository.GetInstallationId(),
	}
}
