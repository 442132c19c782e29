package verify

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/pkg/diff"
)

type contents = map[string]string

// layout makes empty files, but for those given a content after "=".
func layout(entries ...string) contents {
	files := contents{}
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		files[name] = content
	}
	return files
}

func treeOf(t testing.TB, files contents) *tree {
	t.Helper()
	repo := gittest.New(t)
	commit := repo.Commit(files)
	found, err := readTree(t.Context(), repo.Change(commit, commit).Repository, commit)
	require.NoError(t, err)
	return found
}

func projectsOf(t *testing.T, tests settings.Tests, files contents) []*project {
	t.Helper()
	j := &job{Verifier: New(nil, Options{}), Request: Request{Settings: tests}}
	projects, err := j.projects(treeOf(t, files))
	require.NoError(t, err)
	return projects
}

// names marks the projects that cannot run with "!".
func names(projects []*project) string {
	var all []string
	for _, p := range projects {
		if !p.incidental {
			all = append(all, p.name()+map[bool]string{true: "!"}[p.unsupported != ""])
		}
	}
	return strings.Join(all, ", ")
}

const npmTest = `={"scripts": {"test": "node --test"}}`

func TestDetection(t *testing.T) {
	for name, c := range map[string]struct {
		files contents
		want  string
	}{
		"documents":               {layout("README.md", "docs/conf.py", "docs/requirements.txt"), ""},
		"Python with no manifest": {layout("app.py", "tests/__init__.py"), "python"},
		"requirements of a part": {
			layout("pyproject.toml", "app/requirements.txt", "app/a.py", "tests/requirements.txt", "tests/test_a.py"),
			"python",
		},
		"tools of another ecosystem": {layout("go.mod", "a.go", "requirements.txt", "package.json={}"), "go"},
		"two at the root":            {layout("Cargo.toml", "src/lib.rs", "package.json"+npmTest), "rust, node"},
		"nested modules and samples": {
			layout("go.mod", "a.go", "tests/go.mod", "tests/a.go", "examples/x/go.mod", "examples/x/a.go"),
			"go, tests (go)",
		},
		"Cargo workspace": {
			layout("Cargo.toml=[workspace]\nexclude = ['out']", "in/Cargo.toml", "out/Cargo.toml"), "rust, out (rust)",
		},
		"Maven modules": {
			layout("pom.xml=<module>a</module>", "a/pom.xml", "a/src/it/pom.xml", "b/pom.xml"), "java, b (java)",
		},
		"pnpm workspace": {
			layout(
				"package.json={}", "pnpm-workspace.yaml=packages: ['p/*']", "p/a/package.json"+npmTest,
				"web/package.json"+npmTest,
			),
			"node, web (node)",
		},
		"tests with no script":   {layout("package.json={}", "a.test.js"), "node!"},
		"Gradle":                 {layout("build.gradle.kts", "a/build.gradle.kts", "a/A.kt"), "Gradle!"},
		"Gradle beside Maven":    {layout("build.gradle", "pom.xml", "A.java"), "java"},
		"Rails with some script": {layout("Gemfile", "app/a.rb", "package.json={}", "a.js"), "node, Ruby!"},
		"Jekyll's Gemfile":       {layout("Gemfile", "go.mod", "a.go"), "go"},
		"C":                      {layout("Makefile", "a.c", "tools/generate.py"), "C or C++!"},
		"a C extension":          {layout("setup.py", "CMakeLists.txt", "a.c"), "python"},
		"shell tests":            {layout("tool", "test/run"), "unknown!"},
		"Go with no module":      {layout("a.go"), "unknown!"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, names(projectsOf(t, settings.Tests{}, c.files)))
		})
	}
}

func TestImageFollowsTheDeclaredVersion(t *testing.T) {
	for entry, want := range (contents{
		"requirements.txt":                                    "python:3.12-slim",
		".python-version=3.9.18":                              "python:3.9-slim",
		"pyproject.toml=requires-python = '>=3.8'":            "python:3.12-slim",
		"pyproject.toml=requires-python = '>=3.13'":           "python:3.13-slim",
		"pyproject.toml=requires-python = '>=3.8,<3.11'":      "python:3.10-slim",
		"pyproject.toml=python = '~3.10'":                     "python:3.10-slim",
		"pyproject.toml=python = '^3.10'":                     "python:3.12-slim",
		"go.mod=go 1.13":                                      "golang:1.22",
		"go.mod=go 1.23.1\ntoolchain go1.25.2":                "golang:1.25",
		`package.json={"engines": {"node": ">=14"}}`:          "node:22",
		`package.json={"engines": {"node": "^18 || ^20.1"}}`:  "node:20",
		`package.json={"engines": {"node": ">=24"}}`:          "node:24",
		"pom.xml=<source>1.8</source>":                        "maven:3-eclipse-temurin-17",
		"pom.xml=<maven.compiler.release>21</maven.compiler.": "maven:3-eclipse-temurin-21",
	}) {
		source := map[string]string{"pyt": "a.py", "gol": "a.go", "nod": "a.js", "mav": "A.java"}[want[:3]]
		assert.Equal(t, want, projectsOf(t, settings.Tests{}, layout(entry, source))[0].image, entry)
	}
	assert.Equal(
		t, "rust:1.80",
		projectsOf(t, settings.Tests{}, layout("Cargo.toml", "rust-toolchain.toml=channel = '1.80'"))[0].image,
	)
	assert.Equal(
		t, "node:18", projectsOf(t, settings.Tests{}, layout("package.json"+npmTest, ".nvmrc=v18.20.1"))[0].image,
	)
}

