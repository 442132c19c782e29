package verify

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	venv       = depsDir + "/venv"
	pipInstall = "python -m pip install --no-input --no-cache-dir --disable-pip-version-check --progress-bar off"
	// Only the older format says in which file and line a test is.
	pytestReport       = "--junitxml=" + reportsDir + "/pytest.xml -o junit_family=xunit1"
	pytestFoundNothing = 5
)

// pip reports an index that is down, or that refuses it, as a package with no versions. Only its log has the cause.
const explainPip = `export PIP_LOG=/tmp/pip.log
trap '[ $? = 0 ] || grep -s "Could not fetch URL" $PIP_LOG | tail -n 3' EXIT`

var (
	pythonMarkers = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"}
	pytestFiles   = []string{"test_*.py", "*_test.py"}
	// unittestFiles are names that unittest and Django take for tests, and pytest does not.
	unittestFiles = []string{"test*.py", "*_tests.py"}
)

func python() ecosystem {
	return ecosystem{
		name:    "python",
		markers: pythonMarkers,
		inputs:  []string{"*.whl", "*.tar.gz"},
		tool:    "python3",
		plan:    planPython,
		env:     "export VIRTUAL_ENV=" + venv + " PATH=" + venv + "/bin:$PATH PYTHONUNBUFFERED=1",
		// The sandbox has no git history to take a version from.
		offlineEnv: "export SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 PDM_BUILD_SCM_VERSION=0.0.0 POETRY_DYNAMIC_VERSIONING_BYPASS=0.0.0 UV_OFFLINE=1\n" +
			`if [ -d src ] && [ ! -f src/__init__.py ]; then export PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}"; fi`,
	}
}

// planPython reads the project's dependencies from its files and installs only
// those online. Its own build hooks run later, offline.
func planPython(t *tree, dir string) *project {
	if !isPythonProject(t, dir) {
		return nil
	}
	needs, django := readPythonNeeds(t, dir), djangoOptions(t, dir)
	if django != "" {
		needs.declared = append(needs.declared, "pytest-django")
	}
	// pytest refuses to start with an option that no plug-in knows.
	asksForCoverage := func(name string) bool { return coverageOption.MatchString(t.read(dir, name)) }
	if slices.ContainsFunc(pytestSettings, asksForCoverage) {
		needs.declared = append(needs.declared, "pytest-cov")
	}
	p := &project{
		image: "python:" + pythonVersion(t, dir) + "-slim",
		needs: append(
			pathsNamedIn(
				t, dir, slices.Concat(pytestSettings, []string{"Pipfile", "*requirements*.txt", "conftest.py"})...,
			),
			needs.local...,
		),
		prepare: "python3 -m venv " + venv, install: needs.installScript(), emptyStatus: pytestFoundNothing,
		wantReports: 1,
	}
	for _, local := range needs.packages {
		p.build = lines(
			p.build,
			pipInstall+" --quiet --no-index --no-deps --no-build-isolation -e "+quote(path.Join(sourceDir, local)),
		)
	}
	pytest := "python -m pytest --continue-on-collection-errors --maxfail=0 --rootdir=. " + pytestReport + django
	for _, nested := range markedDirs(t, pythonMarkers) {
		if nested != dir && within(nested, dir) && !isIncidental(nested, "python") && isPythonProject(t, nested) {
			pytest += " --ignore=" + quote(relative(nested, dir))
		}
	}
	if !t.holds(dir, pytestFiles...) {
		pytest = lines(`python -m compileall -q -x '/(\.|node_modules/)' .`, pytest)
	}
	if django == "" {
		pytest += unittestOptions(t, dir)
	}
	p.single = single{"pytest", func(file, name string) (typed, script string) {
		typed = "python -m pytest " + word("./"+file) + " -k " + word(name) + django
		return typed, typed + " -q --rootdir=. " + pytestReport
	}}
	p.test = func(only []testCase) string {
		if names := selectors(only); names != nil {
			return pytest + " -k " + quote(strings.Join(names, " or "))
		}
		return pytest
	}
	return p
}

var (
	pytestSettings = []string{"pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml"}
	coverageOption = regexp.MustCompile(`(?m)^[^#\n]*--cov\b`)
	djangoSettings = regexp.MustCompile(`DJANGO_SETTINGS_MODULE['"],\s*['"]([\w.]+)['"]`)
)

var (
	unittestClass = regexp.MustCompile(`(?m)^class \w+\(.*Test`)
	testFunction  = regexp.MustCompile(`(?m)^\s*(async )?def test`)
	moduleName    = regexp.MustCompile(`^\w+\.py$`)
)

// isPythonTest judges a file whose name is not one of pytest's.
func isPythonTest(file, text string) bool {
	return testFunction.MatchString(text) && (named(file, "test.py", "tests.py") || unittestClass.MatchString(text))
}

