package verify

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// testsIn names the tests that a file defines, as far as patterns can tell.
func (t *tree) testsIn(file string) []string {
	names, seen := t.tests[file]
	if seen || !mayHoldTests(file) {
		return names
	}
	text, _ := t.scan(file)
	// A name such as testing.py may as well be a module's.
	if named(file, "*.py") && !named(file, pytestFiles...) && !isPythonTest(file, text) {
		text = ""
	}
	marked := false
	for line := range strings.Lines(text) {
		if !marked && !strings.Contains(line, "est") && !strings.Contains(line, "it") {
			continue // The patterns are slow.
		}
		marked = marked || testMark.MatchString(line)
		if match := testDefinition.FindStringSubmatch(line); match != nil && match[2] != "TestMain" {
			names = append(names, cmp.Or(match[1:]...))
		} else if match := functionName.FindStringSubmatch(line); match != nil && marked {
			names, marked = append(names, match[1]), false
		}
	}
	t.tests[file] = names
	return names
}

func mayHoldTests(file string) bool {
	switch ecosystemOf[path.Ext(file)] {
	case "":
		return false
	case "rust":
		return true
	case "java":
		return IsTestFile(file) || strings.Contains("/"+file, "/src/test/")
	case "python":
		return IsTestFile(file) || named(file, unittestFiles...) || named(path.Dir(file), "test", "tests")
	}
	return IsTestFile(file)
}

// testFiles lists the files in a folder that define tests, but for those of fixtures and other people's code.
func (t *tree) testFiles(dir string) []string {
	var files []string
	for _, file := range t.under(dir) {
		if mayHoldTests(file) && !isBorrowed(path.Dir(file)) && len(t.testsIn(file)) > 0 {
			files = append(files, file)
		}
	}
	return files
}

// definesTests reports whether a project's folder has tests in the project's language.
func (p *project) definesTests() bool {
	return slices.ContainsFunc(p.tree.testFiles(p.dir), p.speaks)
}

// speaks reports whether a file is in the project's language. The repository's own command may run any.
func (p *project) speaks(file string) bool {
	return p.ecosystem.name == ownTests || p.ecosystem.name == ecosystemOf[path.Ext(file)]
}

// sightings is what the results of a project show of its test files.
type sightings struct {
	// files are those that the results name, as the runner gives them.
	files map[string]bool
	// words are those of the names of the tests for which the runner gives no file.
	words map[string]bool
	// goTests are Go's top-level tests, each after its package and a dot.
	goTests map[string]bool
}

var (
	nameWord = regexp.MustCompile(`[\pL\pN_]+`)
	// The runner fills these in.
	namePlaceholder = regexp.MustCompile(`\$\{.*?\}|[%$\\]\w+`)
)

func sight(cases []testCase) *sightings {
	s := &sightings{files: map[string]bool{}, words: map[string]bool{}, goTests: map[string]bool{}}
	for _, c := range cases {
		s.goTests[c.group+"."+c.selector] = true
		s.files[relative(c.file, sourceDir)] = true
		// pytest gives an inherited test the file of its base class.
		s.files[c.group+".py"] = true
		if c.whole {
			s.files[c.name] = true
		}
		if c.file == "" {
			for _, word := range nameWord.FindAllString(c.name, 100) {
				s.words[word] = true
			}
		}
	}
	return s
}

// shows reports whether any test of a file is in the results.
func (s *sightings) shows(p *project, file string) bool {
	if p.ecosystem.name == "go" {
		// Packages often have tests of the same name.
		pkg := goPackageOf(p, file)
		return slices.ContainsFunc(p.tree.testsIn(file), func(name string) bool { return s.goTests[pkg+"."+name] })
	}
	if s.files[file] || s.files[relative(file, p.dir)] {
		return true
	}
	// The repository's own command may have changed folder.
	inSome := func(dir string) bool { return s.files[relative(file, dir)] }
	if p.ecosystem.name == ownTests && slices.ContainsFunc(ancestors(file), inSome) {
		return true
	}
	if named(file, "*.java") && s.words[strings.TrimSuffix(path.Base(file), ".java")] {
		return true
	}
	return slices.ContainsFunc(p.tree.testsIn(file), func(name string) bool {
		words := nameWord.FindAllString(namePlaceholder.ReplaceAllString(name, " "), -1)
		return !slices.ContainsFunc(words, func(word string) bool { return !s.words[word] })
	})
}

// shownBy reports whether a file's tests are in the results of any project.
func shownBy(reports []report, file string) bool {
	return slices.ContainsFunc(reports, func(r report) bool {
		return r.seen != nil && r.project.speaks(file) && r.seen.shows(r.project, file)
	})
}

// alreadyRan reports whether a sample's tests ran as part of a project around it, as pytest's do.
func alreadyRan(p *project, reports []report) bool {
	if !p.optional {
		return false
	}
	files := slices.DeleteFunc(p.tree.testFiles(p.dir), func(file string) bool { return !p.speaks(file) })
	return len(files) > 0 && !slices.ContainsFunc(files, func(file string) bool { return !shownBy(reports, file) })
}

// filesNotRun lists the test files that are in no project, or that their project's results leave out.
// Those of a project that was not chosen, or that gave no full results, are left to what is said of the project.
func filesNotRun(head *tree, projects []*project, reports []report) []string {
	var files []string
	for _, file := range head.testFiles(".") {
		if owner, err := projectOf(projects, file); err == nil {
			listsAll := func(r report) bool { return r.project == owner && r.seen != nil }
			if !slices.ContainsFunc(reports, listsAll) {
				continue
			}
		}
		if !shownBy(reports, file) {
			files = append(files, file)
		}
	}
	return files
}

// tellFilesNotRun names the test files that did not run. Where nothing else ran, that is an error:
// "no tests" would be false, and counts as success.
func tellFilesNotRun(verdict *pb.Verdict, files []string) {
	switch {
	case len(files) == 0:
	case verdict.GetOutcome() == pb.Outcome_OUTCOME_NO_TESTS:
		verdict.Outcome = pb.Outcome_OUTCOME_ERROR
		verdict.Detail = notRun + "no test ran, although there are some in " + listOf(files) +
			"; set tests.test in " + settingsFile + "."
	default:
		verdict.Notes = append(verdict.Notes, "The results show no test of these files: "+listOf(files)+".")
	}
}
