package model

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Reach says which models may see a repository's content. A greater one is stricter.
type Reach int

// The reaches.
const (
	AnyModel Reach = iota
	LocalModel
	NoModel
)

// A typing mistake must not pass for a pattern that happens to match nothing.
var namePattern = regexp.MustCompile(`^[\w.*?-]+/[\w.*?-]+$`)

// Bindings are the operator's limits on where repositories' content goes. The zero value binds none.
type Bindings struct {
	ids      map[int64]Reach
	patterns map[string]Reach
	names    sync.Map
}

// Bind adds GitHub's ids of repositories, and patterns on owner/name in which * and ? are wildcards.
func (b *Bindings) Bind(reach Reach, entries ...string) error {
	if b.ids == nil {
		b.ids, b.patterns = map[int64]Reach{}, map[string]Reach{}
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
func (b *Bindings) BindName(reach Reach, name string) { b.names.Store(strings.ToLower(name), reach) }

// Of gives the strictest binding that matches an id or a name in the form owner/name.
func (b *Bindings) Of(id int64, name string) Reach {
	name = strings.ToLower(name)
	reach := b.ids[id]
	if bound, ok := b.names.Load(name); ok {
		reach = max(reach, bound.(Reach))
	}
	for pattern, bound := range b.patterns {
		// Bind lets in no malformed pattern.
		if matches, _ := path.Match(pattern, name); matches {
			reach = max(reach, bound)
		}
	}
	return reach
}

// StrictestByID is what to assume of a repository whose id cannot be learnt.
func (b *Bindings) StrictestByID() (strictest Reach) {
	for _, reach := range b.ids {
		strictest = max(strictest, reach)
	}
	return strictest
}
