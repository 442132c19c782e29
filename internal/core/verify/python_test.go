package verify

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRequirementsFilesKeepLocalFoldersFromPip(t *testing.T) {
	needs := readPythonNeeds(treeOf(t, contents{
		"app/requirements.txt":      "\ufeff-r more/base.txt\r\n-e .[extra]  # ourselves\r\n../lib\r\nmore\r\npinned==1 \\\r\n  --hash=sha256:00\r\n",
		"app/more/base.txt":         "six\n-r ../requirements.txt\n",
		"app/requirements-test.txt": "idna\n",
		"app/requirements-dev.txt":  "linter\n",
		"app/pyproject.toml":        "[project]\nname = 'app'\n[project.optional-dependencies]\nextra = ['from-extra']\ndocs = ['sphinx']\n",
		"lib/setup.cfg":             "[options]\ninstall_requires =\n  from-cfg>=1 # why\n  second\nzip_safe = no\n",
	}), "app")
	assert.Equal(t, []string{"six", "more", "pinned==1", "--hash=sha256:00"}, strings.Fields(needs.files[0]))
	assert.Equal(t, []string{"idna"}, needs.files[1:])
	assert.Equal(t, []string{"from-extra", "from-cfg>=1", "second"}, needs.declared)
	assert.Equal(t, []string{"app", "lib"}, needs.packages)
}

func TestPyprojectGroupsAndWorkspaces(t *testing.T) {
	needs := readPythonNeeds(treeOf(t, contents{
		"pyproject.toml": "[tool.uv.workspace]\nmembers = ['*']\n",
		"uv.lock": "[[package]]\nname = 'six'\nversion = '1.15.0'\nsource = {registry = 'r'}\n" +
			"[[package]]\nname = 'forked'\nversion = '1'\n[[package]]\nname = 'forked'\nversion = '2'\n" +
			"[[package]]\nname = 'my-lib'\nversion = '1'\nsource = {editable = 'lib'}\n",
		"lib/pyproject.toml": "[project]\nname = 'my-lib'\ndependencies = ['six']\n",
		"app/pyproject.toml": `[project]
name = "app"
dependencies = ["My_Lib>=1"]
optional-dependencies = {fast = ["speedups"]}
[dependency-groups]
test = ["app[fast]", {include-group = "base"}]
base = ["idna", {include-group = "test"}]
dev = ["linter"]
`}), "app")
	assert.ElementsMatch(t, []string{"six", "speedups", "idna"}, unique(needs.declared))
	assert.Equal(t, []string{"six==1.15.0"}, needs.constraints)
	assert.Contains(t, needs.local, "lib")
}

func unique(items []string) (once []string) {
	seen := map[string]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item], once = true, append(once, item)
		}
	}
	return once
}

func TestPoetryRange(t *testing.T) {
	for poetry, pip := range (contents{
		"^1.2.3":   ">=1.2.3,<2",
		"^0.2.3":   ">=0.2.3,<0.3",
		"^0.0.3":   ">=0.0.3,<0.0.4",
		"^0":       ">=0,<1",
		"~1.2.3":   ">=1.2.3,<1.3",
		"~1":       ">=1,<2",
		"1.2.*":    "==1.2.*",
		"*":        "",
		">=1,<3":   ">=1,<3",
		"~=1.2":    "~=1.2",
		"^1 || ^2": "",
		"^":        ">=",
	}) {
		assert.Equal(t, pip, poetryRange(poetry), poetry)
	}
}

func TestSetupScriptLists(t *testing.T) {
	script := "needs = [\n  'a[x]>=1',  # it's needed\n  \"b; python_version<'4'\",\n]\nsetup(install_requires=needs, tests_require=read('x'))"
	assert.Equal(t, []string{"a[x]>=1", "b; python_version<'4'"}, pythonList(script, `install_requires\s*=`))
	assert.Empty(t, pythonList(script, `tests_require\s*=`))
}
