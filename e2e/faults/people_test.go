package faults

import (
	"fmt"
	"math/rand/v2"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// people work on the double, and note what they committed and asked.
type people struct {
	random  *rand.Rand
	repos   []*githubtest.Repo
	pulls   []*pull
	issues  []*githubtest.Issue
	commits map[string]commit
	weather weather
	// aside are pull requests that nobody comes back to.
	aside []*pull
	// ciRepos have their own CI as the evidence, and ciJobs are its jobs that have yet to end, oldest first.
	ciRepos map[*githubtest.Repo]bool
	ciJobs  []ciJob
	fixes   []*fixing
	witness *witness
}

// commit is what a head's tests do. They print its word.
type commit struct {
	passes, inCI bool
	word         string
}

type ciJob struct {
	repo *githubtest.Repo
	id   int64
	commit
}

const (
	ciFile     = ".github/workflows/ci.yml"
	ciWorkflow = "on: [pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n" +
		"      - uses: actions/checkout@v4\n      - run: pytest\n"
)

type pull struct {
	*githubtest.Pull
	closed bool
	bugs   []string
	// commands are the ids of the comments that each earn one reply.
	commands []int64
	// resolved tells, of each bug whose thread someone has touched, how they left it.
	resolved map[string]bool
}

func newPeople(github *githubtest.Server, random *rand.Rand, w weather, image string) *people {
	p := &people{random: random, weather: w, commits: map[string]commit{}, ciRepos: map[*githubtest.Repo]bool{}}
	for i := range w.repositories {
		inCI := !w.asReleased && i%4 == 1
		files := shopFiles(inSandbox(image))
		if inCI {
			files = shopFiles("source: ci")
			files[ciFile] = ciWorkflow
		}
		repo := github.CreateRepo(fmt.Sprint("acme/shop-", i), files)
		repo.SetPermission("maintainer", "write")
		p.repos = append(p.repos, repo)
		p.ciRepos[repo] = inCI
	}
	return p
}

func inSandbox(image string) string { return "image: " + image + ", test: sh check.sh" }

// shopFiles are a repository's first files, with the given settings for its tests.
func shopFiles(tests string) githubtest.Files {
	return githubtest.Files{
		".github/assay.yml": "review: {max_comments: 50}\nproofs: {mode: 'off'}\nanswers: {max_per_person: 100}\n" +
			"tests: {" + tests + "}\n",
		"check.sh":        "true\n",
		"docs/timeout.md": "# Timeout\n\nSet `timeout` to change how long a checkout may take.\n",
	}
}

// act does one thing, and gives its webhook.
func (p *people) act() githubtest.Event {
	repo, dice := p.repos[p.random.IntN(len(p.repos))], p.random.IntN(100)
	if dice < 12 || len(p.pulls) == 0 {
		if len(p.pulls) < len(p.repos) {
			repo = p.repos[len(p.pulls)] // So that a short storm has every kind of repository.
		}
		opened := p.open(repo, "")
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
	case dice < 92 && !p.weather.asReleased:
		// Any pull request, since the newest may have no review yet.
		if event, possible := p.toggleThread(p.pulls[p.random.IntN(len(p.pulls))]); possible {
			return event
		}
	}
	chosen.Update(func(settings *githubtest.PullSettings) { settings.Body = fmt.Sprint("Take ", p.random.Int()) })
	return chosen.Event("edited")
}

// open opens a pull request with a change. Its branch is a new one, unless one is named.
func (p *people) open(repo *githubtest.Repo, branch string) *pull {
	opened := &pull{resolved: map[string]bool{}}
	p.change(opened, func(files githubtest.Files) {
		opened.Pull = repo.OpenPull(githubtest.NewPull{Title: "Change the shop", Branch: branch, Files: files})
	})
	return opened
}

// toggleThread resolves the thread of one of the first findings, or reopens it. It needs one to have been posted.
func (p *people) toggleThread(on *pull) (event githubtest.Event, possible bool) {
	// The dice are thrown in any case, so that a seed's story does not depend on Assay's speed.
	bug := on.bugs[p.random.IntN(min(len(on.bugs), 2))]
	comments := stack.CommentsByBug(on.Pull)[bug]
	if len(comments) == 0 {
		return event, false
	}
	action := "resolved"
	if on.resolved[bug] {
		action = "unresolved"
	}
	on.resolved[bug] = action == "resolved"
	return on.ThreadEvent(action, "maintainer", comments[0]), true
}

// endCIJob ends the oldest job of the repositories' own CI, and gives its webhook.
func (p *people) endCIJob() githubtest.Event {
	job := p.ciJobs[0]
	p.ciJobs = p.ciJobs[1:]
	p.witness.hear(job.word)
	if job.passes {
		return job.repo.EndCheck(job.id, "success", job.word+"\n")
	}
	log := "FAILED test_shop.py::test_total - " + job.word + "\n##[error]Process completed with exit code 1.\n"
	return job.repo.EndCheck(job.id, "failure", log)
}

// change commits one more bug, and tests that fail one time in four.
func (p *people) change(to *pull, push func(githubtest.Files)) {
	bug := fmt.Sprint("bug_", len(p.commits))
	passes := p.random.IntN(4) > 0 || p.weather.allPass
	made := commit{passes: passes, word: fmt.Sprintf("tested-%d.", len(p.commits))}
	push(githubtest.Files{bug + ".py": bug + "()\n", "check.sh": fmt.Sprintf("echo %s\n%t\n", made.word, made.passes)})
	made.inCI = p.ciRepos[to.Repo]
	to.bugs, p.commits[to.Head()] = append(to.bugs, bug), made
	if made.inCI {
		id := to.Repo.StartWorkflow(to.Head(), ciFile, "pull_request").StartJob("test")
		p.ciJobs = append(p.ciJobs, ciJob{to.Repo, id, made})
	}
}
