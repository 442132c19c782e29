package verify_test

import (
	"fmt"
	"maps"
	"os"
	"sync"
	"testing"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

type files = sandboxtest.Files

const (
	passed   = pb.Outcome_OUTCOME_PASSED
	failed   = pb.Outcome_OUTCOME_FAILED
	noTests  = pb.Outcome_OUTCOME_NO_TESTS
	timedOut = pb.Outcome_OUTCOME_TIMED_OUT
	couldNot = pb.Outcome_OUTCOME_ERROR
)

var (
	sharedCache string
	warmCache   sync.Once
	readme      = files{"README.md": "A change.\n"}
	calculator  = files{
		"calc.py":      "def add(a, b):\n    return a + b\n",
		"test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
	}
)

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "assay-verify-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(sharedCache)
	m.Run()
}

// warmRig starts a parallel test whose cache has pytest, which spares each an install.
func warmRig(t *testing.T) *sandboxtest.Rig {
	t.Helper()
	t.Parallel()
	rig := sandboxtest.NewRig(t, "python")
	rig.Options.CacheDir = sharedCache
	warmCache.Do(func() { rig.Expect(t, passed, calculator, readme) })
	return rig
}

// shellRig starts a parallel test whose test command is a script, with nothing to install.
func shellRig(t *testing.T, script string) *sandboxtest.Rig {
	t.Helper()
	t.Parallel()
	rig := sandboxtest.NewRig(t)
	rig.Request.Settings.Image, rig.Request.Settings.Test = sandboxtest.Image(t, "python"), script
	return rig
}

func with(all ...files) files {
	merged := files{}
	for _, some := range all {
		maps.Copy(merged, some)
	}
	return merged
}
