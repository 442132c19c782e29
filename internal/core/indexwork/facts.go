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
	mayBeBack := record.GetRemoved() || record.GetSuspended()
	return hint.GetFacts() || mayBeBack || !sameName(record.GetRepository(), hint.GetRepository())
}

// SetFacts stores the facts, and asks for the work that their change calls for.
func SetFacts(record *pb.RepositoryRecord, facts Facts) {
	// A new name is in every thread's address.
	anew := record.GetRemoved() || !sameName(record.GetRepository(), facts.Repository)
	newBranch := record.GetDefaultBranch() != facts.DefaultBranch
	if record.GetSuspended() && record.GetRepository().GetInstallationId() != facts.Repository.GetInstallationId() {
		// The App was installed anew, so what was pushed until now is left alone.
		record.Mode = pb.Mode_MODE_OFF
	}
	record.Repository = facts.Repository
	record.Removed = false
	record.Suspended = false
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

// Suspend notes that the App is suspended. That is nothing to a repository which had left the installation before.
func Suspend(record *pb.RepositoryRecord) {
	if !record.GetRemoved() {
		record.Suspended = true
	}
}

// HasLeft reports whether a repository is out of Assay's reach for another reason than a suspension.
func HasLeft(record *pb.RepositoryRecord) bool { return record.GetRemoved() && !record.GetSuspended() }

// AssumeWorst takes an event that may have ended access at its word,
// because reading the truth may have to wait an hour for GitHub's budget.
func AssumeWorst(record *pb.RepositoryRecord, event *pb.Event) {
	record.Private = true
	record.Observation++
	switch event.GetAction() {
	case "suspend":
		Suspend(record)
	case "removed", "deleted":
		record.Suspended = false
	}
}

func sameName(a, b *pb.Repository) bool {
	return a.GetOwner() == b.GetOwner() && a.GetName() == b.GetName()
}
