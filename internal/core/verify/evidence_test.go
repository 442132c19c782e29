package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/testrun"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/need"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

const (
	passingTest  = "def test_fine():\n    pass\n"
	unittestCase = "import unittest\nfrom calc import add\n\nclass Sums(unittest.TestCase):\n" +
		"    def test_sum(self):\n        self.assertEqual(add(1, 2), 3)\n"
)

var wrongSum = files{"calc.py": "def add(a, b):\n    return a - b\n"}

func TestGreenNeedsEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		before, after files
		command       string
		want          pb.Outcome
		says          string
		slow          bool
	}{
		"every test skips": {
			before: files{"test_a.py": "import pytest\n@pytest.mark.skip(reason='set DATABASE_URL')\n" + passingTest},
			after:  readme, want: couldNot, says: "set DATABASE_URL",
		},
		"every file skips": {
			before: files{"test_a.py": "import pytest\npytest.importorskip('nodriver')\n" + passingTest},
			after:  readme, want: couldNot, says: "nodriver",
		},
		"the process exits with no report": {
			before: calculator,
			after:  with(wrongSum, files{"test_z.py": "import os\ndef test_z():\n    os._exit(0)\n"}),
			want:   couldNot, says: "no report",
		},
		"the repository's own pytest exits with no report": {
			before:  calculator,
			after:   with(wrongSum, files{"test_z.py": "import os\ndef test_z():\n    os._exit(0)\n"}),
			command: "python -m pytest -q", want: couldNot, says: "no report",
		},
		"a test ends the session with status zero": {
			before: with(calculator, files{"test_a.py": passingTest}),
			after:  with(wrongSum, files{"test_b.py": "import pytest\ndef test_b():\n    pytest.exit('bye', 0)\n"}),
			want:   couldNot, says: "stopped",
		},
		"the only test is deleted": {
			before: calculator, after: with(wrongSum, files{"test_calc.py": gittest.Deleted}),
			want: couldNot, says: "the base has tests",
		},
		"one project of two loses its tests": {
			before: files{
				"a/setup.cfg": "", "a/a.py": "", "a/test_a.py": passingTest,
				"b/setup.cfg": "", "b/test_b.py": passingTest,
			},
			after: with(readme, files{"a/test_a.py": "\n"}), want: couldNot, says: "the base has tests",
			slow: true,
		},
		"a project is removed whole": {
			before: files{"a/setup.cfg": "", "a/test_a.py": passingTest, "b/setup.cfg": "", "b/test_b.py": passingTest},
			after:  files{"a/setup.cfg": gittest.Deleted, "a/test_a.py": gittest.Deleted},
			want:   passed,
			says:   "deletes",
		},
		"only pytest's options ask for its coverage plug-in": {
			before: with(calculator, files{".pytest.ini": "[pytest]\naddopts = --cov=calc\n"}),
			after:  readme, want: passed, says: "1 test passed",
		},
		"a script of bare assertions": {
			before: files{"calc.py": calculator["calc.py"], "test.py": "import calc\nassert calc.add(1, 2) == 3\n"},
			after:  wrongSum, want: failed, says: "1 new failure",
		},
		"there never were tests": {before: files{"calc.py": ""}, after: wrongSum, want: noTests, says: "No tests"},
		"a test reaches a library through sys.path": {
			before: files{
				"lib/setup.cfg": "", "lib/rates.py": "RATE = 20\n", "lib/test_lib.py": passingTest, "app/setup.cfg": "",
				"app/test_app.py": "import sys\nsys.path.append('../lib')\nimport rates\n" +
					"def test_rate():\n    assert rates.RATE == 20\n",
			},
			after: files{"lib/rates.py": "RATE = 25\n"}, want: failed, says: "1 new failure",
			slow: true,
		},
		"a project named docs breaks": {
			before: files{
				"apps/web/setup.cfg": "", "apps/web/test_web.py": passingTest, "apps/docs/setup.cfg": "",
				"apps/docs/calc.py": calculator["calc.py"], "apps/docs/test_calc.py": calculator["test_calc.py"],
			},
			after: files{"apps/docs/calc.py": wrongSum["calc.py"]}, want: failed, says: "1 new failure",
			slow: true,
		},
		"a sample's tests run with the project around it": {
			before: with(calculator, files{"setup.cfg": "", "examples/a/pyproject.toml": ""}),
			after:  files{"examples/a/test_sample.py": unittestCase}, want: passed, says: "2 tests passed",
		},
		"only unittest would find the file": {
			before: files{"calc.py": calculator["calc.py"], "tests/__init__.py": "", "tests/testcalc.py": unittestCase},
			after:  wrongSum, want: failed, says: "1 new failure",
		},
		"the settings leave out a test file": {
			before: with(calculator, files{"pytest.ini": "[pytest]\ntestpaths = test_calc.py\n"}),
			after:  files{"more/test_more.py": passingTest}, want: passed, says: "more/test_more.py",
		},
		"the settings leave out every test file": {
			before: with(calculator, files{"pytest.ini": "[pytest]\npython_files = none.py\n"}),
			after:  wrongSum, want: couldNot, says: "test_calc.py",
		},
		"a test needs a folder that a later one makes": {
			before: calculator,
			after: files{"test_order.py": "import os\ndef test_a():\n    assert os.path.isdir('out')\n" +
				"def test_b():\n    os.makedirs('out', exist_ok=True)\n"},
			want: failed, says: "1 new failure",
		},
		"an old failure fails in a new way": {
			before: with(calculator, files{"test_old.py": "def test_old():\n    raise OSError('no network')\n"}),
			after:  files{"test_old.py": "def test_old():\n    raise TypeError('wrong')\n"},
			want:   failed, says: "in another way",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.slow {
				need.FullRun(t)
			}
			rig := warmRig(t)
			rig.Request.Settings.Test, rig.Request.Settings.Excuse = c.command, []string{"flaky", "preexisting"}
			assert.Contains(t, sandboxtest.Said(rig.Expect(t, c.want, c.before, c.after)), c.says)
		})
	}
}

