package verify

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

const nodeTools = depsDir + "/node"

func node() ecosystem {
	return ecosystem{
		name:    "node",
		markers: []string{"package.json"},
		tool:    "npm",
		plan:    planNode,
		inputs: []string{
			"package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "pnpm-lock.yaml",
			"pnpm-workspace.yaml",
			".pnpmfile.cjs", "yarn.lock", ".yarnrc", ".yarnrc.yml", "*.patch", "*.tgz",
		},
		env: "export PATH=" + nodeTools + "/bin:$PATH YARN_GLOBAL_FOLDER=" + depsDir + "/yarn YARN_ENABLE_TELEMETRY=0 " +
			"npm_config_update_notifier=false npm_config_audit=false npm_config_fund=false",
		offlineEnv: "export npm_config_offline=true",
	}
}

type packageJSON struct {
	Scripts        map[string]string
	Engines        struct{ Node string }
	PackageManager string
	Workspaces     json.RawMessage
	Mocha          json.RawMessage
}

func readPackageJSON(t *tree, dir string) (manifest packageJSON, members []string) {
	// npm explains a malformed file better.
	_ = json.Unmarshal([]byte(t.read(dir, "package.json")), &manifest)
	var table struct{ Packages []string }
	_ = json.Unmarshal(manifest.Workspaces, &table.Packages)
	_ = json.Unmarshal(manifest.Workspaces, &table)
	_ = yaml.Unmarshal([]byte(t.read(dir, "pnpm-workspace.yaml")), &table)
	return manifest, table.Packages
}

// nodeManager is the commands of one package manager. No script runs online; rebuild runs them offline.
type nodeManager struct{ name, fetch, install, rebuild, inMembers string }

var managerVersion = regexp.MustCompile(`^(pnpm|yarn)@(\d+\.\d+\.\d+)`)

func nodeManagerOf(t *tree, dir string, manifest packageJSON) nodeManager {
	var name, version string
	if match := managerVersion.FindStringSubmatch(manifest.PackageManager); match != nil {
		name, version = match[1], match[2]
	}
	ifLocked := func(lock, flag string) string { return map[bool]string{true: flag}[t.has(dir, lock)] }
	switch {
	case name == "pnpm" || name == "" && t.has(dir, "pnpm-lock.yaml"):
		byLock := map[bool]string{true: "8", false: "10"}[strings.HasPrefix(t.read(dir, "pnpm-lock.yaml"), "lockfileVersion: '6")]
		return nodeManager{
			"pnpm", "pnpm@" + cmp.Or(version, byLock), "pnpm install --ignore-scripts", "pnpm rebuild -r",
			"pnpm -r --no-bail --if-present run",
		}
	case name == "yarn" && !strings.HasPrefix(version, "1.") || strings.Contains(t.read(dir, "yarn.lock"), "\n__metadata:"):
		return nodeManager{
			"yarn", "@yarnpkg/cli-dist@" + cmp.Or(version, "4"),
			"yarn install --mode=skip-build" + cmp.Or(ifLocked("yarn.lock", " --immutable"), " --no-immutable"),
			"yarn rebuild", "yarn workspaces foreach --all --topological run",
		}
	case name == "yarn" || t.has(dir, "yarn.lock") && !t.has(dir, "package-lock.json"):
		return nodeManager{
			"yarn", "yarn@" + cmp.Or(version, "1"),
			"yarn install --ignore-scripts" + ifLocked("yarn.lock", " --frozen-lockfile"), "npm rebuild", npmInMembers,
		}
	}
	verb := cmp.Or(ifLocked("package-lock.json", "ci"), ifLocked("npm-shrinkwrap.json", "ci"), "install")
	return nodeManager{"npm", "", "npm " + verb + " --ignore-scripts", "npm rebuild", npmInMembers}
}

const npmInMembers = "npm run --workspaces --if-present"