// isRunByPytest reports whether Assay has pytest run a file, unless the project's settings choose others.
func (t *tree) isRunByPytest(file string) bool {
	return named(file, pytestFiles...) || named(file, unittestFiles...) && len(t.testsIn(file)) > 0
}

// unittestOptions has pytest also run the files that only unittest would find. It names each one, because
// a pattern would import modules such as testing.py too.
func unittestOptions(t *tree, dir string) string {
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		for _, name := range pytestSettings {
			if strings.Contains(t.read(place, name), "python_files") {
				return ""
			}
		}
	}
	var names []string
	// With nothing else to run, a script of bare assertions counts too: importing it runs them.
	if !t.holds(dir, pytestFiles...) && t.holds(dir, "test.py", "tests.py") {
		names = []string{"test.py", "tests.py"}
	}
	for _, file := range t.under(dir) {
		name := path.Base(file)
		ownFile := !isIncidental(path.Dir(relative(file, dir)), "go")
		if ownFile && moduleName.MatchString(name) && !named(file, pytestFiles...) && t.isRunByPytest(file) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	return " -o " + quote("python_files="+strings.Join(slices.Concat(pytestFiles, slices.Compact(names)), " "))
}

// djangoOptions has pytest run what `manage.py test` would, in a Django project that has not set pytest up itself.
func djangoOptions(t *tree, dir string) string {
	module := djangoSettings.FindStringSubmatch(t.read(dir, "manage.py"))
	if module == nil ||
		slices.ContainsFunc(slices.Concat(pytestSettings, []string{"conftest.py"}), func(name string) bool {
			return strings.Contains(t.read(dir, name), "DJANGO_SETTINGS_MODULE") ||
				strings.Contains(t.read(dir, name), "--ds")
		}) {
		return ""
	}
	return " --ds=" + module[1] + " -o 'python_files=test*.py *_test.py'"
}

// isPythonProject passes over a folder of requirements for tools, or for one part of a project above it.
func isPythonProject(t *tree, dir string) bool {
	if dir == "." || t.has(dir, "pyproject.toml") || t.has(dir, "setup.py") && !t.has(dir, "__init__.py") {
		return t.holds(dir, "*.py")
	}
	inOther := slices.ContainsFunc(ancestors(dir), func(above string) bool {
		return slices.ContainsFunc(pythonMarkers, func(marker string) bool { return t.has(above, marker) })
	})
	return slices.ContainsFunc(t.under(dir), t.isRunByPytest) || !inOther && t.holds(dir, "*.py")
}

// loosePython makes the root a project when Python files have no manifest at all:
// for their tests, or to compile them if there is nothing else.
func loosePython(t *tree, detected []*project) []*project {
	own := slices.DeleteFunc(slices.Clone(detected), func(p *project) bool { return p.incidental })
	alone := len(own) == 0 && !slices.ContainsFunc(unsupportedProjects(t, nil), isRequired)
	pythons := slices.DeleteFunc(own, func(p *project) bool { return p.ecosystem.name != "python" })
	loose := func(file string) bool {
		sample := isIncidental(path.Dir(file), "go")
		return !sample && !covers(pythons, file) &&
			(t.isRunByPytest(file) || named(file, "tests.py") || alone && named(file, "*.py"))
	}
	if !slices.ContainsFunc(t.paths, loose) {
		return nil
	}
	p := planPython(t, ".")
	p.ecosystem, p.tree, p.dir = python(), t, "."
	return []*project{p}
}

var (
	pythonPin   = regexp.MustCompile(`^(?:python-)?3\.(\d+)`)
	pythonRange = regexp.MustCompile(`(?m)^\s*(?:requires-python|python_requires|python)\s*=\s*(.*)`)
	pythonBound = regexp.MustCompile(`([<>=~^!]*)\s*3\.(\d+)(\.\d+)?`)
)

// pythonVersion takes a pinned version, or else the one nearest the default that the project allows.
func pythonVersion(t *tree, dir string) string {
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		if pin := pythonPin.FindStringSubmatch(t.read(place, ".python-version")); pin != nil {
			return "3." + pin[1]
		}
	}
	minor := 12
	declared := pythonRange.FindString(
		lines(t.read(dir, "pyproject.toml"), t.read(dir, "setup.cfg"), t.read(dir, "setup.py")),
	)
	for _, bound := range pythonBound.FindAllStringSubmatch(declared, -1) {
		n, _ := strconv.Atoi(bound[2])
		switch operator, hasPatch := bound[1], bound[3] != "" && bound[3] != ".0"; {
		case operator == "<" && !hasPatch:
			minor = min(minor, n-1)
		case operator == "<", operator == "<=":
			minor = min(minor, n)
		case operator == "", operator == "==", operator == "~", operator == "~=" && bound[3] != "":
			minor = n
		case operator != "!=":
			minor = max(minor, n)
		}
	}
	return fmt.Sprintf("3.%d", minor)
}