func TestTheRepositorysOwnReport(t *testing.T) {
	const (
		fine   = `<testcase name="fine"/>`
		old    = `<testcase name="old"><failure message="old"/></testcase>`
		copies = "mkdir out; cp *.xml out"
	)
	suite := func(cases string) files { return files{"a.xml": "<testsuite>" + cases + "</testsuite>"} }
	scripted := files{"a.go": "", "a_test.go": "func TestA(t *testing.T) {}\n"}
	for name, c := range map[string]struct {
		command, junit string
		before, after  files
		want           pb.Outcome
		says           string
	}{
		"none is expected": {"true", "", scripted, readme, passed, "succeeded"},
		"none is expected, and the tests are deleted": {
			"true", "", scripted, files{"a_test.go": gittest.Deleted}, couldNot, "the base has tests",
		},
		"none is written":   {"true", "out/*.xml", suite(fine), readme, couldNot, "no report"},
		"one is cut short":  {copies, "out/*.xml", suite(fine), files{"b.xml": "<testsuite>" + fine}, couldNot, "read"},
		"one is empty":      {copies, "out/*.xml", suite(fine), files{"b.xml": ""}, couldNot, "read"},
		"the suite's error": {copies, "out/*.xml", suite(fine), suite(fine + "<error/>"), failed, "1 new failure"},
		"an escape in a new failure": {
			copies + "; exit 1", "out/*.xml", suite(fine + old),
			suite(fine + old + `<testcase name="new"><failure message="&#27;[31mno"/></testcase>`),
			failed, "1 new failure, 1 pre-existing failure",
		},
		"the same failure":          {copies + "; exit 1", "out/*.xml", suite(fine + old), readme, passed, "excuse"},
		"nothing but old failures":  {copies + "; exit 1", "out/*.xml", suite(old), readme, failed, "pre-existing"},
		"no report on either side":  {"exit 1", "out/*.xml", suite(fine), readme, failed, "pre-existing"},
		"a NUL in a test's message": {copies, "out/*.xml", suite(fine), suite(fine + "\x00"), passed, "1 test passed"},
	} {
		t.Run(name, func(t *testing.T) {
			rig := shellRig(t, c.command)
			rig.Request.Settings.JUnit, rig.Request.Settings.Excuse = c.junit, []string{"flaky", "preexisting"}
			assert.Contains(t, sandboxtest.Said(rig.Expect(t, c.want, c.before, c.after)), c.says)
		})
	}
}

func TestABenchPassesOnlyOnEvidence(t *testing.T) {
	const skips = "import pytest\n@pytest.mark.skip\ndef test_proof():\n    pass\n"
	proof := &testrun.Test{Path: "test_new.py", Name: "test_proof"}
	rig := warmRig(t)
	rig.Request.Change = gittest.Change(t, files{"calc.py": ""}, readme)
	verifier := verify.New(rig.Backend, rig.Options)
	bench, err := verifier.OpenBench(t.Context(), rig.Request, rig.Request.Change.Head, "calc.py", true)
	if !assert.NoError(t, err) {
		return
	}
	defer bench.Close(t.Context())
	for name, c := range map[string]struct {
		code string
		test *testrun.Test
		want bool
	}{
		"the test passes":              {"def test_proof():\n    pass\n", proof, true},
		"only its namesake passes":     {skips + "def test_proof_too():\n    pass\n", proof, false},
		"the suite is skipped":         {skips, nil, false},
		"the suite leaves no report":   {"import os\nos._exit(0)\n", nil, false},
		"the suite passes with a skip": {skips + passingTest, nil, true},
	} {
		seen, err := bench.Run(t.Context(), sandboxtest.Files{proof.Path: c.code}, c.test)
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, seen.Passed, name)
	}
}