func planNode(t *tree, dir string) *project {
	if inNodeWorkspace(t, dir) {
		return nil
	}
	manifest, members := readPackageJSON(t, dir)
	manager := nodeManagerOf(t, dir, manifest)
	p := &project{
		image: "node:" + nodeVersion(t, dir, manifest), needs: pathsNamedIn(t, dir, "package.json"),
		install: manager.install, carry: carryNewFiles, reports: "*/" + nodeReport,
		// Native modules build against the image's own headers. A script that wants
		// the network fails here, and the tests show whether that matters.
		build: "npm_config_nodedir=/usr/local " + manager.rebuild + " || true",
	}
	p.copied = slices.Concat(localPackages(t, dir), p.needs, []string{path.Join(dir, ".yarn")})
	if manager.fetch != "" {
		p.prepare = "npm install --global --ignore-scripts --prefix " + nodeTools + " " + manager.fetch
	}
	command := func(script string) (run, text string) {
		if text = manifest.Scripts[script]; runsSomething(text) {
			return manager.name + " run " + script, text
		}
		text = ""
		for _, member := range markedDirs(t, []string{"package.json"}) {
			if inner, _ := readPackageJSON(t, member); isMember(member, dir, members) && inner.Scripts[script] != "" {
				run, text = manager.inMembers+" "+script, lines(text, inner.Scripts[script])
			}
		}
		return run, text
	}
	// An install would have run it. It often only sets up git's hooks, which fails here.
	if prepare := manifest.Scripts["prepare"]; prepare != "" &&
		(manifest.Scripts["build"] == "" || !strings.Contains(prepare, "build")) {
		p.build = lines(p.build, manager.name+" run prepare || true")
	}
	p.needs = append(p.needs, outwardImports(t, dir)...)
	build, _ := command("build")
	p.build = lines(p.build, build)
	test, text := command("test")
	p.single = nodeSingle(
		t, dir, manager, lines(text, strings.Join(slices.Sorted(maps.Values(manifest.Scripts)), "\n")),
	)
	switch {
	case text == "mocha" && !t.dirs[path.Join(dir, "test")] && !t.holds(dir, ".mocharc*") && manifest.Mocha == nil:
		// Mocha fails where it finds no files, and has no option not to.
	case test != "":
		p.test = always(withNodeReport(test, text, manager.name == "npm" || strings.HasPrefix(test, "npm")))
		p.wantReports = nodeReportsOf(text)
		early := moreAfterRunner.MatchString(text) || manifest.Scripts["posttest"] != "" || mayBail(t, dir)
		p.stopsEarly = func(string) bool { return early }
	case slices.ContainsFunc(t.under(dir), func(file string) bool { return IsTestFile(file) && named(file, scriptFiles...) }):
		p.unsupported = `package.json has no "test" script; add one, or set tests.test in ` + settingsFile
	case build == "" && !t.holds(dir, scriptFiles...):
		return nil // It only lists tools.
	}
	return p
}

var (
	scriptFiles = []string{"*.*js", "*.*ts", "*.[jt]sx"}
	bailOption  = regexp.MustCompile(`--bail\b|\s-b\b|\bbail["']?\s*:\s*(true|[1-9])`)
)

var placeholderScript = regexp.MustCompile(`^\s*((echo [^&|;>]*|true|exit 0|:)\s*(&&|;|$)\s*)*$|no test specified`)

// runsSomething tells a script from a placeholder, whose success shows nothing.
func runsSomething(script string) bool { return !placeholderScript.MatchString(script) }

// mayBail reports whether the runner may be set to stop at the first failure.
func mayBail(t *tree, dir string) bool {
	return slices.ContainsFunc(t.under(dir), func(file string) bool {
		return named(file, "package.json", ".mocharc*", "mocha.opts", "jest.config.*", "vite*.config.*") &&
			bailOption.MatchString(t.read(file))
	})
}

// outwardImports finds what a project's code takes from beside it, which no manifest need name. A large one may take
// anything.
func outwardImports(t *tree, dir string) []string {
	const mostFiles = 500
	switch {
	case dir == ".":
		return nil
	case len(t.under(dir)) > mostFiles:
		return []string{"."}
	}
	return pathsNamedIn(t, dir, append([]string{"tsconfig*.json"}, scriptFiles...)...)
}

func isMember(dir, root string, patterns []string) bool {
	member := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := doublestar.Match(path.Clean(pattern), relative(dir, root)); ok {
			member = !negated
		}
	}
	return member && dir != root && within(dir, root)
}

// inNodeWorkspace is also true of a package.json that only sets the module type of a folder.
func inNodeWorkspace(t *tree, dir string) bool {
	own, _ := readPackageJSON(t, dir)
	return slices.ContainsFunc(ancestors(dir), func(above string) bool {
		_, members := readPackageJSON(t, above)
		return isMember(dir, above, members) || t.has(above, "package.json") && len(own.Scripts) == 0
	})
}

var fileDependency = regexp.MustCompile(`"file:([^"]+)"`)

// localPackages lists the folders that pnpm and Yarn copy into node_modules.
func localPackages(t *tree, dir string) []string {
	var dirs []string
	for _, file := range t.under(dir) {
		if named(file, "package.json") {
			for _, match := range fileDependency.FindAllStringSubmatch(t.read(file), -1) {
				dirs = append(dirs, path.Join(path.Dir(file), match[1]))
			}
		}
	}
	return dirs
}

var nodeMajor = regexp.MustCompile(`^\s*(>=?|[v^~=]?)\s*(\d\d)\b`)

func nodeVersion(t *tree, dir string, manifest packageJSON) string {
	const usual = 22
	var declared []string
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		declared = append(declared, t.read(place, ".nvmrc"), t.read(place, ".node-version"))
	}
	// Of "^18 || ^20 || >=22", the last is the newest.
	declared = append(declared, manifest.Engines.Node[strings.LastIndex(manifest.Engines.Node, "|")+1:])
	for _, text := range declared {
		if match := nodeMajor.FindStringSubmatch(text); match != nil {
			major, _ := strconv.Atoi(match[2])
			if strings.HasPrefix(match[1], ">") && !strings.Contains(text, "<") {
				major = max(major, usual)
			}
			return strconv.Itoa(major)
		}
	}
	return strconv.Itoa(usual)
}
