// Package rollout says how far Assay is switched on for a repository.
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
	return Policy{allow, deny, fallback}, nil
}

// allows reports whether the lists let Assay spend anything on the repository.
func (p Policy) allows(repository *pb.Repository) bool {
	matches := func(entry string) bool {
		if !strings.Contains(entry, "/") {
			entry += "/*"
		}
		matched, _ := path.Match(strings.ToLower(entry), nameOf(repository))
		return matched
	}
	return (len(p.allow) == 0 || slices.ContainsFunc(p.allow, matches)) && !slices.ContainsFunc(p.deny, matches)
}

// Mode goes by the lists, then the repository's own rule, then the least of its topics' rules, then the default.
func (p Policy) Mode(rollout *pb.Rollout, repository *pb.Repository, topics []string) pb.Mode {
	if !p.allows(repository) {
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

// Excludes reports whether the repository is off whatever its topics are.
func (p Policy) Excludes(rollout *pb.Rollout, repository *pb.Repository) bool {
	return !p.allows(repository) || ownMode(rollout, repository) == pb.Mode_MODE_OFF
}

func ownMode(rollout *pb.Rollout, repository *pb.Repository) (byName pb.Mode) {
	for _, rule := range rollout.GetRules() {
		switch id := rule.GetRepositoryId(); {
		case id != 0 && id == repository.GetId():
			return rule.GetMode()
		case id == 0 && rule.GetRepository() == nameOf(repository):
			byName = rule.GetMode()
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
