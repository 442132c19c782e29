package github

import (
	"net/url"
	"strconv"
	"strings"
)

// addressByID turns /repos/OWNER/NAME/... into /repositories/ID/..., if the id is known. A name can pass to another
// repository at any moment, and an id cannot. GitHub itself redirects the former names of a repository to this form.
func (e *exchange) addressByID(address *url.URL) {
	if e.repo.ID <= 0 {
		return
	}
	byName := e.client.apiURL.Path + "repos/" + e.repo.Owner + "/" + e.repo.Name
	if !isUnder(address.Path, byName) {
		return
	}
	address.Path = e.pathByID() + strings.TrimPrefix(address.Path, byName)
	if address.RawPath != "" {
		address.RawPath = e.pathByID() + strings.TrimPrefix(address.RawPath, byName)
	}
}

// leavesRepository reports whether a redirect leads to another repository, as that of a transferred issue does.
func (e *exchange) leavesRepository(target *url.URL) bool {
	return e.repo.ID > 0 && !isUnder(target.Path, e.pathByID())
}

func (e *exchange) pathByID() string {
	return e.client.apiURL.Path + "repositories/" + strconv.FormatInt(e.repo.ID, 10)
}

func isUnder(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
