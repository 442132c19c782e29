package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestASharedLibraryBreaksItsDependant(t *testing.T) {
	for ecosystem, c := range map[string]struct {
		files            files
		library, failure string
	}{
		"go": {files{
			"lib/go.mod": "module example.com/lib\n\ngo 1.22\n",
			"lib/lib.go": "package lib\n\nconst Rate = 20\n",
			"app/go.mod": "module example.com/app\n\ngo 1.22\n\nrequire example.com/lib v0.0.0\n\n" +
				"replace example.com/lib => ../lib\n",
			"app/app_test.go": "package app\n\nimport (\n\t\"testing\"\n\n\t\"example.com/lib\"\n)\n\n" +
				"func TestRate(t *testing.T) {\n\tif lib.Rate != 20 {\n\t\tt.Fail()\n\t}\n}\n",
		}, "lib/lib.go", "example.com/app.TestRate"},
		"python": {files{
			"lib/pyproject.toml":   "[project]\nname = \"rates\"\nversion = \"1\"\n",
			"lib/rates.py":         "RATE = 20\n",
			"app/requirements.txt": "-e ../lib\n",
			"app/test_app.py":      "import rates\n\ndef test_rate():\n    assert rates.RATE == 20\n",
		}, "lib/rates.py", "test_app.py::test_rate"},
		"node": {files{
			"lib/package.json": `{"name": "lib", "version": "1.0.0"}`,
			"lib/index.js":     "exports.rate = 20;\n",
			"app/package.json": `{"name": "app", "packageManager": "yarn@1.22.22", "dependencies": {"lib": ` +
				`"file:../lib"}, "scripts": {"test": "node --test"}}`,
			"app/app.test.js": "require('node:test')('rate', () => " +
				"require('node:assert').equal(require('lib').rate, 20));\n",
		}, "lib/index.js", "rate"},
	} {
		t.Run(ecosystem, func(t *testing.T) {
			t.Parallel()
			before := with(c.files, files{"other/pyproject.toml": "", "other/test_other.py": "assert False\n"})
			verdict := sandboxtest.NewRig(t, ecosystem).Expect(
				t, failed, before, files{c.library: strings.Replace(c.files[c.library], "20", "25", 1)},
			)
			assert.Equal(t, map[string]pb.Blame{c.failure: pb.Blame_BLAME_NEW}, sandboxtest.Blames(verdict))
			assert.Contains(t, verdict.GetNotes(), "Not run, because the change does not affect them: other (python).")
		})
	}
}

func TestWorkspaces(t *testing.T) {
	pom := func(name, rest string) string {
		return `<project><modelVersion>4.0.0</modelVersion><parent><groupId>com.example</groupId>` +
			`<artifactId>all</artifactId><version>1</version></parent>` +
			`<artifactId>` + name + `</artifactId>` + rest + `</project>`
	}
	for ecosystem, c := range map[string]struct {
		files            files
		library, failure string
	}{
		"node": {files{
			"package.json":              `{"private": true, "workspaces": ["packages/*"]}`,
			"packages/lib/package.json": `{"name": "@all/lib", "version": "1.0.0"}`,
			"packages/lib/index.js":     "exports.rate = 20;\n",
			"packages/app/package.json": `{"name": "@all/app", "scripts": {"test": "node --test"}}`,
			"packages/app/app.test.js": "require('node:test')('rate', () => " +
				"require('node:assert').equal(require('@all/lib').rate, 20));\n",
		}, "packages/lib/index.js", "rate"},
		"rust": {files{
			"Cargo.toml":     "[workspace]\nmembers = [\"lib\", \"app\"]\nresolver = \"2\"\n",
			"lib/Cargo.toml": "[package]\nname = \"rates\"\nversion = \"0.1.0\"\n",
			"lib/src/lib.rs": "pub const RATE: u8 = 20;\n",
			"app/Cargo.toml": "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n" +
				"[dependencies]\nrates = { path = \"../lib\" }\n",
			"app/src/lib.rs": "#[test]\nfn rate() { assert_eq!(rates::RATE, 20); }\n",
		}, "lib/src/lib.rs", "app::rate"},
		"java": {files{
			"pom.xml": `<project><modelVersion>4.0.0</modelVersion><groupId>com.example</groupId>` +
				`<artifactId>all</artifactId><version>1</version>
<packaging>pom</packaging><modules><module>lib</module><module>app</module></modules>
<properties><maven.compiler.source>11</maven.compiler.source>` +
				`<maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>` +
				`<version>4.13.2</version><scope>test</scope></dependency></dependencies></project>`,
			"lib/pom.xml":                  pom("lib", ""),
			"lib/src/main/java/Rates.java": "public class Rates { public static int rate() { return 20; } }\n",
			"app/pom.xml": pom(
				"app",
				`<dependencies><dependency><groupId>com.example</groupId><artifactId>lib</artifactId>`+
					`<version>1</version></dependency></dependencies>`,
			),
			"app/src/test/java/AppTest.java": "public class AppTest { @org.junit.Test public void rate() { " +
				"org.junit.Assert.assertEquals(20, Rates.rate()); } }\n",
		}, "lib/src/main/java/Rates.java", "AppTest.rate"},
	} {
		t.Run(ecosystem, func(t *testing.T) {
			t.Parallel()
			verdict := sandboxtest.NewRig(t, ecosystem).Expect(
				t, failed, c.files, files{c.library: strings.Replace(c.files[c.library], "20", "25", 1)},
			)
			assert.Equal(
				t, map[string]pb.Blame{c.failure: pb.Blame_BLAME_NEW}, sandboxtest.Blames(verdict),
				verdict.GetLogTail(),
			)
		})
	}
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	rig := sandboxtest.NewRig(t, "python")
	rig.Request.Settings.Services = []settings.Service{{
		Image: sandboxtest.Need(t, "ASSAY_TEST_IMAGE_POSTGRES"),
		Port:  5432,
		Env:   map[string]string{"POSTGRES_PASSWORD": "local"},
	}}
	verdict := rig.Expect(t, passed, files{
		"requirements.txt": "pg8000\n",
		"test_database.py": `import os
from pg8000.native import Connection

def test_query():
    database = Connection("postgres", host="127.0.0.1", password="local")
    database.run("create table numbers as select generate_series(1, 4) n")
    assert database.run("select sum(n) from numbers") == [[10]]

def test_the_outside_stays_cut():
    assert "eth0" not in os.listdir("/sys/class/net")
`}, readme)
	assert.Equal(t, "2 tests passed.", verdict.GetDetail())
}
