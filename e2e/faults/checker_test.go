package faults

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// The promises, each as what breaks it.
const (
	lost          = "an acknowledged event was lost"
	twice         = "something was posted twice"
	wrongCommit   = "a verdict is not that of its commit"
	unreviewed    = "a current head has no review"
	pending       = "a check has not ended"
	falseGreen    = "a check is green for tests that fail"
	containerLeft = "a container is left"
)

// breaches maps each broken promise to where it was broken.
type breaches map[string][]string

func (b breaches) unless(holds bool, promise, format string, args ...any) {
	if !holds {
		b[promise] = append(b[promise], fmt.Sprintf(format, args...))
	}
}

// check compares what the double shows with what people did there. It reads nothing of Assay's own.
func check(p *people) breaches {
	found := breaches{}
	for _, repo := range p.repos {
		found.checkVerdicts(repo, p.commits)
		found.checkStatuses(repo, p.commits)
	}
	for _, pull := range p.pulls {
		name := fmt.Sprintf("%s#%d", pull.Repo.FullName(), pull.Number)
		found.checkPosts(name, pull)
		if !pull.closed {
			found.checkHead(name, pull, p.commits[pull.Head()])
		}
	}
	for _, issue := range p.issues {
		// While the model is down, the duplicates go ahead in a comment of their own.
		replies, name := marked(issue.Comments(), "reply"), fmt.Sprintf("%s#%d", issue.Repo.FullName(), issue.Number)
		found.unless(len(replies["0"]) > 0, lost, "%s has no answer", name)
		found.unless(len(replies["0"]) < 2 && len(replies["0.triage"]) < 2, twice, "an answer on %s", name)
	}
	return found
}

func (b breaches) checkVerdicts(repo *githubtest.Repo, commits map[string]commit) {
	seen := map[string]bool{}
	for _, check := range repo.Checks("") {
		name, tested := repo.FullName()+" "+check.ExternalID, commits[check.HeadSHA]
		b.unless(!seen[check.ExternalID], twice, "the check %s", name)
		b.unless(check.Status == "completed", pending, "%s", name)
		b.unless(
			check.Conclusion != "success" && check.Conclusion != "neutral" || tested.passes,
			falseGreen,
			"%s",
			name,
		)
		b.unless(
			check.Conclusion != "failure" || !tested.passes && strings.Contains(check.Text, tested.word),
			wrongCommit,
			"%s: %s",
			name,
			check.Title,
		)
		seen[check.ExternalID] = true
	}
}

// checkStatuses is for a token. A commit shows its last status, so one that is repeated does no harm.
func (b breaches) checkStatuses(repo *githubtest.Repo, commits map[string]commit) {
	last := map[string]string{}
	for _, status := range repo.Statuses("") {
		name, tested := repo.FullName()+" "+status.SHA, commits[status.SHA]
		b.unless(status.State != "success" || tested.passes, falseGreen, "%s", name)
		b.unless(status.State != "failure" || !tested.passes, wrongCommit, "%s: %s", name, status.Description)
		last[name] = status.State
	}
	for name, state := range last {
		b.unless(state != "pending", pending, "%s", name)
	}
}

// marked gives the bodies that bear a kind of hidden marker, by its value.
func marked(comments []githubtest.Comment, kind string) map[string][]string {
	bodies := map[string][]string{}
	for _, comment := range comments {
		if value, ok := markdown.FindMarker(comment.Body, kind); ok {
			bodies[value] = append(bodies[value], comment.Body)
		}
	}
	return bodies
}

func summaries(pull *pull) (all []string) {
	for _, bodies := range marked(pull.Comments(), "summary") {
		all = append(all, bodies...)
	}
	return all
}

func (b breaches) checkPosts(name string, pull *pull) {
	b.unless(len(summaries(pull)) < 2, twice, "the summary of %s", name)
	for bug, comments := range stack.CommentsByBug(pull.Pull) {
		b.unless(len(comments) == 1, twice, "%s on %s", bug, name)
	}
	replies := marked(pull.Comments(), "reply")
	for _, id := range pull.commands {
		count := len(replies[fmt.Sprint(id)])
		b.unless(count > 0, lost, "a command on %s has no reply", name)
		b.unless(count < 2, twice, "a reply on %s", name)
	}
}

func (b breaches) checkHead(name string, pull *pull, head commit) {
	summary := strings.Join(summaries(pull), "")
	missing := slices.DeleteFunc(
		slices.Clone(pull.bugs), func(bug string) bool { return strings.Contains(summary, bug+".py:1") },
	)
	current := strings.Contains(summary, "Assay on `"+pull.Head()[:7]) &&
		!strings.Contains(summary, "from the review of")
	b.unless(current && len(missing) == 0, unreviewed, "%s lacks %v: %s", name, missing, summary)
	b.unless(len(stack.CommentsByBug(pull.Pull)) > 0, unreviewed, "%s has no inline comment", name)
	var verdict, title string
	for _, check := range pull.Repo.Checks(pull.Head()) {
		verdict, title = check.Conclusion, check.Title
	}
	for _, status := range pull.Repo.Statuses(pull.Head()) {
		verdict, title = status.State, status.Description
	}
	b.unless(
		verdict == map[bool]string{true: "success", false: "failure"}[head.passes], lost, "%s has no verdict: %s", name,
		title,
	)
}
