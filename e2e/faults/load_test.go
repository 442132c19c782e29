package faults

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

const (
	// Each of the bot's pull requests gets a check and a summary, so they ask for more than an hour's 500 creations.
	botPulls, botPullsPerEvent = 300, 10
	// botShare is how many creations an hour may have had when one is made for a bot.
	botShare   = 375
	hourScaled = time.Duration(float64(time.Hour) * timeScale)

	largePulls, largeFiles, largeFileBytes = 4, 53, 1_000_000
	// The slow repository has more pull requests than a role has slots. Its clone hangs until enough later heads have
	// overtaken them. A fixed time would not do, because the sandbox's queue is minutes long.
	slowPulls, overtakers = 6, 10
	eventsPerFix          = 300
)

// load is what a long storm has besides people's usual work: a bot's flood, large changes, a slow clone, and fixes.
type load struct {
	*people
	github                *githubtest.Server
	bumps, slow, fixables *githubtest.Repo
	bots                  []*githubtest.Pull
	endClone              func()
	// earlierHeads may be ahead of the slow repository's on the queue. It is nil until those are surely there.
	earlierHeads map[string]bool
	// overtook counts the other heads that got a verdict from the sandbox while the clone hung.
	overtook int
	// fixedInStorm counts the fixes that were committed before the calm.
	fixedInStorm int
}

func newLoad(p *people, github *githubtest.Server, image string) *load {
	l := &load{
		people:   p,
		github:   github,
		bumps:    github.CreateRepo("acme/bumps", shopFiles("source: 'off'")),
		slow:     github.CreateRepo("acme/slow", shopFiles(inSandbox(image))),
		fixables: github.CreateRepo("acme/fixables", fixableFiles),
	}
	l.fixables.SetPermission("maintainer", "write")
	// The double answers nothing while it commits, so the large commits are made before the storm.
	for i := range largePulls {
		p.repos[0].Commit(fmt.Sprint("dump-", i), sqlDump(i))
	}
	// Nothing is told of the repository before its pull requests, so this is its first clone.
	l.endClone = github.Inject(
		githubtest.Fault{Path: "/slow.git/git-upload-pack", Kind: githubtest.Hang, Times: githubtest.Always},
	)
	return l
}

// act does what is due at a step of the storm, and gives the webhooks.
func (l *load) act(step int) (events []githubtest.Event) {
	length := l.weather.events
	if step%eventsPerFix == 0 {
		events = append(events, l.openFixable(l.fixables))
	}
	if step >= length/10 {
		for range min(botPullsPerEvent, botPulls-len(l.bots)) {
			events = append(events, l.openBump())
		}
	}
	switch step {
	case length / 2:
		for range slowPulls {
			events = append(events, l.openAside(l.slow, ""))
		}
	case length/2 + length/30:
		l.earlierHeads = map[string]bool{}
		for head := range l.commits {
			l.earlierHeads[head] = true
		}
	case length / 4:
		for i := range largePulls {
			events = append(events, l.openAside(l.repos[0], fmt.Sprint("dump-", i)))
		}
	}
	l.endCloneIfOvertaken()
	events = append(events, l.followFixes()...)
	l.fixedInStorm = len(slices.DeleteFunc(slices.Clone(l.fixes), func(f *fixing) bool { return !f.pushed }))
	return events
}

func (l *load) endCloneIfOvertaken() {
	if l.earlierHeads == nil || l.overtook >= overtakers {
		return
	}
	l.overtook = l.verdictsOfLaterHeads()
	if l.overtook >= overtakers {
		l.endClone()
	}
}

// awaitOvertakers keeps the clone hanging after the last event, when later heads may still wait behind earlier ones.
func (l *load) awaitOvertakers() {
	deadline := time.Now().Add(5 * time.Minute)
	for l.overtook < overtakers && time.Now().Before(deadline) {
		time.Sleep(time.Second)
		l.endCloneIfOvertaken()
	}
	if l.overtook < overtakers {
		l.endClone()
	}
}

func (l *load) openBump() githubtest.Event {
	bump := l.bumps.OpenPull(githubtest.NewPull{
		Author: "renovate[bot]", Title: "Bump [skip review]",
		Files: githubtest.Files{"version.txt": fmt.Sprintln(len(l.bots))},
	})
	l.bots = append(l.bots, bump)
	return bump.Event("opened")
}

func (l *load) openAside(repo *githubtest.Repo, branch string) githubtest.Event {
	opened := l.open(repo, branch)
	l.aside = append(l.aside, opened)
	return opened.Event("opened")
}

func sqlDump(seed int) githubtest.Files {
	files := githubtest.Files{}
	for i := range largeFiles {
		row := fmt.Sprintf("INSERT INTO orders_%d_%d VALUES (%%d, 'a basket of apples');\n", seed, i)
		files[fmt.Sprintf("dump/orders_%d.sql", i)] = lines(row, largeFileBytes)
	}
	return files
}

// check adds what is broken of the promises under load, and describes how hard they were tried.
func (l *load) check(found breaches) string {
	for _, repo := range []*githubtest.Repo{l.slow, l.fixables} {
		found.checkVerdicts(repo, l.commits)
		found.checkNames(repo)
	}
	found.checkWitnessed(l.slow, l.people)
	for _, f := range l.fixes {
		found.checkFix(f)
	}
	for _, bump := range l.bots {
		found.checkVerdictOf(bump, "neutral")
		checks := ownChecks(l.bumps, bump.Head())
		found.unless(len(checks) < 2, twice, "the check of %s: %+v", nameOf(bump.Thread), checks)
		found.unless(len(bump.Comments()) < 2, twice, "the summary of %s", nameOf(bump.Thread))
	}
	fullest := l.fullestHourAtABotsCreation()
	found.unless(fullest <= botShare, starved, "a bot was served after %d creations in an hour", fullest)
	found.unless(l.overtook >= overtakers, starved, "only %d later heads were tested during the slow clone", l.overtook)
	return fmt.Sprintf(
		"%d fixes, %d of them before the calm; the bot was served up to %d creations in an hour; "+
			"%d later heads were tested during the slow clone",
		len(l.fixes), l.fixedInStorm, fullest, l.overtook,
	)
}

var creation = regexp.MustCompile(`/(check-runs|reviews|comments)$`)

// fullestHourAtABotsCreation counts over a little less than the hour, since a request arrives later than it is booked.
func (l *load) fullestHourAtABotsCreation() (fullest int) {
	var hour []time.Time
	for _, request := range l.github.Matching(http.MethodPost, creation.String()) {
		if request.Injected {
			continue
		}
		hour = slices.DeleteFunc(hour, func(at time.Time) bool { return request.Time.Sub(at) > hourScaled*9/10 })
		if strings.HasPrefix(request.Path, "/repos/"+l.bumps.FullName()+"/") {
			fullest = max(fullest, len(hour))
		}
		hour = append(hour, request.Time)
	}
	return fullest
}

func (l *load) verdictsOfLaterHeads() (count int) {
	for _, repo := range l.repos {
		for _, check := range ownChecks(repo, "") {
			isVerdict := check.Conclusion == "success" || check.Conclusion == "failure"
			if isVerdict && !l.earlierHeads[check.HeadSHA] && !l.ciRepos[repo] {
				count++
			}
		}
	}
	return count
}
