package indexwork

import "github.com/assaybot/assay/internal/pb"

// Facts are what GitHub says of a repository.
type Facts struct {
	Repository    *pb.Repository
	Private       bool
	DefaultBranch string
	CloneURL      string
	HTMLURL       string
	Topics        []string
}

// NeedsFacts reports whether GitHub has to be asked about the repository before the hint is acted on.
// The record is nil for a repository that Assay has not met.
func NeedsFacts(record *pb.RepositoryRecord, hint *pb.IndexHint) bool {
	return hint.GetFacts() || record.GetRemoved() || !sameName(record.GetRepository(), hint.GetRepository())
}

// SetFacts stores the facts, and asks for the work that their change calls for.
func SetFacts(record *pb.RepositoryRecord, facts Facts) {
	// A new name is in every thread's address.
	anew := record.GetRemoved() || !sameName(record.GetRepository(), facts.Repository)
	newBranch := record.GetDefaultBranch() != facts.DefaultBranch
	record.Repository = facts.Repository
	record.Removed = false
	record.Private = facts.Private
	record.DefaultBranch = facts.DefaultBranch
	record.CloneUrl = facts.CloneURL
	record.HtmlUrl = facts.HTMLURL
	record.Topics = facts.Topics
	Ask(record, &pb.IndexHint{Files: anew || newBranch, AllThreads: anew})
}

// Remove notes that Assay can no longer read the repository, and starts the turn that deletes its index.
func Remove(record *pb.RepositoryRecord) {
	if record.GetRemoved() {
		return
	}
	record.Removed = true
	record.Private = true
	StartTurn(record.GetWork())
}

// AssumePrivate takes an event that may have ended public access at its word,
// because reading the truth may have to wait an hour for GitHub's budget.
func AssumePrivate(record *pb.RepositoryRecord) {
	record.Private = true
	record.Observation++
}

func sameName(a, b *pb.Repository) bool {
	return a.GetOwner() == b.GetOwner() && a.GetName() == b.GetName()
}
