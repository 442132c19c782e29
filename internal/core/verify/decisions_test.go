package verify

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/pkg/diff"
)

const (
	goTest     = "=func TestA(t *testing.T) {}"
	pythonTest = "=def test_a(): pass"
)

func chosenFor(t *testing.T, changed string, files contents) string {
	t.Helper()
	chosen, _ := affected(projectsOf(t, settings.Tests{}, files), []diff.File{{Path: changed}})
	return names(chosen)
}

func TestAProjectRunsWhenItMayUseTheChange(t *testing.T) {
	const alone, both = "lib (go)", "app (python), lib (go)"
	for entry, want := range (contents{
		"app/a.py=import os":                                  alone,
		"app/a.py=import zlib, library":                       alone,
		"app/README.md=See ../lib":                            alone,
		"app/a.py=open('../other/data')":                      alone,
		"app/a.py=open('../lib/data')":                        both,
		"app/a.py=sys.path.insert(0, ROOT)":                   both,
		"app/a.py=Path(__file__).parents[1].glob('*')":        both,
		"app/a.go=filepath.Join(\"..\", name)":                both,
		"app/a.rs=include_str!(\"../../lib/data\")":           both,
		"app/A.java=Paths.get(\"\").getParent()":              both,
		"app/run.sh=for each in ../*; do":                     both,
		"pytest.ini=[pytest]\npythonpath = lib":               both,
		"app/a.py=" + string(make([]byte, maxScannedBytes+1)): both,
	}) {
		files := layout("lib/go.mod", "lib/a.go", "app/setup.cfg", "app/test_a.py", "other/data", entry)
		assert.Equal(t, want, chosenFor(t, "lib/a.go", files), "%.60q", entry)
	}

	chain := layout("lib/go.mod", "lib/a.go",
		"mid/go.mod", "mid/a.go=\"../lib/x\"", "top/go.mod", "top/a.go=\"../mid/x\"")
	assert.Equal(t, "lib (go), mid (go), top (go)", chosenFor(t, "lib/a.go", chain))
}

func TestASampleWithTestsRunsWhenItIsChanged(t *testing.T) {
	for want, sample := range map[string]contents{
		"docs (go)":      layout("docs/go.mod", "docs/a_test.go"+goTest),
		"docs (node)":    layout("docs/package.json" + npmTest),
		"docs (rust)":    layout("docs/Cargo.toml", "docs/src/lib.rs=#[test]\nfn a() {}"),
		"docs (java)":    layout("docs/pom.xml", "docs/src/test/java/ATest.java=@Test void a() {}"),
		"docs (python)":  layout("docs/test_a.py" + pythonTest),
		"docs (Gradle)!": layout("docs/build.gradle", "docs/src/test/A.kt"),
	} {
		files := layout("app/go.mod", "app/a.go")
		maps.Copy(files, sample)
		assert.Equal(t, "app (go), "+want, chosenFor(t, "docs/a.py", files))
		assert.Equal(t, "app (go)", chosenFor(t, "app/a.go", files), want)
		assert.Equal(t, "app (go)", chosenFor(t, "README.md", files), want)
	}
	user := layout("pyproject.toml=readme = 'README.md'\nname = 'other'", "calc.py", "other.py",
		"examples/a/pyproject.toml", "examples/a/test_a.py=import calc\ndef test_a(): pass")
	assert.Equal(t, "python, examples/a (python)", chosenFor(t, "calc.py", user), "the sample uses the change")
	assert.Equal(t, "python", chosenFor(t, "other.py", user))
	assert.Equal(t, "python", chosenFor(t, "README.md", user))

	part := layout(
		"pyproject.toml", "calc.py", "docs/requirements.txt", "docs/test_a.py=import calc\ndef test_a(): pass",
	)
	assert.Equal(t, "python, docs (python)", chosenFor(t, "docs/a.py", part))
	assert.Equal(t, "python", chosenFor(t, "calc.py", part))

	for changed, files := range map[string]contents{
		"docs/a":            layout("docs/package.json={\"scripts\": {\"build\": \"site\"}}", "docs/a.js"),
		"docs/testdata/x/a": layout("docs/testdata/x/go.mod", "docs/testdata/x/a_test.go"+goTest),
	} {
		maps.Copy(files, layout("go.mod", "a.go"))
		assert.Equal(t, "go", chosenFor(t, changed, files), "it has no tests of its own")
	}
}

