package verify

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
)

func golang() ecosystem {
	return ecosystem{
		name:       "go",
		markers:    []string{"go.mod"},
		tool:       "go",
		plan:       planGo,
		inputs:     []string{"go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"},
		env:        "export GOPATH=" + depsDir + "/go GOCACHE=" + depsDir + "/go-build GOTOOLCHAIN=local GOFLAGS='-modcacherw -buildvcs=false'",
		offlineEnv: "export GOPROXY=off GOSUMDB=off",
	}
}

// Compiling runs none of a package's code, and spares every later run the standard library and the dependencies.
const installGo = `[ -f vendor/modules.txt ] || go mod download
go list -e -deps -test -f '{{if or .Standard (and .Module .Module.Version)}}{{.ImportPath}}{{end}}' ./... 2>/dev/null |
	grep -v ' ' | xargs go build testing >/dev/null 2>&1 || true
rm -rf "$GOPATH/pkg/mod/cache/vcs"`

var goVersion = regexp.MustCompile(`(?m)^(?:go |toolchain go)1\.(\d+)`)

func planGo(t *tree, dir string) *project {
	if !t.holds(dir, "*.go") {
		return nil
	}
	manifest := t.read(dir, "go.mod")
	p := &project{needs: pathsNamedIn(t, dir, "go.mod"), install: installGo, parse: parseGoTest}
	declared := manifest
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		if t.has(place, "go.work") {
			declared = lines(manifest, t.read(place, "go.work"))
			p.joinGoWorkspace(t, dir, place)
			break
		}
	}
	minor := 22 // go.mod names the oldest version that will do, and much older images are of little use.
	for _, match := range goVersion.FindAllStringSubmatch(declared, -1) {
		n, _ := strconv.Atoi(match[1])
		minor = max(minor, n)
	}
	p.image = fmt.Sprintf("golang:1.%d", minor)
	p.single = single{"go test", func(file, name string) (typed, script string) {
		typed = "go test " + word("./"+path.Dir(file)) + " -run " + word("^"+regexp.QuoteMeta(name)+"$")
		return typed, lines(p.prepare, typed+" -json -count=1 -timeout=0 -vet=off")
	}}
	p.test = func(only []testCase) string {
		command := lines(p.prepare, "go test -json -count=1 -timeout=0")
		if names := selectors(only); names != nil {
			command += " -run " + quote("^("+strings.Join(names, "|")+")$")
		}
		return command + " ./..."
	}
	return p
}

// joinGoWorkspace makes a module depend on the others of its workspace: any may import any.
func (p *project) joinGoWorkspace(t *tree, dir, root string) {
	work, err := modfile.ParseWork("go.work", []byte(t.read(root, "go.work")), nil)
	if err != nil {
		return
	}
	var members []string
	for _, use := range work.Use {
		members = append(members, path.Join(root, use.Path))
	}
	if slices.Contains(members, dir) {
		p.needs = append(p.needs, members...)
		return
	}
	p.prepare = "export GOWORK=off"
	p.install = lines(p.prepare, p.install)
}

// goPackageOf gives the import path of a file's package.
func goPackageOf(p *project, file string) string {
	module := modfile.ModulePath([]byte(p.tree.read(p.dir, "go.mod")))
	return path.Join(module, path.Dir(relative(file, p.dir)))
}

// goResults follows the events of `go test -json`.
type goResults struct {
	cases []testCase
	log   strings.Builder
	// running holds the output of each test that has not ended, by package. A package's own is under "".
	running map[string]map[string]*strings.Builder
	// failing holds the packages and tests under which a failure is already recorded.
	failing map[string]bool
	// subtests tells, for each test that has any, whether one of them was not skipped.
	subtests map[string]bool
	built    map[string]*strings.Builder
}

type goEvent struct{ Action, Package, Test, Output, ImportPath, FailedBuild string }

