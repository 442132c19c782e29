package verify

import (
	"fmt"
	"path"
	"slices"
)

// foreign is a kind of project that has no ecosystem here. It is recognised so
// that its tests are never reported as absent.
type foreign struct {
	name             string
	markers, sources []string
	// auxiliary build files often serve a supported project in the same folder or above.
	auxiliary bool
}

func foreignKinds() []foreign {
	c := []string{"*.c", "*.cc", "*.cpp", "*.cxx"}
	jvm := []string{"*.java", "*.kt", "*.scala", "*.groovy"}
	return []foreign{
		{name: "Gradle", markers: []string{"build.gradle*", "settings.gradle*"}, sources: jvm},
		{name: "sbt", markers: []string{"build.sbt"}, sources: jvm},
		{name: "Ruby", markers: []string{"Gemfile", "*.gemspec"}, sources: []string{"*.rb"}},
		{name: "PHP", markers: []string{"composer.json"}, sources: []string{"*.php"}},
		{name: ".NET", markers: []string{"*.sln", "*.csproj", "*.fsproj"}, sources: []string{"*.cs", "*.fs"}},
		{name: "Elixir", markers: []string{"mix.exs"}, sources: []string{"*.ex", "*.exs"}},
		{name: "Swift", markers: []string{"Package.swift"}, sources: []string{"*.swift"}},
		{name: "Dart", markers: []string{"pubspec.yaml"}, sources: []string{"*.dart"}},
		{name: "Haskell", markers: []string{"*.cabal", "stack.yaml"}, sources: []string{"*.hs"}},
		{name: "Clojure", markers: []string{"project.clj", "deps.edn"}, sources: []string{"*.clj"}},
		{name: "Zig", markers: []string{"build.zig"}, sources: []string{"*.zig"}},
		{
			name:      "C or C++",
			markers:   []string{"CMakeLists.txt", "meson.build", "configure.ac", "Makefile"},
			sources:   c,
			auxiliary: true,
		},
	}
}

func unsupportedProjects(t *tree, detected []*project) []*project {
	supported := slices.DeleteFunc(slices.Clone(detected), func(p *project) bool { return p.incidental })
	var found []*project
	for _, kind := range foreignKinds() {
		var seen []*project
		for _, dir := range markedDirs(t, kind.markers) {
			inSupported := covers(supported, dir)
			alsoMaven := kind.name == "Gradle" && t.has(dir, "pom.xml")
			sample := isIncidental(dir, "")
			if sample && (isBorrowed(dir) || !hasTestFolder(t, dir, kind.sources...)) {
				continue
			}
			servesSupported := kind.auxiliary && inSupported && !onlyTestsInC(t, dir)
			if covers(seen, dir) || alsoMaven || servesSupported || !t.holds(dir, kind.sources...) {
				continue
			}
			p := unsupported(t, dir, kind.name, "this kind of project is not detected")
			p.optional = sample || inSupported && dir != "."
			seen = append(seen, p)
		}
		found = append(found, seen...)
	}
	if len(supported) == 0 && !slices.ContainsFunc(found, isRequired) {
		if file := anyProgram(t); file != "" {
			found = append(
				found, unsupported(t, ".", "unknown", fmt.Sprintf("%s belongs to no project that is detected", file)),
			)
		}
	}
	return found
}

// onlyTestsInC tells a project in C with a few scripts from a package with an extension.
func onlyTestsInC(t *tree, dir string) bool {
	return t.holds(dir, "test*.c", "test*.cc", "test*.cpp", "*_test.c", "*_test.cc", "*_test.cpp") &&
		!t.holds(".", "*.rs") &&
		!slices.ContainsFunc(t.paths, IsTestFile)
}

func isRequired(p *project) bool { return !p.incidental && !p.optional }

func covers(projects []*project, name string) bool {
	return slices.ContainsFunc(projects, func(p *project) bool { return within(name, p.dir) })
}

func unsupported(t *tree, dir, name, why string) *project {
	return &project{
		ecosystem: ecosystem{name: name}, tree: t, dir: dir,
		unsupported: fmt.Sprintf("%s; set tests.image, tests.install and tests.test in %s", why, settingsFile),
	}
}

// anyProgram names a file that shows a repository to hold code or tests, not only documents and data.
func anyProgram(t *tree) string {
	sources := []string{
		"*.go", "*.rs", "*.ts", "*.tsx", "*.test.*js", "*.spec.*js", "*.erl", "*.ml", "*.lua", "*.pm", "*.t", "*.jl",
		"*.R", "*.nim", "*.cr", "*.m", "*.f90", "*.bats", "*test*.sh",
	}
	for _, kind := range foreignKinds() {
		sources = append(sources, kind.sources...)
	}
	for _, file := range t.paths {
		dir := path.Dir(file)
		if named(dir, "test", "tests", "spec") && !named(file, "*.md", "*.txt", "*.py", ".*") ||
			named(file, sources...) && !isIncidental(dir, "") {
			return file
		}
	}
	return ""
}
