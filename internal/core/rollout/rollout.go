// Package rollout is the gate: it says how far Assay is switched on for a repository, and which models may see it.
package rollout

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// Policy is the part of the choice that comes from the server's settings.
type Policy struct {
	allow, deny []string
	fallback    pb.Mode
}

var listEntry = regexp.MustCompile(`^[\w.*-]+(/[\w.*-]+)?$`)

// NewPolicy takes lists of owners and of patterns such as acme/legacy-*. An empty allow list allows all.
func NewPolicy(allow, deny []string, fallback pb.Mode) (Policy, error) {
	for _, entry := range slices.Concat(allow, deny) {
		if !listEntry.MatchString(entry) {
			return Policy{}, fmt.Errorf("want OWNER, OWNER/REPO or a pattern such as acme/legacy-*, not %q", entry)
		}
	}
	return Policy{patternsOf(allow), patternsOf(deny), fallback}, nil
}

// patternsOf spells each entry of a list as a pattern on "owner/name" in lower case.
func patternsOf(entries []string) (patterns []string) {
	for _, entry := range entries {
		if !strings.Contains(entry, "/") {
			entry += "/*"
		}
		patterns = append(patterns, strings.ToLower(entry))
	}
	return patterns
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // NewPolicy lets in no malformed pattern.
		return matched
	})
}

// allowed goes by the present name alone: a repository that has left the organisation is no longer its own.
func (p Policy) allowed(repository *pb.Repository) bool {
	return len(p.allow) == 0 || matchesAny(p.allow, nameOf(repository))
}

// denied goes by every name that the repository has had.
func (p Policy) denied(repository *pb.Repository) bool {
	return slices.ContainsFunc(namesOf(repository), func(name string) bool { return matchesAny(p.deny, name) })
}

// Mode goes by the lists, then the repository's own rule, then the least of its topics' rules, then the default.
func (p Policy) Mode(rollout *pb.Rollout, repository *pb.Repository, topics []string) pb.Mode {
	if !p.allowed(repository) || p.denied(repository) {
		return pb.Mode_MODE_OFF
	}
	var byTopic pb.Mode
	for _, rule := range rollout.GetRules() {
		if slices.Contains(topics, rule.GetTopic()) {
			byTopic = min(cmp.Or(byTopic, rule.GetMode()), rule.GetMode())
		}
	}
	return cmp.Or(ownMode(rollout, repository), byTopic, rollout.GetDefaultMode(), p.fallback, pb.Mode_MODE_ON)
}

// excludes reports whether the repository is off whatever its topics are.
func (p Policy) excludes(rollout *pb.Rollout, repository *pb.Repository) bool {
	return !p.allowed(repository) || p.denied(repository) || ownMode(rollout, repository) == pb.Mode_MODE_OFF
}

// ownMode prefers a rule for the id. Of the rules for the repository's names, the least counts.
func ownMode(rollout *pb.Rollout, repository *pb.Repository) (byName pb.Mode) {
	for _, rule := range rollout.GetRules() {
		switch id := rule.GetRepositoryId(); {
		case id != 0 && id == repository.GetId():
			return rule.GetMode()
		case id == 0 && slices.Contains(namesOf(repository), rule.GetRepository()):
			byName = min(cmp.Or(byName, rule.GetMode()), rule.GetMode())
		}
	}
	return byName
}

// Set replaces any rule for the same repository or topic. A rule with no mode only removes.
func Set(rollout *pb.Rollout, rule *pb.RolloutRule) {
	rule.Repository, rule.Topic = strings.ToLower(rule.GetRepository()), strings.ToLower(rule.GetTopic())
	rollout.Rules = slices.DeleteFunc(rollout.Rules, func(old *pb.RolloutRule) bool {
		sameID := rule.GetRepositoryId() != 0 && old.GetRepositoryId() == rule.GetRepositoryId()
		return sameID || old.GetRepository() == rule.GetRepository() && old.GetTopic() == rule.GetTopic()
	})
	if rule.GetMode() != pb.Mode_MODE_UNSPECIFIED {
		rollout.Rules = append(rollout.Rules, rule)
	}
}

// ParseMode reads off, shadow or on. Any other word gives the zero mode.
func ParseMode(word string) pb.Mode { return pb.Mode(pb.Mode_value["MODE_"+strings.ToUpper(word)]) }

// ModeName is the reverse of ParseMode.
func ModeName(mode pb.Mode) string {
	return strings.ToLower(strings.TrimPrefix(mode.String(), "MODE_"))
}

func nameOf(repository *pb.Repository) string {
	return strings.ToLower(repository.GetOwner() + "/" + repository.GetName())
}

func namesOf(repository *pb.Repository) []string {
	return append([]string{nameOf(repository)}, repository.GetOtherNames()...)
}
