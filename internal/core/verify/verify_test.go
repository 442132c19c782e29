package verify_test

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/docker"
	"github.com/assaybot/assay/internal/core/container"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/need"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestPassesFromTheCache(t *testing.T) {
	rig := warmRig(t)
	verdict := rig.Expect(t, passed, calculator, readme)
	assert.Equal(t, "1 test passed.", verdict.GetDetail())
	assert.Empty(t, verdict.GetNotes())
	assert.Equal(t, []string{"Running the tests: python"}, rig.Steps)
}

func TestNoTests(t *testing.T) {
	rig := warmRig(t)
	verdict := rig.Expect(t, noTests, files{"calc.py": "x = 1\n"}, readme)
	assert.Equal(t, "No tests were found.", verdict.GetDetail())

	verdict = rig.Expect(t, failed, files{"calc.py": "x = 1\n"}, files{"calc.py": "x = (\n"})
	assert.Contains(t, verdict.GetLogTail(), "SyntaxError", "code is compiled even with no tests")
}

func TestStatusFiveIsNotAlwaysNoTests(t *testing.T) {
	warmRig(t).Expect(t, failed, calculator, files{"test_exit.py": "import os\ndef test_exit():\n    os._exit(5)\n"})
}

const oldAndFlaky = `import os

def test_old():
    assert False

def test_flaky():
    assert not os.path.exists("/tmp/unlucky")
`

// unlucky puts /tmp/unlucky in the first offline sandbox, since no run can leave anything for the next.
type unlucky struct {
	container.Backend
	spent bool
}

func (u *unlucky) Open(ctx context.Context, spec container.Spec) (container.Sandbox, error) {
	box, err := u.Backend.Open(ctx, spec)
	if err != nil || spec.Online || u.spent {
		return box, err
	}
	u.spent = true
	touch := container.Command{Args: []string{"touch", "/tmp/unlucky"}, Stdout: io.Discard, Stderr: io.Discard}
	_, err = box.Exec(ctx, touch)
	return box, err
}

func TestBlame(t *testing.T) {
	rig := warmRig(t)
	rig.Request.Settings.Excuse = []string{"preexisting", "flaky"}
	rig.Backend = &unlucky{Backend: rig.Engine}
	verdict := rig.Expect(t, failed, with(calculator, files{"test_others.py": oldAndFlaky}), files{
		"calc.py":       "def add(a, b):\n    return a - b\n",
		"test_added.py": "class TestAdded:\n    def test_added(self):\n        assert 1 == 2\n",
		"test_wrong.py": "import nowhere\n",
	})
	assert.Equal(t, map[string]pb.Blame{
		"test_calc.py::test_add":               pb.Blame_BLAME_NEW,
		"test_added.py::TestAdded::test_added": pb.Blame_BLAME_NEW,
		"test_wrong.py":                        pb.Blame_BLAME_NEW,
		"test_others.py::test_old":             pb.Blame_BLAME_PREEXISTING,
		"test_others.py::test_flaky":           pb.Blame_BLAME_FLAKY,
	}, sandboxtest.Blames(verdict))
	assert.Equal(t, "3 new failures, 1 flaky failure, 1 pre-existing failure.", verdict.GetDetail())
	broken := verdict.GetFailures()[2]
	assert.Equal(t, []any{"test_calc.py", int32(4)}, []any{broken.GetPath(), broken.GetLine()})
	assert.Contains(t, broken.GetMessage(), "assert -1 == 3")
}

func TestExcuses(t *testing.T) {
	rig := warmRig(t)
	before := with(calculator, files{"test_others.py": oldAndFlaky})
	rig.Request.Settings.Excuse = []string{"flaky"}
	rig.Expect(t, failed, before, readme)
	rig.Request.Settings.Excuse = []string{"flaky", "preexisting"}
	rig.Backend = &unlucky{Backend: rig.Engine}
	assert.Len(t, rig.Expect(t, passed, before, readme).GetFailures(), 2, "excused failures are still shown")
}

func TestAFailureThatHidesOthersIsNeverExcused(t *testing.T) {
	rig := shellRig(t, "exit 1")
	rig.Request.Settings.Excuse = []string{"preexisting"}
	verdict := rig.Expect(t, failed, files{"a": "a"}, readme)
	assert.Equal(t, map[string]pb.Blame{"test command": pb.Blame_BLAME_PREEXISTING}, sandboxtest.Blames(verdict))
}

func TestAFlakyFailureThatHidARealOneIsNotExcused(t *testing.T) {
	rig := shellRig(t, `run=second; [ ! -f /tmp/unlucky ] || run=first; cp $run.xml /work/reports; exit 1`)
	rig.Backend = &unlucky{Backend: rig.Engine}
	rig.Request.Settings.Excuse = []string{"flaky"}
	verdict := rig.Expect(t, failed, files{
		"first.xml":  `<testsuite><testcase name="a"><failure/></testcase></testsuite>`,
		"second.xml": `<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>`,
	}, readme)
	assert.Equal(t, map[string]pb.Blame{"a": pb.Blame_BLAME_FLAKY}, sandboxtest.Blames(verdict))
}

func TestATestSpoiledByAnotherIsNotFlaky(t *testing.T) {
	verdict := warmRig(t).Expect(t, failed, calculator, files{
		"test_a.py": "import calc\n\ndef test_spoil():\n    calc.add.__code__ = (lambda a, b: 0).__code__\n",
	})
	assert.Equal(t, map[string]pb.Blame{"test_calc.py::test_add": pb.Blame_BLAME_NEW}, sandboxtest.Blames(verdict))
}

