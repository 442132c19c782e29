package app

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/pb"
)

var (
	repositoryName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	pullName       = regexp.MustCompile(`^(?:https?://[^/]+/)?([\w.-]+)/([\w.-]+)(?:#|/pull/)(\d{1,9})(?:[/?#].*)?$`)
)

// IsRepositoryName reports whether text has the form OWNER/REPO.
func IsRepositoryName(text string) bool { return repositoryName.MatchString(text) }

// PullName names a pull request.
type PullName struct {
	Owner, Repo string
	Number      int32
}

// ParsePullName reads OWNER/REPO#N, or the address of a pull request's page.
func ParsePullName(text string) (PullName, bool) {
	match := pullName.FindStringSubmatch(text)
	if match == nil {
		return PullName{}, false
	}
	number, _ := strconv.ParseInt(match[3], 10, 32) // Nine digits always fit.
	return PullName{Owner: match[1], Repo: match[2], Number: int32(number)}, true
}

// Repository returns OWNER/REPO.
func (p PullName) Repository() string { return p.Owner + "/" + p.Repo }

// RepositoryOf returns the repository that an entry of the index stands for.
// One that a command indexed has no id, since its id in the index is not GitHub's.
func RepositoryOf(indexed corpus.Repository) *pb.Repository {
	owner, name, _ := strings.Cut(indexed.Name, "/")
	return &pb.Repository{
		Id: max(indexed.ID, 0), Owner: owner, Name: name, OtherNames: strings.Fields(indexed.OtherNames),
	}
}
