// Package speed measures the binary against a stand-in model. Each result is a ratio or a count from one run.
package speed

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestMain(m *testing.M) { stack.Main(m) }

// slowly is the oracle, with each call taking the same time.
func slowly(delay time.Duration) modeltest.Script {
	oracle := stack.Oracle()
	return func(call modeltest.Call) modeltest.Response {
		response := oracle(call)
		response.Delay = delay
		return response
	}
}

// modules are Python files of 20 functions. In a version above zero, every fourth differs, and one has a bug.
func modules(count, version int) githubtest.Files {
	files := githubtest.Files{}
	for module := range count {
		var text strings.Builder
		for n := range 20 {
			fmt.Fprintf(
				&text, "def price_%d_%d(items, rate):\n    total = sum(item.price for item in items)\n", module, n,
			)
			if version > 0 && n%4 == 0 {
				fmt.Fprintf(&text, "    if total > %d:\n        total -= %d\n", 100*version, n)
			}
			if version > 0 && module+n == 0 {
				fmt.Fprintf(&text, "    bug_%d(total)\n", version)
			}
			text.WriteString("    return round(total * rate, 2)\n\n\n")
		}
		files[fmt.Sprintf("shop/prices_%d.py", module)] = text.String()
	}
	return files
}

// ordinaryFiles is the size of an ordinary pull request, which then adds 41 lines.
const ordinaryFiles = 4

func openOrdinary(repo *githubtest.Repo, version int) *githubtest.Pull {
	return repo.OpenPull(githubtest.NewPull{
		Title: "Add discounts", Body: "Large baskets get a discount.", Files: modules(ordinaryFiles, version),
	})
}

// usage needs Linux. The peak is zero once the process has ended.
func usage(b *testing.B, pid int) (cpuSeconds, peakMB float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	require.NoError(b, err)
	// User and system time, its own and its children's, in hundredths.
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, _ := strconv.ParseFloat(field, 64)
		cpuSeconds += ticks / 100
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(b, err)
	var peakKB float64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &peakKB)
	return cpuSeconds, peakKB / 1024
}