func TestWhichRunsMustLeaveAReport(t *testing.T) {
	for script, want := range map[string]int{
		"jest": 1, "tsc && cross-env A=1 nyc mocha test/": 1, "node --test": 1, "vitest run": 1,
		"npm run lint && npm run mocha": 0, "grunt mocha": 0, "ava": 0, "NODE_OPTIONS=-x node --test": 0,
		"jest\njest": 2, "jest\nava": 0,
	} {
		assert.Equal(t, want, nodeReportsOf(script), script)
	}
	for command, want := range map[string]int{
		"pytest": 1, "cd a && python -m pytest -q": 1, "A=1 uv run pytest": 1,
		"make pytest": 0, "tox -e pytest": 0, "pytest --junitxml=own.xml": 0, "go test ./...": 0,
	} {
		assert.Equal(t, want, projectsOf(t, settings.Tests{Test: command}, layout("a.py"))[0].wantReports, command)
	}
}

func TestWhichOwnCommandsMayStopEarly(t *testing.T) {
	for command, want := range map[string]bool{
		"pytest a && pytest b": true, "pytest a\npytest b": true, "go test -failfast ./...": true,
		"make build && pytest\n": false, "pytest a || failed=1; pytest b": false, "mkdir out; ./check; exit 1": false,
	} {
		assert.Equal(t, want, mayStopEarly.MatchString(command), command)
	}
}

func TestAPlaceholderIsNoTestScript(t *testing.T) {
	for script, want := range map[string]bool{
		"": false, "true": false, "echo 'no tests yet' && exit 0": false, "echo start && jest": true, "true-test": true,
	} {
		assert.Equal(t, want, runsSomething(script), script)
	}
}

func TestWhatAReportHides(t *testing.T) {
	const fine = `<testcase name="a"/>`
	for report, want := range map[string][]string{
		`<testsuite name="s">` + fine + `<error/></testsuite>`: {"a passed", "s failed whole"},
		`<testsuite errors="1">` + fine + `</testsuite>`:       {"a passed", "test suite failed whole"},

		`<testsuite errors="1"><testcase name="a"><flakyError/></testcase></testsuite>`:     {"a passed"},
		`<testsuite><testcase name="a" status="notrun"/></testsuite>`:                       {"a skipped"},
		`<testsuite><testcase name="&#27;[1ma&#x1B;[0m&#0;&#xFFFF;&#55357;"/></testsuite>`:  {"a passed"},
		"<testsuite>\r<testcase name='a'><failure>\x1b]</failure></testcase>\r</testsuite>": {"a failed"},
		`{"numTotalTests": 1, "success": false, "testResults": [{"name": "f", "assertionResults": [
			{"fullName": "a", "status": "passed"}]}]}`: {"f > a passed", "test suite failed whole"},
	} {
		cases, err := parseReport(report)
		require.NoError(t, err, report)
		assert.Equal(t, want, outline(cases), report)
	}

	cases, _ := parseGoTest(`{"Action":"skip","Package":"m","Test":"TestA/b"}
{"Action":"pass","Package":"m","Test":"TestA"}
{"Action":"output","Package":"m","Test":"TestExits","Output":"=== RUN   TestExits\n"}
{"Action":"pass","Package":"m","Test":"TestExits"}
`)
	assert.Equal(t, []string{"m.TestA/b skipped", "m.TestA skipped", "m.TestExits failed whole"}, outline(cases))
}

func TestWhichFailuresAreTheSame(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a_test.go:9: no route", "a_test.go:12: no route"}:                              true,
		{"<A at 0x7f01> in /tmp/x1 after 0.2s", "<A at 0x7fe2> in /tmp/y after 1s"}:      true,
		{"thread 'a' (12) panicked at a.rs:1:2", "thread 'a' (40) panicked at a.rs:3:2"}: true,
		{"assert 4 == 3", "assert 5 == 3"}:                                               false,
		{"OSError: no network", "TypeError: no network"}:                                 false,
	} {
		assert.Equal(t, want, testCase{message: pair[0]}.gist() == testCase{message: pair[1]}.gist(), pair)
	}
}
