package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func nodeTest(name, body string) string {
	return "require('node:test')('" + name + "', () => { " + body + " });\n"
}

// The settings excuse old failures throughout, so that a new one which passed for old would end green.
func TestOrdinaryLayouts(t *testing.T) {
	const (
		passed, failed, unable = pb.Outcome_OUTCOME_PASSED, pb.Outcome_OUTCOME_FAILED, pb.Outcome_OUTCOME_ERROR
		runsNode               = `{"scripts": {"test": "node --test"}}`
	)
	for name, c := range map[string]struct {
		before, after files
		want          pb.Outcome
	}{
		"a runner that stops at the first failure": {files{
			"package.json": `{"scripts": {"test": "mocha --bail"}, "devDependencies": {"mocha": "10"}}`,
			"test/a.js":    "it('old', () => { throw 1 });\n", "test/b.js": "it('new', () => {});\n",
		}, files{"test/b.js": "it('new', () => { throw 1 });\n"}, failed},
		"tests that share a name": {
			files{
				"package.json": runsNode, "a.test.js": nodeTest("empty", "throw 1"), "b.test.js": nodeTest("empty", ""),
			},
			files{"b.test.js": nodeTest("empty", "throw 1")}, failed},
		"code that prepare writes": {files{
			"package.json": `{"scripts": {"prepare": "echo > made.js", "test": "node --test"}}`,
			"a.test.js":    nodeTest("a", ""),
		}, files{"a.test.js": nodeTest("a", "require('./made.js')")}, passed},
		"an import from the next folder": {files{
			"app/package.json": runsNode, "app/a.test.js": nodeTest("a", "require('../lib/sum')()"),
			"lib/package.json": "{}", "lib/sum.js": "module.exports = () => {};\n",
		}, files{"lib/sum.js": "module.exports = 1;\n"}, failed},
		"tests with no script": {files{"package.json": "{}", "test/add.js": nodeTest("a", "")}, readme, unable},
		"C with a script in Python": {files{
			"CMakeLists.txt":     "\n",
			"tests/test_f.c":     "\n",
			"scripts/release.py": "\n",
			"pyproject.toml":     "[tool.black]\n",
		}, readme, unable},
		"Pipenv": {
			files{"Pipfile": "[packages]\nsix = \"*\"\n", "shop.py": "\n"},
			files{"test_shop.py": "def test_six():\n    import six\n"}, passed,
		},
		"Django": {files{
			"requirements.txt": "django<5.3\n",
			"manage.py":        "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')\n",
			"shop/__init__.py": "\n",
			"shop/settings.py": "SECRET_KEY = 'x'\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
		}, files{"shop/tests.py": "from django.test import TestCase\nclass Shop(TestCase):\n" +
			"    def test_it(self):\n        pass\n"}, passed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := sandboxtest.NewRig(t, "python", "node")
			rig.Request.Settings.Excuse = []string{"preexisting"}
			if verdict := rig.Expect(t, c.want, c.before, c.after); c.want == passed {
				assert.Equal(t, "1 test passed.", verdict.GetDetail())
			}
		})
	}
}
