package verify

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// testGroups are the usual names of the extras, groups and requirements files
// that tests need. The last two, which also bring linters, serve when no other exists.
var (
	testGroups = []string{"test", "tests", "testing"}
	devGroups  = []string{"dev", "develop"}
)

// pythonNeeds is what a Python project needs, read without running any of it.
// requirements files, pyproject.toml, and uv's and Poetry's locks all become input for pip.
type pythonNeeds struct {
	tree *tree
	// files holds each requirements file with its includes written out. They are
	// installed one by one, because one line with a hash makes pip demand one of every line.
	files []string
	// The lines of three more such files.
	declared, forBuild, constraints []string
	// local lists the repository's folders that are needed, and packages those of them to build.
	local, packages []string
	seen            map[string]bool
}

func readPythonNeeds(t *tree, dir string) *pythonNeeds {
	n := &pythonNeeds{tree: t, seen: map[string]bool{}}
	n.addFiles(dir, "requirements.txt")
	for _, groups := range [][]string{testGroups, devGroups} {
		before := len(n.files)
		for _, group := range groups {
			n.addFiles(dir, "requirements-"+group+".txt", "requirements_"+group+".txt", group+"-requirements.txt",
				group+"_requirements.txt", "requirements/"+group+".txt", group+"/requirements.txt")
		}
		if len(n.files) > before {
			break
		}
	}
	n.addProject(dir, nil, true)
	n.addLock(dir)
	return n
}

func (n *pythonNeeds) addFiles(dir string, names ...string) {
	for _, name := range names {
		if n.tree.has(dir, name) {
			n.files = append(n.files, lines(n.flatten(dir, path.Join(dir, name))...))
		}
	}
}

var (
	pipComment = regexp.MustCompile(`(^|\s)#.*`)
	pipInclude = regexp.MustCompile(`^(-r|--requirement|-c|--constraint)[\s=]*(\S+)$`)
	// As in "-e .[test]", "../lib" and "lib @ file:../lib".
	pipLocal = regexp.MustCompile(
		`^(?:(?:-e|--editable)[\s=]*|[\w.-]+\s*@\s*)?(?:file:(?://)?)?([\w.][^\s\[;#]*)(?:#\S*)?(?:\[(.*?)\])?\s*(?:;.*)?$`,
	)
)

func (n *pythonNeeds) flatten(dir, file string) []string {
	if n.seen[file] {
		return nil
	}
	n.seen[file] = true
	var flat []string
	text := strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(n.tree.read(file))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(pipComment.ReplaceAllString(line, ""))
		include := pipInclude.FindStringSubmatch(line)
		switch {
		case include == nil || !n.tree.has(path.Dir(file), include[2]):
			if !n.addIfLocal(dir, line) {
				flat = append(flat, line)
			}
		case strings.Contains(include[1], "-c"):
			// Written out, they would be installed; pip reads them from the source.
			name := path.Join(path.Dir(file), include[2])
			flat = append(flat, fmt.Sprintf("-c %q # %s", path.Join(sourceDir, name), n.tree.files[name].Blob))
		default:
			flat = append(flat, n.flatten(dir, path.Join(path.Dir(file), include[2]))...)
		}
	}
	return flat
}

// addIfLocal keeps a folder of the repository from pip, which would run its build hooks online.
func (n *pythonNeeds) addIfLocal(dir, requirement string) bool {
	match := pipLocal.FindStringSubmatch(requirement)
	if match == nil || !n.tree.dirs[path.Join(dir, match[1])] {
		return false
	}
	if requirement[0] != '-' && !strings.ContainsAny(requirement, "/@") && requirement[0] != '.' {
		return false // A bare name is a package's, even if a folder shares it.
	}
	n.addProject(path.Join(dir, match[1]), splitExtras(match[2]), false)
	return true
}

func splitExtras(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

var requirementName = regexp.MustCompile(`^\s*([\w.-]+)\s*(?:\[(.*?)\])?`)

// addProject adds a folder's declared dependencies, and those of its tests if it is the one under test.
func (n *pythonNeeds) addProject(dir string, extras []string, underTest bool) {
	visit := fmt.Sprint("project ", dir, extras, underTest)
	if n.seen[visit] {
		return
	}
	n.seen[visit] = true
	m := readPythonManifest(n.tree, dir)
	if !underTest {
		n.local = append(n.local, dir)
	}
	if (m.isPackage || !underTest) && !slices.Contains(n.packages, dir) {
		n.packages, n.forBuild = append(n.packages, dir), append(n.forBuild, m.forBuild...)
	}
	if underTest {
		extras = m.testGroups()
	}
	wanted := slices.Clone(m.groups[""])
	for _, extra := range extras {
		wanted = append(wanted, m.groups[canonical(extra)]...)
	}
	for _, requirement := range wanted {
		match := requirementName.FindStringSubmatch(requirement)
		if match != nil && m.folders[canonical(match[1])] != "" {
			n.addProject(m.folders[canonical(match[1])], splitExtras(match[2]), false)
		} else if !n.addIfLocal(dir, requirement) {
			n.declared = append(n.declared, requirement)
		}
	}
}

var nameSeparators = regexp.MustCompile(`[-_.]+`)

func canonical(name string) string {
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

// addLock pins what the nearest lock file pins. A package that it has in several
// versions, for several platforms, is left to pip.
func (n *pythonNeeds) addLock(dir string) {
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		var lock struct {
			Package []struct {
				Name, Version string
				Source        map[string]any
			}
		}
		for _, name := range []string{"pdm.lock", "poetry.lock", "uv.lock"} {
			n.tree.readTOML(&lock, place, name)
		}
		versions := map[string]int{}
		for _, p := range lock.Package {
			versions[p.Name]++
		}
		for _, p := range lock.Package {
			if versions[p.Name] == 1 &&
				(len(p.Source) == 0 || p.Source["registry"] != nil || p.Source["type"] == "legacy") {
				n.constraints = append(n.constraints, p.Name+"=="+p.Version)
			}
		}
		if len(lock.Package) > 0 {
			return
		}
	}
}

func (n *pythonNeeds) installScript() string {
	var script []string
	install := func(content, options string) {
		if content != "" {
			script = append(
				script, writeFile("/tmp/requirements.txt", content), pipInstall+" -r /tmp/requirements.txt"+options,
			)
		}
	}
	install(lines(n.forBuild...), "")
	for _, file := range n.files {
		install(file, "")
	}
	script = append(script, writeFile("/tmp/constraints.txt", lines(n.constraints...)))
	install(lines(append(n.declared, "pytest")...), " -c /tmp/constraints.txt")
	return lines(script...)
}
