package verify

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pythonManifest is what one folder declares, in whichever of Python's formats.
type pythonManifest struct {
	// groups holds requirements by extra or group; "" is those that are always needed.
	groups   map[string][]string
	forBuild []string
	// folders maps the names of packages in this repository, its own included, to where they are.
	folders   map[string]string
	isPackage bool
}

type pyproject struct {
	Build *struct {
		Requires []string
		Backend  string `toml:"build-backend"`
	} `toml:"build-system"`
	Project struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			Package *bool
			Dev     []string `toml:"dev-dependencies"`
			Sources map[string]any
		}
		Poetry poetryTable
	}
}

func readPythonManifest(t *tree, dir string) pythonManifest {
	var file pyproject
	t.readTOML(&file, dir, "pyproject.toml")
	m := pythonManifest{
		groups: map[string][]string{}, folders: map[string]string{canonical(file.Project.Name): dir},
		forBuild:  []string{"setuptools", "wheel"},
		isPackage: file.Build != nil || strings.Contains(t.read(dir, "setup.py"), "setup("),
	}
	if file.Build != nil && len(file.Build.Requires) > 0 {
		m.forBuild = slices.Concat(
			file.Build.Requires,
			[]string{"editables", "wheel"},
		) // Back ends ask for these only once they run.
	}
	m.add("", file.Project.Dependencies...)
	m.add("dev", file.Tool.UV.Dev...)
	for _, name := range slices.Sorted(maps.Keys(file.Project.Extras)) {
		m.add(name, file.Project.Extras[name]...)
	}
	for _, name := range slices.Sorted(maps.Keys(file.Groups)) {
		m.add(name, expandGroup(file.Groups, name, map[string]bool{})...)
	}
	m.addUVSources(t, dir, file.Tool.UV.Sources)
	m.addPoetry(dir, file.Tool.Poetry)
	// Pipenv writes its tables as Poetry does.
	var pipfile struct {
		Packages map[string]any
		Dev      map[string]any `toml:"dev-packages"`
	}
	t.readTOML(&pipfile, dir, "Pipfile")
	m.addPoetry(dir, poetryTable{Dependencies: pipfile.Packages, Dev: pipfile.Dev})
	m.addSetuptools(t.read(dir, "setup.cfg"), t.read(dir, "setup.py"))
	if file.Build != nil && strings.HasPrefix(file.Build.Backend, "poetry") {
		m.isPackage = file.Tool.Poetry.hasPackage(t, dir, file.Project.Name)
	}
	if file.Tool.UV.Package != nil {
		m.isPackage = *file.Tool.UV.Package
	}
	return m
}

func (m *pythonManifest) add(group string, requirements ...string) {
	m.groups[canonical(group)] = append(m.groups[canonical(group)], requirements...)
}

func (m *pythonManifest) testGroups() []string {
	if slices.ContainsFunc(testGroups, func(name string) bool { return len(m.groups[name]) > 0 }) {
		return testGroups
	}
	return devGroups
}

func expandGroup(groups map[string][]any, name string, seen map[string]bool) []string {
	if seen[name] {
		return nil
	}
	seen[name] = true
	var requirements []string
	for _, entry := range groups[name] {
		if text, ok := entry.(string); ok {
			requirements = append(requirements, text)
		} else {
			requirements = append(requirements, expandGroup(groups, field(entry, "include-group"), seen)...)
		}
	}
	return requirements
}

// field reads a string from a TOML table, if that is what it is given.
func field(table any, key string) string {
	fields, _ := table.(map[string]any)
	text, _ := fields[key].(string)
	return text
}

// addUVSources finds local packages. A workspace's members may be named in its root's file alone.
func (m *pythonManifest) addUVSources(t *tree, dir string, sources map[string]any) {
	for name, source := range sources {
		if folder := field(source, "path"); folder != "" && t.dirs[path.Join(dir, folder)] {
			m.folders[canonical(name)] = path.Join(dir, folder)
		}
	}
	places := append([]string{dir}, ancestors(dir)...)
	root := slices.IndexFunc(places, func(place string) bool {
		return strings.Contains(t.read(place, "pyproject.toml"), "[tool.uv.workspace]")
	})
	if root < 0 {
		return
	}
	for _, member := range markedDirs(t, []string{"pyproject.toml"}) {
		if within(member, places[root]) && !isIncidental(member, "python") {
			var file pyproject
			t.readTOML(&file, member, "pyproject.toml")
			m.folders[canonical(file.Project.Name)] = member
		}
	}
}

type poetryTable struct {
	Name         string
	PackageMode  *bool `toml:"package-mode"`
	Packages     []any
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Group        map[string]struct{ Dependencies map[string]any }
}