func parseGoTest(output string) ([]testCase, string) {
	r := &goResults{
		running: map[string]map[string]*strings.Builder{}, failing: map[string]bool{},
		subtests: map[string]bool{}, built: map[string]*strings.Builder{},
	}
	for line := range strings.Lines(output) {
		var event goEvent
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &event) != nil {
			r.log.WriteString(line)
			continue
		}
		if r.running[event.Package] == nil {
			r.running[event.Package] = map[string]*strings.Builder{}
		}
		r.follow(event)
	}
	for _, pkg := range slices.Sorted(maps.Keys(r.running)) {
		r.log.WriteString(r.unfinished(pkg))
	}
	return r.cases, r.log.String()
}

func (r *goResults) follow(e goEvent) {
	switch e.Action {
	case "build-output":
		r.log.WriteString(e.Output)
		builderFor(r.built, e.ImportPath).WriteString(e.Output)
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") || strings.HasPrefix(e.Output, "=== RUN") {
			builderFor(r.running[e.Package], e.Test).WriteString(e.Output)
		}
	case "pass", "skip", "fail":
		if e.Test == "" {
			r.endPackage(e)
		} else {
			r.endTest(e)
		}
	}
}

var goBanner = regexp.MustCompile(`(?m)^\s*(=== RUN|--- FAIL|--- SKIP).*\n`)

func (r *goResults) endTest(e goEvent) {
	output := builderFor(r.running[e.Package], e.Test).String()
	delete(r.running[e.Package], e.Test)
	top, _, _ := strings.Cut(e.Test, "/")
	c := testCase{name: e.Package + "." + e.Test, selector: regexp.QuoteMeta(top), group: e.Package}
	// When a process exits with zero, Go passes the test that was running, and never starts the later ones.
	if e.Action == "pass" && strings.HasPrefix(output, "=== RUN") && !strings.Contains(output, "--- PASS") {
		c.status, c.whole, c.message = failed, true, "The test program ended early."
	}
	if ran, has := r.subtests[c.name]; has && !ran && e.Action == "pass" {
		e.Action = "skip" // Go passes a test whose subtests were all skipped.
	}
	if strings.Contains(e.Test, "/") {
		parent := e.Package + "." + path.Dir(e.Test)
		r.subtests[parent] = r.subtests[parent] || e.Action != "skip"
	}
	switch e.Action {
	case "skip":
		c.status, c.message = skipped, goBanner.ReplaceAllString(output, "")
	case "fail":
		r.log.WriteString(output)
		c.status, c.message, c.trace = failed, goBanner.ReplaceAllString(output, ""), output
		// A panic ends the package's process, so its later tests never ran.
		c.whole = strings.Contains(output, "\npanic: ")
		r.failing[e.Package], r.failing[e.Package+"."+path.Dir(e.Test)] = true, true
		if r.failing[c.name] && strings.TrimSpace(c.message) == "" {
			return // Its subtest says it all.
		}
	}
	r.cases = append(r.cases, c)
}

func (r *goResults) endPackage(e goEvent) {
	builderFor(r.running[e.Package], "")
	brokeOff := len(r.running[e.Package]) > 1 // A test began and never ended.
	output := r.unfinished(e.Package)
	r.log.WriteString(output)
	if e.Action == "fail" && (brokeOff || !r.failing[e.Package]) {
		output = builderFor(r.built, e.FailedBuild).String() + output
		r.cases = append(
			r.cases,
			testCase{name: e.Package, group: e.Package, status: failed, whole: true, message: output, trace: output},
		)
	}
}

// unfinished takes the output of a package's tests that never ended, and then its own.
func (r *goResults) unfinished(pkg string) string {
	var output strings.Builder
	for _, test := range slices.Backward(slices.Sorted(maps.Keys(r.running[pkg]))) {
		output.WriteString(r.running[pkg][test].String())
	}
	delete(r.running, pkg)
	return output.String()
}

func builderFor(builders map[string]*strings.Builder, key string) *strings.Builder {
	if builders[key] == nil {
		builders[key] = &strings.Builder{}
	}
	return builders[key]
}