func TestBlameIsUnknown(t *testing.T) {
	rig := warmRig(t)
	wrong := files{"calc.py": "def add(a, b):\n    return 0\n"}
	unknown := map[string]pb.Blame{"test_calc.py::test_add": pb.Blame_BLAME_UNKNOWN}
	verdict := rig.Expect(t, failed, with(calculator, files{"calc.py": "def add(\n"}), wrong)
	assert.Equal(t, unknown, sandboxtest.Blames(verdict), "the test could not run on the base")

	change := gittest.Change(t, calculator, wrong)
	rig.Request.Change = source.Change{Repository: change.Repository, Head: change.Head}
	verdict, err := verify.New(rig.Backend, rig.Options).Verify(t.Context(), rig.Request)
	require.NoError(t, err)
	assert.Equal(t, unknown, sandboxtest.Blames(verdict), "there is no base")
}

func TestOnlyAffectedProjectsRun(t *testing.T) {
	need.FullRun(t)
	rig := warmRig(t)
	before := files{
		"a/pyproject.toml": "", "a/test_a.py": "def test_a():\n    pass\n",
		"b/pyproject.toml": "", "b/test_b.py": "def test_b():\n    assert False\n",
	}
	verdict := rig.Expect(t, passed, before, files{"a/more.py": "x = 1\n"})
	assert.Equal(
		t, []string{"Not run, because the change does not affect them: b (python).", "Ran a (python)."},
		verdict.GetNotes(),
	)
}

func TestOwnCommandAndReport(t *testing.T) {
	rig := shellRig(t, `mkdir -p out; cp result.xml out/junit.xml; exit "$(cat status)"`)
	rig.Request.Settings.JUnit = "out/*.xml"
	const good, bad = `<testsuite><testcase classname="c" name="n"/></testsuite>`,
		`<testsuite><testcase classname="c" name="n" file="status" line="1"><failure message="no"/></testcase></testsuite>`
	before := files{"result.xml": good, "status": "0", "out/stale.xml": bad}
	assert.Equal(t, "1 test passed.", rig.Expect(t, passed, before, readme).GetDetail())

	rig.Expect(t, failed, before, files{"status": "1"})
	failure := rig.Expect(t, failed, before, files{"result.xml": bad}).GetFailures()[0]
	assert.Equal(t, []any{"c.n", pb.Blame_BLAME_NEW, "status", "no"},
		[]any{failure.GetName(), failure.GetBlame(), failure.GetPath(), failure.GetMessage()})
}

func TestServices(t *testing.T) {
	rig := shellRig(
		t, `python -c 'import socket; print(socket.create_connection(("localhost", 7000)).recv(9).decode())'`,
	)
	service := settings.Service{
		Image: sandboxtest.Need(t, "ASSAY_TEST_IMAGE_SERVICE"), Port: 7000,
		Env: map[string]string{"SCRIPT": "sleep 2; echo hello | nc -l -p 7000"},
	}
	rig.Request.Settings.Services = []settings.Service{service}
	assert.Equal(t, "hello", rig.Expect(t, passed, files{"a": "a"}, readme).GetLogTail())

	service.Env["SCRIPT"] = "echo no password was set; exit 1"
	assert.Contains(t, rig.Expect(t, couldNot, files{"a": "a"}, readme).GetDetail(), "no password was set")
}

// opening calls a function with each sandbox that has opened.
type opening struct {
	container.Backend
	then func()
}

func (o opening) Open(ctx context.Context, spec container.Spec) (container.Sandbox, error) {
	box, err := o.Backend.Open(ctx, spec)
	o.then()
	return box, err
}

func TestCancellationLeavesNothing(t *testing.T) {
	rig := shellRig(t, "sleep 3600")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rig.Request.Change = gittest.Change(t, files{"a": "a"}, readme)
	rig.Request.Progress = func(string) { cancel() }
	verdict, err := verify.New(rig.Backend, rig.Options).Verify(ctx, rig.Request)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, couldNot, verdict.GetOutcome())
	assert.Empty(t, rig.Engine.Containers(t))
}

func TestAVanishedSandboxIsTriedAgain(t *testing.T) {
	rig := shellRig(t, "true")
	rig.Backend = opening{rig.Engine, func() { rig.Engine.RemoveAll(t) }}
	verdict, err := rig.Try(t, files{"a": "a"}, readme)
	assert.Error(t, err)
	assert.Equal(t, couldNot, verdict.GetOutcome())
}

func TestWithNoEngine(t *testing.T) {
	backend, err := docker.New(docker.Config{Host: "unix://" + filepath.Join("/nonexistent", "docker.sock")})
	require.NoError(t, err)
	defer backend.Close()
	rig := &sandboxtest.Rig{Backend: backend}

	verdict, err := rig.Try(t, calculator, readme)
	_, outage := fault.AsOutage(err)
	assert.True(t, outage, err)
	assert.Equal(t, couldNot, verdict.GetOutcome())
	assert.Contains(t, verdict.GetDetail(), "no Docker engine answers")

	// Neither of these needs one.
	rig.Expect(t, noTests, files{"guide.md": "Words.\n"}, readme)
	detail := rig.Expect(t, couldNot, files{"mix.exs": "", "lib/a.ex": ""}, readme).GetDetail()
	assert.True(t, strings.Contains(detail, "Elixir") && strings.Contains(detail, "tests.image"), detail)
}
