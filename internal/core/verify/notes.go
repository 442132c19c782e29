package verify

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/pkg/diff"
)

var (
	// A test's name is in whichever group matched.
	testDefinition = regexp.MustCompile(
		`^\s*(?:async )?def (test\w*)\(|^func (Test\w*)\(|^\s*(?:it|test)(?:\.\w+)?\(\s*['"` + "`" + `](.+?)['"` + "`" + `]\s*,`,
	)
	// In Rust and Java a mark comes first, and the name is on the next line that declares a function.
	testMark     = regexp.MustCompile(`^\s*(#\[(\w+::)?test\b|@(Parameterized|Repeated)?Test\b)`)
	functionName = regexp.MustCompile(`\b(?:fn|void) (\w+)\s*\(`)
	skipMark     = regexp.MustCompile(
		`pytest\.(mark\.)?(skip|xfail|importorskip)|unittest\.(skip|expectedFailure)|^\s*@skip|\.skipTest\(|` +
			`\b[tb]\.Skip(f|Now)?\(|\b(it|test|describe|suite|t|this)\.(skip|only|todo)\b|^\s*[xf](it|test|describe)\(|\{\s*skip:|` +
			`#\[ignore|@(Disabled|Ignore)\b`,
	)
)

// setUp is a kind of file that decides how tests run. With a pattern, only the changes that match it count.
type setUp struct {
	names   []string
	pattern *regexp.Regexp
	// nearby lets the unchanged lines around a change match too, for a change within a section.
	nearby bool
}

var setUps = []setUp{
	{names: []string{
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "pytest.py", "sitecustomize.py", "tox.ini",
		"jest.config.*", "vitest.config.*", "vitest.workspace.*", ".mocharc*", "maven.config",
		"junit-platform.properties",
	}},
	{
		[]string{"pyproject.toml", "setup.cfg"},
		regexp.MustCompile(`\[tool[.:]pytest|addopts|testpaths|python_(files|functions|classes)|norecursedirs`), true,
	},
	{
		[]string{"package.json"},
		regexp.MustCompile(
			`"(pre|post)?test(:[^"]*)?"\s*:|"(jest|mocha)"\s*:\s*\{|"test(Match|Regex|PathIgnorePatterns)"|"workspaces"`,
		),
		false,
	},
	{
		[]string{"pom.xml"},
		regexp.MustCompile(`surefire|skipTests|maven\.test\.|testFailureIgnore|<exclude>.*Test|<module>`), true,
	},
	{
		[]string{"Cargo.toml", "config.toml"},
		regexp.MustCompile(`^\s*(test|doctest|harness|autotests|runner|members|exclude)\s*=`), false,
	},
	{[]string{"*_test.go"}, regexp.MustCompile(`^func TestMain\(|^//go:build`), false},
}

// testChangeNotes says how a change weakens or alters its own tests, which a green verdict would otherwise hide.
func testChangeNotes(changes []diff.File) []string {
	var deletedFiles, removed, skipping, configuring []string
	added := map[string]bool{}
	for _, file := range changes {
		isCode := named(file.Path, "*.py", "*.go", "*.rs", "*.java", "*.kt", "*.*js", "*.*ts", "*.[jt]sx")
		switch {
		case IsTestFile(file.OldPath) && (file.Status == diff.Deleted || !IsTestFile(file.Path)):
			deletedFiles = append(deletedFiles, file.OldPath)
		case isCode:
			removed = append(removed, testsDefined(file, func(l diff.Line) int { return l.Old })...)
			for _, name := range testsDefined(file, func(l diff.Line) int { return l.New }) {
				added[name] = true
			}
			if addsSkips(file) {
				skipping = append(skipping, file.Path)
			}
		}
		if changesSetUp(file) {
			configuring = append(configuring, file.Path)
		}
	}
	var notes []string
	note := func(format string, names []string) {
		if len(names) > 0 {
			notes = append(notes, fmt.Sprintf(format, listOf(names)))
		}
	}
	note("This change deletes test files, or renames them so that they do not run: %s.", deletedFiles)
	note(
		"This change deletes or renames tests: %s.",
		slices.DeleteFunc(removed, func(name string) bool { return added[name] }),
	)
	note("This change skips tests in %s.", skipping)
	note("This change alters how the tests run: %s.", configuring)
	if slices.ContainsFunc(changes, func(file diff.File) bool { return file.Path == settingsFile }) {
		note("This change edits %s, which takes effect only once it is merged.", []string{settingsFile})
	}
	return notes
}

// IsTestFile goes by the names that the five ecosystems give to tests.
func IsTestFile(name string) bool {
	byName := named(name,
		"test_*.py", "*_test.py", "*_test.go", "*.test.*", "*.spec.*", "*Test.java", "*Tests.java", "Test*.java")
	byFolder := named(name, "*.rs", "*.*js", "*.*ts") && named(path.Dir(name), "test", "tests", "__tests__")
	return byName || byFolder
}

// testsDefined names the tests on one side of a file's hunks.
func testsDefined(file diff.File, side func(diff.Line) int) []string {
	var names []string
	for _, hunk := range file.Hunks {
		marked := false
		for _, line := range hunk.Lines {
			if side(line) == 0 {
				continue
			}
			marked = marked || testMark.MatchString(line.Text)
			if match := testDefinition.FindStringSubmatch(line.Text); match != nil {
				names = append(names, cmp.Or(match[1:]...))
			} else if match := functionName.FindStringSubmatch(line.Text); match != nil && marked {
				names, marked = append(names, match[1]), false
			}
		}
	}
	return names
}

// addsSkips ignores a mark that only moved.
func addsSkips(file diff.File) bool {
	balance := 0
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			switch {
			case !skipMark.MatchString(line.Text):
			case line.Old == 0:
				balance++
			case line.New == 0:
				balance--
			}
		}
	}
	return balance > 0
}

func changesSetUp(file diff.File) bool {
	return slices.ContainsFunc(setUps, func(s setUp) bool {
		if !named(file.Path, s.names...) && !named(file.OldPath, s.names...) {
			return false
		}
		return s.pattern == nil || slices.ContainsFunc(file.Hunks, func(hunk diff.Hunk) bool {
			return slices.ContainsFunc(hunk.Lines, func(line diff.Line) bool {
				return (s.nearby || line.Old == 0 || line.New == 0) &&
					s.pattern.MatchString(strings.TrimRight(line.Text, "\r"))
			})
		})
	})
}
