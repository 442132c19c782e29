package rollout

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

// A typing mistake must not pass for a pattern that happens to match nothing.
var namePattern = regexp.MustCompile(`^[\w.*?-]+/[\w.*?-]+$`)

// Bindings are the operator's limits on where repositories' content goes. The zero value binds none.
type Bindings struct {
	ids      map[int64]model.Reach
	patterns map[string]model.Reach
	names    sync.Map
}

// Bind adds GitHub's ids of repositories, and patterns on owner/name in which * and ? are wildcards.
func (b *Bindings) Bind(reach model.Reach, entries ...string) error {
	if b.ids == nil {
		b.ids, b.patterns = map[int64]model.Reach{}, map[string]model.Reach{}
	}
	for _, entry := range entries {
		entry = strings.ToLower(strings.TrimSpace(entry))
		if id, err := strconv.ParseInt(entry, 10, 64); err == nil && id > 0 {
			b.ids[id] = max(b.ids[id], reach)
		} else if namePattern.MatchString(entry) && !strings.HasSuffix(entry, ".git") {
			b.patterns[entry] = max(b.patterns[entry], reach)
		} else {
			return fmt.Errorf("want a repository's id, or a name such as acme/payroll or acme/secret-*, not %q", entry)
		}
	}
	return nil
}

// BindName binds one name, whatever characters it holds. Unlike Bind, it may run beside Of.
func (b *Bindings) BindName(reach model.Reach, name string) {
	b.names.Store(strings.ToLower(name), reach)
}

// Of gives the strictest binding that matches a repository's id, or any of its names.
func (b *Bindings) Of(repository *pb.Repository) model.Reach {
	reach := b.ids[repository.GetId()]
	for _, name := range namesOf(repository) {
		if bound, ok := b.names.Load(name); ok {
			reach = max(reach, bound.(model.Reach))
		}
		for pattern, bound := range b.patterns {
			// Bind lets in no malformed pattern.
			if matches, _ := path.Match(pattern, name); matches {
				reach = max(reach, bound)
			}
		}
	}
	return reach
}

// StrictestByID is what to assume of a repository whose id cannot be learnt.
func (b *Bindings) StrictestByID() (strictest model.Reach) {
	for _, reach := range b.ids {
		strictest = max(strictest, reach)
	}
	return strictest
}
