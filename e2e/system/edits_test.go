package system

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

var editSeeds = flag.Int("edits.seeds", 3, "how many random pull requests to follow")

// A row is a line of a file. The author's rows are those that the base branch lacks.
type row struct {
	text    string
	authors bool
}

// branch is a pull request and its base, edited at random.
type branch struct {
	*rand.Rand
	files map[string][]row
	next  int
}

func (b *branch) render(withAuthors bool) githubtest.Files {
	files := githubtest.Files{}
	for path, rows := range b.files {
		for _, row := range rows {
			if withAuthors || !row.authors {
				files[path] += row.text + "\n"
			}
		}
	}
	return files
}

func (b *branch) anyPath() string {
	paths := slices.Sorted(maps.Keys(b.files))
	return paths[b.IntN(len(paths))]
}

func (b *branch) insert(r row) {
	path := b.anyPath()
	b.files[path] = slices.Insert(b.files[path], b.IntN(len(b.files[path])+1), r)
}

func (b *branch) fresh(format string) string {
	b.next++
	return fmt.Sprintf(format, b.next)
}

// anyAuthors returns one of the author's rows, or -1.
func (b *branch) anyAuthors() (path string, at int) {
	path = b.anyPath()
	for _, at := range b.Perm(len(b.files[path])) {
		if b.files[path][at].authors {
			return path, at
		}
	}
	return path, -1
}

// edit makes one change, and reports whether it was to the base branch.
func (b *branch) edit() (rebased bool) {
	path, at := b.anyAuthors()
	switch choice := b.IntN(9); {
	case choice == 0:
		b.insert(row{b.fresh("upstream_%d = 0"), false})
		return true
	case choice == 1:
		b.insert(row{"pass", true})
	case choice == 2 && at >= 0:
		b.files[path] = slices.Delete(b.files[path], at, at+1)
	case choice == 3 && at >= 0:
		moved := b.files[path][at]
		b.files[path] = slices.Delete(b.files[path], at, at+1)
		b.insert(moved)
	case choice == 4 && at >= 0:
		b.files[path][at].text = " " + b.files[path][at].text
	case choice == 5 && strings.HasPrefix(path, "new"):
		b.files[b.fresh("new%d.py")] = b.files[path]
		delete(b.files, path)
	case choice == 6:
		for range 15 {
			b.insert(row{b.fresh("filler_%d = 1"), true})
		}
	default:
		b.insert(row{b.fresh("result = bug_%d(x)"), true})
	}
	return false
}

var listedFinding = regexp.MustCompile("(?m)^- \\*\\*Major.*?(bug_\\d+).* at \\[`(.+):(\\d+)`\\]")

func lineOf(files githubtest.Files, path string, number int) string {
	return strings.Split(files[path], "\n")[number-1]
}

func TestRandomEditsAndRebasesRepeatAndMisplaceNothing(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.Env["ASSAY_REVIEW_MAX_COMMENTS"], s.Env["ASSAY_REVIEW_DEBOUNCE"] = "50", "0s"
	s.UseModel(stack.Oracle())
	drain := startWithoutSandbox(s)
	for seed := range uint64(*editSeeds) {
		b := &branch{
			Rand: rand.New(rand.NewPCG(seed, 1)), files: map[string][]row{"new.py": {{"result = bug_0(x)", true}}},
		}
		for i := range 40 {
			path := []string{"a.py", "b.py"}[i%2]
			b.files[path] = append(b.files[path], row{b.fresh("base_%d = 0"), false})
		}
		repo := s.GitHub.CreateRepo(fmt.Sprint("acme/seed", seed), b.render(false))
		pull := repo.OpenPull(githubtest.NewPull{Files: b.render(true)})
		heads := map[string]githubtest.Files{}
		for step, action := 0, "opened"; step < 8; step, action = step+1, "synchronize" {
			heads[pull.Head()] = b.render(true)
			s.Send(pull.Event(action))
			drain()
			checkFindings(t, pull, heads, fmt.Sprintf("seed %d, step %d", seed, step))
			for range 1 + b.IntN(4) {
				if b.edit() {
					repo.Commit("main", b.render(false))
				}
			}
			pull.Rewrite(b.render(true))
		}
	}
}

func checkFindings(t *testing.T, pull *githubtest.Pull, heads map[string]githubtest.Files, when string) {
	head := heads[pull.Head()]
	present := stack.BugName.FindAllString(strings.Join(slices.Collect(maps.Values(head)), "\n"), -1)
	comments := stack.CommentsByBug(pull)
	for _, bug := range present {
		require.Contains(t, comments, bug, "%s: never reported", when)
	}
	for bug, all := range comments {
		require.Len(t, all, 1, "%s: %s", when, bug)
		require.Contains(t, lineOf(heads[all[0].CommitID], all[0].Path, all[0].Line), bug+"(", when)
		require.Equal(
			t, !slices.Contains(present, bug), strings.Contains(all[0].Body, "**Fixed**"), "%s: %s", when, bug,
		)
	}
	var listed []string
	for _, match := range listedFinding.FindAllStringSubmatch(summaryOf(t, pull), -1) {
		number, _ := strconv.Atoi(match[3])
		require.Contains(t, lineOf(head, match[2], number), match[1]+"(", when)
		listed = append(listed, match[1])
	}
	require.ElementsMatch(t, present, listed, when)
}
