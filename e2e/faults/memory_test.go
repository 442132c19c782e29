package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/need"
)

// newCapped is a stack whose servers have 1 GB of memory.
func newCapped(t *testing.T) *stack.Stack {
	if testing.Short() {
		t.Skip("the race detector multiplies memory; make e2e runs it")
	}
	s := stack.New(t)
	s.UseModel(stack.Oracle())
	s.Program = underMemoryCap(t)
	return s
}

// serveAll sends the pull requests at once, and waits for the finding in each.
func serveAll(t *testing.T, s *stack.Stack, pulls []*githubtest.Pull) *stack.Process {
	process := s.Start("up")
	for _, pull := range pulls {
		s.Send(pull.Event("opened"))
	}
	waits := func(pull *githubtest.Pull) bool { return len(pull.Reviews()) == 0 }
	for start := time.Now(); slices.ContainsFunc(pulls, waits); time.Sleep(100 * time.Millisecond) {
		require.NotContains(t, process.Log(), "\ngoroutine ", "the process has crashed")
		require.Less(t, time.Since(start), 10*time.Minute)
	}
	logPeakMemory(t, process)
	return process
}

func logPeakMemory(t *testing.T, process *stack.Process) {
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID())); err == nil {
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		t.Logf("peak memory: %s kB", strings.Fields(peak)[0])
	}
}

// lines repeats a line, each time with another number, up to a size.
func lines(format string, size int) string {
	var text strings.Builder
	for n := 0; text.Len() < size; n++ {
		fmt.Fprintf(&text, format, n)
	}
	return text.String()
}

func TestFourPullRequestsOf53MBAreServedUnderTheMemoryCap(t *testing.T) {
	for _, count := range []int{1, 10, 50} {
		t.Run(fmt.Sprint(count, " files"), func(t *testing.T) {
			s := newCapped(t)
			repo := s.GitHub.CreateRepo("acme/shop", githubtest.Files{"README.md": "A shop.\n"})
			var pulls []*githubtest.Pull
			for n := range 4 {
				files := githubtest.Files{"shop.py": fmt.Sprintf("bug_%d()\n", n)}
				for i := range count {
					row := fmt.Sprintf(
						"INSERT INTO orders_%d_%d (id, item, price) VALUES (%%d, 'a walrus', 12.50);\n",
						n,
						i,
					)
					files[fmt.Sprintf("db/orders_%d.sql", i)] = lines(row, 53e6/count)
				}
				pulls = append(pulls, repo.OpenPull(githubtest.NewPull{Title: "Add the orders", Files: files}))
			}
			serveAll(t, s, pulls)
		})
	}
}

// denseFiles are twenty source files of 1 MB, with a node of the syntax tree for almost every byte.
func denseFiles(firstLine string) map[string]string {
	files := map[string]string{}
	for i := range 20 {
		body := lines(fmt.Sprintf("def f%d_%%d(a,b):return g(a[1]+b*2,[a,b,c],h(a)-1)\n", i), 1e6)
		files[fmt.Sprintf("dense_%d.py", i)] = fmt.Sprintf(firstLine, i) + "\n" + body
	}
	return files
}

func TestTwentyDenseFilesAreReviewedUnderTheMemoryCap(t *testing.T) {
	before, after := denseFiles("start(%d)"), denseFiles("bug_%d()")
	t.Run("command", func(t *testing.T) {
		s, repo := newCapped(t), gittest.New(t)
		repo.Commit(before)
		repo.Write(after)
		command := s.Command(repo.Dir, "review", "--no-verify", "--json")
		command.Path = s.Program
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%.2000s", output)
		assert.Contains(t, string(output), "bug_19")
		t.Logf("processor time: %s", processorTime(command.ProcessState))
	})
	t.Run("server", func(t *testing.T) {
		s := newCapped(t)
		repo := s.GitHub.CreateRepo("acme/shop", before)
		serveAll(t, s, []*githubtest.Pull{repo.OpenPull(githubtest.NewPull{Title: "Start anew", Files: after})})
	})
}

// processorTime includes the children's.
func processorTime(state *os.ProcessState) time.Duration {
	return state.UserTime() + state.SystemTime()
}

// Reading the file even once takes several times as long as any of the commands.
func TestALargeUntrackedFileCostsNothing(t *testing.T) {
	s, repo := newCapped(t), gittest.New(t)
	repo.Commit(map[string]string{"shop.py": "total = 1\n"})
	repo.Write(map[string]string{"shop.py": "total = 2\n"})
	commands := [][]string{
		{"review", "--no-verify"},
		{"index", ".", "--repo", "acme/shop"},
		{"ask", "--repo", "acme/shop", "What is the total?"},
	}
	cost := func(args []string) (time.Duration, int) {
		command := s.Command(repo.Dir, args...)
		command.Path = s.Program
		output, _ := command.CombinedOutput()
		require.Less(t, command.ProcessState.ExitCode(), 2, "%.2000s", output)
		return processorTime(command.ProcessState), command.ProcessState.ExitCode()
	}
	without, statuses := make([]time.Duration, len(commands)), make([]int, len(commands))
	for i, args := range commands {
		without[i], statuses[i] = cost(args)
	}
	noise := make([]byte, 500e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "backup.bin"), noise, 0o600))
	for i, args := range commands {
		beside, status := cost(args)
		t.Logf("%s: %s without the file, %s beside it", args[0], without[i], beside)
		assert.Equal(t, statuses[i], status, args[0])
		assert.Less(t, beside, 3*without[i], args[0])
	}
}

func TestAOneLinePushStoresLittle(t *testing.T) {
	need.FullRun(t)
	s := stack.New(t)
	s.UseNATS()
	s.UseModel(stack.Oracle())
	s.Start("serve", "ingress", "dispatcher", "reviewer", "reporter")
	random := rand.New(rand.NewPCG(1, 2))
	before, after := githubtest.Files{}, githubtest.Files{}
	for i := range 30 {
		var body strings.Builder
		for body.Len() < 210_000 {
			fmt.Fprintf(&body, "The order %d is worth %d, and was sent on day %d.\n", random.Int32(), random.Int32(), i)
		}
		name := fmt.Sprintf("orders_%d.txt", i)
		before[name], after[name] = "Orders\n"+body.String(), "All orders\n"+body.String()
	}
	pull := s.GitHub.CreateRepo("acme/shop", before).OpenPull(githubtest.NewPull{Title: "Rename", Files: after})
	storedAfter := func(action string) (bytes int) {
		s.Send(pull.Event(action))
		s.Drain("verify", "watch")
		for stream := range s.JetStream().ListStreams(t.Context()).Info() {
			bytes += int(stream.State.Bytes)
		}
		return bytes
	}
	stored := storedAfter("opened")
	for n := range 2 {
		pull.Push(githubtest.Files{"orders_0.txt": fmt.Sprintf("bug_%d()\n", n) + after["orders_0.txt"]})
		now := storedAfter("synchronize")
		t.Logf("the push stored %d bytes", now-stored)
		assert.Len(t, pull.ReviewComments(), n+1)
		assert.Less(t, now-stored, 200_000)
		stored = now
	}
}
