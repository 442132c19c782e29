package faults

import (
	"fmt"
	"math/rand/v2"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// people work on the double, and note what they committed and asked.
type people struct {
	random  *rand.Rand
	repos   []*githubtest.Repo
	pulls   []*pull
	issues  []*githubtest.Issue
	commits map[string]commit
}

// commit is what a head's tests do. They print its word.
type commit struct {
	passes bool
	word   string
}

type pull struct {
	*githubtest.Pull
	closed bool
	bugs   []string
	// commands are the ids of the comments that each earn one reply.
	commands []int64
}

func newPeople(github *githubtest.Server, random *rand.Rand, repositories int, image string) *people {
	p := &people{random: random, commits: map[string]commit{}}
	for i := range repositories {
		p.repos = append(p.repos, github.CreateRepo(fmt.Sprint("acme/shop-", i), githubtest.Files{
			".github/assay.yml": "review: {max_comments: 50}\nproofs: {mode: 'off'}\nanswers: {max_per_person: 100}\n" +
				"tests: {image: " + image + ", test: sh check.sh}\n",
			"check.sh":        "true\n",
			"docs/timeout.md": "# Timeout\n\nSet `timeout` to change how long a checkout may take.\n",
		}))
		p.repos[i].SetPermission("maintainer", "write")
	}
	return p
}

// act does one thing, and gives its webhook.
func (p *people) act() githubtest.Event {
	repo, dice := p.repos[p.random.IntN(len(p.repos))], p.random.IntN(100)
	if dice < 12 || len(p.pulls) == 0 {
		opened := &pull{}
		p.change(opened, func(files githubtest.Files) {
			opened.Pull = repo.OpenPull(githubtest.NewPull{Title: "Change the shop", Files: files})
		})
		p.pulls = append(p.pulls, opened)
		return opened.Event("opened")
	}
	// Work gathers on the newest, so that events overtake each other.
	chosen := p.pulls[len(p.pulls)-1-p.random.IntN(min(len(p.pulls), 6))]
	switch {
	case chosen.closed:
		chosen.Reopen()
		chosen.closed = false
		return chosen.Event("reopened")
	case dice < 42:
		p.change(chosen, func(files githubtest.Files) { chosen.Push(files) })
		return chosen.Event("synchronize")
	case dice < 47:
		chosen.Close()
		chosen.closed = true
		return chosen.Event("closed")
	case dice < 67:
		command := chosen.Comment("maintainer", "/assay help")
		chosen.commands = append(chosen.commands, command.ID)
		return chosen.CommentEvent("created", command)
	case dice < 74:
		issue := repo.OpenIssue(
			githubtest.NewIssue{Title: "How do I change the timeout?", Body: "A checkout ends too soon."},
		)
		p.issues = append(p.issues, issue)
		return issue.Event("opened")
	case dice < 80:
		before := repo.Head("main")
		repo.Commit("main", githubtest.Files{"docs/news.md": fmt.Sprintln("Release", p.random.Int())})
		return repo.PushEvent("main", before)
	}
	chosen.Update(func(settings *githubtest.PullSettings) { settings.Body = fmt.Sprint("Take ", p.random.Int()) })
	return chosen.Event("edited")
}

// change commits one more bug, and tests that fail one time in four.
func (p *people) change(to *pull, push func(githubtest.Files)) {
	bug := fmt.Sprint("bug_", len(p.commits))
	made := commit{passes: p.random.IntN(4) > 0, word: fmt.Sprintf("tested-%d.", len(p.commits))}
	push(githubtest.Files{bug + ".py": bug + "()\n", "check.sh": fmt.Sprintf("echo %s\n%t\n", made.word, made.passes)})
	to.bugs, p.commits[to.Head()] = append(to.bugs, bug), made
}
