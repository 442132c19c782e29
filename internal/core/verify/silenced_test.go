package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/need"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

// change is a repository before and after, and what its verdict has to be.
type change struct {
	before, after files
	want          pb.Outcome
	says          string
}

func expectEach(t *testing.T, changes map[string]change) {
	t.Helper()
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, sandboxtest.Said(warmRig(t).Expect(t, c.want, c.before, c.after)), c.says)
		})
	}
}

func TestAPythonFileThatNoLongerRuns(t *testing.T) {
	expectEach(t, map[string]change{
		"it is ignored": {
			with(calculator, files{"test_a.py": passingTest}),
			with(wrongSum, files{"conftest.py": "collect_ignore = ['test_calc.py']\n"}),
			couldNot, "no longer do: test_calc.py",
		},
	})
}

func TestSamplesCountOnlyForWhatTheChangeDoes(t *testing.T) {
	need.FullRun(t)
	app := files{"app/setup.cfg": "", "app/calc.py": calculator["calc.py"], "app/test_app.py": passingTest}
	snippet := files{"docs/snippets/test_demo.py": "import nowhere\n" + passingTest}
	reaching := files{
		"tests/requirements.txt": "",
		"tests/test_all.py": "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/../app')\n" +
			calculator["test_calc.py"],
	}
	expectEach(t, map[string]change{
		"a page beside a snippet": {with(app, snippet), files{"docs/index.md": "New.\n"}, passed, "Not run"},
		"code beside a snippet":   {with(app, snippet), files{"docs/conf.py": "x = 1\n"}, passed, "in the same way"},
		"tests that reach the app": {
			with(app, reaching), files{"app/calc.py": wrongSum["calc.py"]}, failed, "1 new failure",
		},
	})
}
