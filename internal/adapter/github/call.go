package github

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/assaybot/assay/internal/core/fault"
)

const (
	pageSize = 100
	// maxPages stops a listing whose pages never end.
	maxPages = 300
)

var plainSegment = regexp.MustCompile(`^[\w.-]+$`)

// checkSegments rejects names that are not safe in a URL's path. go-github does
// not escape them, so such a name could reach another endpoint.
func checkSegments(names ...string) error {
	for _, name := range names {
		if !plainSegment.MatchString(name) || name == "." || name == ".." {
			return fault.Permanent(fmt.Errorf("%q is not a valid name on GitHub", name))
		}
	}
	return nil
}

func (r *RepoClient) exchange(kind requestKind) *exchange {
	return &exchange{client: r.client, repo: r.repo, priority: r.priority, kind: kind}
}

// call makes one request about the repository.
func call[T any](r *RepoClient, kind requestKind, request func(*gh.Client) (T, *gh.Response, error)) (T, error) {
	if err := checkSegments(r.repo.Owner, r.repo.Name); err != nil {
		var none T
		return none, err
	}
	return send(r.exchange(kind), request)
}

// create makes something and gives its id.
func create[T interface{ GetID() int64 }](
	r *RepoClient, request func(*gh.Client) (T, *gh.Response, error),
) (int64, error) {
	created, err := call(r, creation, request)
	if err != nil {
		return created.GetID(), err
	}
	if created.GetID() == 0 {
		return 0, incomplete(creation, "the id of what was created")
	}
	return created.GetID(), nil
}

// pages reads every page of a listing, or fails. A partial listing could hide
// one of Assay's comments, which would then be posted again.
func pages[P any](r *RepoClient, request func(*gh.Client, gh.ListOptions) (P, *gh.Response, error)) ([]P, error) {
	var all []P
	for number := 1; len(all) < maxPages; {
		var response *gh.Response
		page, err := call(r, read, func(api *gh.Client) (page P, _ *gh.Response, err error) {
			page, response, err = request(api, gh.ListOptions{Page: number, PerPage: pageSize})
			return page, response, err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, page)
		if response.NextPage == 0 {
			return all, nil
		}
		if response.NextPage <= number {
			return nil, garbled(read, errors.New("its pages run in a circle"))
		}
		number = response.NextPage
	}
	return nil, errTooManyPages
}

var errTooManyPages = fault.Permanent(fmt.Errorf("a listing on GitHub has over %d pages", maxPages))

// list converts the items of every page.
func list[T, Item any](
	r *RepoClient, convert func(T) Item, request func(*gh.Client, gh.ListOptions) ([]T, *gh.Response, error),
) ([]Item, error) {
	all, err := pages(r, request)
	var items []Item
	for _, item := range slices.Concat(all...) {
		items = append(items, convert(item))
	}
	return items, err
}

func isBot(user *gh.User) bool {
	return user.GetType() == "Bot" || strings.HasSuffix(user.GetLogin(), "[bot]")
}

// optional leaves an empty string out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