// hasPackage is false for the many applications that name Poetry's back end and have nothing for it to build.
func (p poetryTable) hasPackage(t *tree, dir, projectName string) bool {
	module := strings.ReplaceAll(canonical(cmp.Or(p.Name, projectName)), "-", "_")
	found := len(p.Packages) > 0 || t.dirs[path.Join(dir, module)] || t.dirs[path.Join(dir, "src", module)] ||
		t.has(dir, module+".py")
	return found && (p.PackageMode == nil || *p.PackageMode)
}

func (m *pythonManifest) addPoetry(dir string, p poetryTable) {
	add := func(group string, dependencies map[string]any) {
		for _, name := range slices.Sorted(maps.Keys(dependencies)) {
			if folder := field(dependencies[name], "path"); folder != "" {
				m.folders[canonical(name)] = path.Join(dir, folder)
			}
			if table, _ := dependencies[name].(map[string]any); name != "python" && table["optional"] != true {
				m.add(group, poetryRequirement(name, dependencies[name]))
			}
		}
	}
	add("", p.Dependencies)
	// Poetry installs its development groups together.
	add("test", p.Dev)
	for _, group := range slices.Concat(testGroups, devGroups) {
		add("test", p.Group[group].Dependencies)
	}
}

func poetryRequirement(name string, value any) string {
	table, _ := value.(map[string]any)
	if extras, ok := table["extras"].([]any); ok {
		name += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
	}
	if git := field(table, "git"); git != "" {
		return name + " @ git+" + git + "@" + cmp.Or(
			field(table, "rev"), field(table, "tag"), field(table, "branch"), "HEAD",
		)
	}
	version, _ := value.(string)
	requirement := name + poetryRange(strings.TrimSpace(cmp.Or(version, field(table, "version"))))
	if markers := field(table, "markers"); markers != "" {
		requirement += " ; " + markers
	}
	return requirement
}

// poetryRange writes Poetry's carets and tildes as pip does.
func poetryRange(version string) string {
	switch {
	case version == "" || version == "*" || strings.Contains(version, "|"):
		return ""
	case version[0] >= '0' && version[0] <= '9':
		return "==" + version
	case version[0] != '^' && version[0] != '~' || strings.HasPrefix(version, "~="):
		return version
	}
	parts := strings.Split(strings.TrimSpace(version[1:]), ".")
	bumped := min(1, len(parts)-1)
	if version[0] == '^' {
		bumped = slices.IndexFunc(parts[:len(parts)-1], func(part string) bool { return part != "0" })
		bumped = (bumped + len(parts)) % len(parts)
	}
	n, err := strconv.Atoi(parts[bumped])
	if err != nil {
		return ">=" + version[1:]
	}
	return ">=" + version[1:] + ",<" + strings.Join(append(parts[:bumped], strconv.Itoa(n+1)), ".")
}

var (
	cfgOption    = regexp.MustCompile(`(?m)^\[(.*)\]|^([\w.-]+)[ \t]*=(.*(?:\n+[ \t]+.*)*)`)
	pythonString = regexp.MustCompile(`#.*|"([^"\n]*)"|'([^'\n]*)'`)
)

// addSetuptools reads setup.cfg, and the lists that setup.py spells out. What setup.py computes is missed.
func (m *pythonManifest) addSetuptools(cfg, script string) {
	keywords := map[string]string{"install_requires": "", "tests_require": "test"}
	section := ""
	for _, match := range cfgOption.FindAllStringSubmatch(strings.ReplaceAll(cfg, "\r", ""), -1) {
		section = cmp.Or(match[1], section)
		group, ok := keywords[match[2]]
		if section == "options.extras_require" {
			group, ok = match[2], true
		}
		for line := range strings.Lines(match[3]) {
			line = strings.TrimSpace(pipComment.ReplaceAllString(line, ""))
			if ok && line != "" && !strings.HasPrefix(line, "file:") {
				m.add(group, line)
			}
		}
	}
	m.add("", pythonList(script, `install_requires\s*=`)...)
	m.add("test", pythonList(script, `tests_require\s*=`)...)
	for _, group := range slices.Concat(testGroups, devGroups) {
		m.add(group, pythonList(script, `['"]`+group+`['"]\s*:`)...)
	}
}

// pythonList returns the strings of the list that follows a prefix, there or in a variable.
func pythonList(script, prefix string) []string {
	const list = `\s*[\[(]((?:#.*|"[^"\n]*"|'[^'\n]*'|[\s,])*)[\])]`
	if variable := regexp.MustCompile(prefix + `\s*(\w+)`).FindStringSubmatch(script); variable != nil {
		prefix = `(?m)^\s*` + variable[1] + `\s*=`
	}
	match := regexp.MustCompile(prefix + list).FindStringSubmatch(script)
	if match == nil {
		return nil
	}
	var items []string
	for _, item := range pythonString.FindAllStringSubmatch(match[1], -1) {
		if text := item[1] + item[2]; text != "" {
			items = append(items, text)
		}
	}
	return items
}