func TestSettingsReplaceWhatTheyName(t *testing.T) {
	files := layout("go.mod=go 1.24", "a.go", "web/package.json"+npmTest)
	projects := projectsOf(t, settings.Tests{Test: "make test"}, files)
	require.Equal(t, "tests.test", names(projects))
	assert.Equal(t, "golang:1.24", projects[0].image)
	assert.Contains(t, projects[0].install, "go mod download")

	projects = projectsOf(t, settings.Tests{Install: "make tools"}, files)
	require.Equal(t, "go, web (node)", names(projects))
	assert.Contains(t, projects[0].test(nil), "go test")

	ruby := layout("Gemfile", "a.rb")
	assert.Equal(t, "tests.test!", names(projectsOf(t, settings.Tests{Test: "rake"}, ruby)))
	assert.Equal(t, "tests.test", names(projectsOf(t, settings.Tests{Test: "rake", Image: "ruby:3"}, ruby)))
}

func TestRunsThatStopEarly(t *testing.T) {
	stops := func(entry, output string) bool {
		return projectsOf(t, settings.Tests{}, layout(entry))[0].stopsEarly(output)
	}
	assert.True(t, stops(`package.json={"scripts": {"test": "node --test && tsc"}}`, ""))
	assert.False(t, stops(`package.json={"scripts": {"test": "tsc && jest"}}`, ""))
	assert.True(t, stops("pom.xml", "[INFO] lib ..... FAILURE [ 1 s]\n[INFO] app ..... SKIPPED\n"))
	assert.False(t, stops("pom.xml", "[INFO] lib ..... SUCCESS [ 1 s]\n[INFO] app ..... FAILURE [ 1 s]\n"))
}

func TestAffected(t *testing.T) {
	projects := projectsOf(t, settings.Tests{}, layout(
		"lib/go.mod", "lib/a.go",
		"mid/go.mod=replace x => ../lib", "mid/a.go",
		"top/go.mod=replace y => ../mid", "top/a.go",
		"web/package.json"+npmTest, "web/android/build.gradle", "web/android/A.java", "README.md",
	))
	for paths, want := range map[[2]string]string{
		{"lib/a.go"}:             "lib (go), mid (go), top (go)",
		{"top/a.go"}:             "top (go)",
		{"web/a.js"}:             "web (node)",
		{"web/android/A.java"}:   "web (node), web/android (Gradle)!",
		{"README.md"}:            "lib (go), mid (go), top (go), web (node)",
		{"library/a.go"}:         "lib (go), mid (go), top (go), web (node)",
		{"web/a.go", "mid/a.go"}: "mid (go), top (go), web (node)",
	} {
		chosen, others := affected(projects, []diff.File{{Path: paths[0], OldPath: paths[1]}})
		assert.Equal(t, want, names(chosen), paths)
		assert.Len(t, others, len(projects)-len(chosen))
	}
}

func TestCacheKey(t *testing.T) {
	base := layout(
		"app/package.json"+npmTest, "app/package-lock.json=1", "app/a.js", ".npmrc", "other/package-lock.json",
	)
	key := func(request Request, entries ...string) string {
		files := maps.Clone(base)
		maps.Copy(files, layout(entries...))
		j := &job{Verifier: New(nil, Options{}), Request: request}
		return j.cacheKey(projectsOf(t, request.Settings, files)[0])
	}
	original := key(Request{})
	assert.Equal(t, original, key(Request{}, "app/a.js=new", "other/package-lock.json=2"))
	for name, other := range (contents{
		"lock":          key(Request{}, "app/package-lock.json=2"),
		"configuration": key(Request{}, ".npmrc=registry"),
		"repository":    key(Request{RepositoryKey: "2"}),
		"image":         key(Request{Settings: settings.Tests{Image: "node:18"}}),
		"credentials":   key(Request{Credentials: contents{"TOKEN": "value"}}),
	}) {
		assert.NotEqual(t, original, other, name)
	}
}
