package verify

import (
	"cmp"
	"slices"
)

const (
	settingsFile = ".github/assay.yml"
	// ownTests is the name of a project that runs the repository's own command.
	ownTests = "tests.test"
)

// ecosystem is one language's way to install, build and test. Each has a file of its own.
type ecosystem struct {
	name string
	// markers are the names of the files that make a folder a project.
	markers []string
	// inputs are the names of the files that decide what is installed, beside the install script.
	inputs []string
	// tool is the program that the install script needs.
	tool string
	// env and offlineEnv are shell lines, for both phases and for the test phase.
	env, offlineEnv string
	// plan returns nil where a marker starts no project, as in a member of a workspace.
	plan func(t *tree, dir string) *project
}

func ecosystems() []ecosystem {
	return []ecosystem{python(), golang(), rust(), java(), node()}
}

// carry says what travels from the install phase to the tests.
type carry int

const (
	// carryDependencies takes depsDir alone.
	carryDependencies carry = iota
	// carryNewFiles adds what the install put among the sources, such as node_modules.
	carryNewFiles
	// carryEverything takes the sources as the install left them, and the home folder.
	carryEverything
)

// project is a folder of one revision and the shell scripts that verify it, which run in that folder.
type project struct {
	ecosystem
	tree  *tree
	dir   string
	image string
	// needs lists the paths outside dir that the project is built from.
	needs []string
	// unsupported, if set, is why the project cannot run and which settings would help.
	unsupported string
	// incidental projects, such as fixtures, never run. Optional ones, such as examples
	// with tests, run only when the change touches them or something that they may use.
	incidental, optional bool
	// onlyFor, if set, is a pattern for the names of the only files in dir whose change makes the project run.
	onlyFor string
	// outlook is read when it is first needed.
	outlook *outlook

	// prepare comes before install, or before the repository's own install command.
	prepare, install string
	carry            carry
	// copied lists the folders whose content the install copies, and so depends on.
	copied []string

	build string
	// test runs at least the given tests, or all of them for none, and bears with
	// any that do not exist. It is nil in a project that has no tests.
	test   func(only []testCase) string
	single single
	// emptyStatus is the exit status of a run that found no tests.
	emptyStatus int
	// stopsEarly, if set, tells from a failed run's output that some of its steps may not have run.
	stopsEarly func(output string) bool
	// offlineMiss is what the build tool prints when it wants something that the install did not fetch.
	offlineMiss string
	// reports is a pattern, as for find -path, of the result files written outside reportsDir.
	reports string
	// wantReports is how many result files a run has to leave. Zero means that the exit status may be all there is.
	wantReports int
	// parse reads results from the output instead of from files, and gives the output as people know it.
	parse func(output string) (cases []testCase, log string)
}

func (p *project) name() string {
	if p.dir == "." {
		return p.ecosystem.name
	}
	return p.dir + " (" + p.ecosystem.name + ")"
}

func always(script string) func([]testCase) string {
	return func([]testCase) string { return script }
}

// projects finds what there is to run in a revision, and applies the settings to it.
func (j *job) projects(t *tree) ([]*project, error) {
	found := detect(t)
	for _, p := range found {
		p.image = cmp.Or(j.Settings.Image, j.options.Images[p.ecosystem.name], p.image)
	}
	if j.Settings.Install != "" || j.Settings.Test != "" {
		found = j.configured(t, found)
	}
	return found, t.err
}

// counterpart finds a project in another revision. It is nil where that has none.
func (j *job) counterpart(t *tree, p *project) (*project, error) {
	all, err := j.projects(t)
	i := slices.IndexFunc(all, func(other *project) bool { return other.name() == p.name() })
	if err != nil || i < 0 || all[i].unsupported != "" {
		return nil, err
	}
	return all[i], nil
}

func detect(t *tree) []*project {
	var found []*project
	for _, e := range ecosystems() {
		for _, dir := range markedDirs(t, e.markers) {
			if isIncidental(dir, e.name) {
				found = append(found, &project{ecosystem: e, tree: t, dir: dir, incidental: true})
			} else if p := e.plan(t, dir); p != nil {
				p.ecosystem, p.tree, p.dir = e, t, dir
				found = append(found, p)
			}
		}
	}
	found = append(found, loosePython(t, found)...)
	found = append(found, unsupportedProjects(t, found)...)
	found = withTestedSamples(t, found)
	slices.SortStableFunc(
		found, func(a, b *project) int { return cmp.Compare(len(ancestors(a.dir)), len(ancestors(b.dir))) },
	)
	return found
}

// configured applies the repository's own commands. They run at the root, and
// what they leave open comes from the project that was detected there.
func (j *job) configured(t *tree, found []*project) []*project {
	foreign := slices.DeleteFunc(slices.Clone(found), func(p *project) bool { return p.tool != "" || p.dir == "." })
	samples := slices.DeleteFunc(slices.Clone(found), func(p *project) bool { return p.tool == "" || !p.optional })
	found = slices.DeleteFunc(found, func(p *project) bool { return p.incidental || p.optional || p.tool == "" })
	p := &project{tree: t, dir: ".", image: j.Settings.Image}
	var rest []*project
	switch {
	case len(found) > 0 && found[0].dir == ".":
		p, rest = found[0], slices.Concat(found[1:], samples, foreign)
	case len(found) > 0:
		p.ecosystem, p.image, p.prepare = found[0].ecosystem, found[0].image, found[0].prepare
	}
	// The image may be one for another language altogether.
	for _, script := range []*string{&p.prepare, &p.install, &p.build} {
		if *script != "" && j.Settings.Image != "" {
			*script = lines("command -v "+p.tool+" >/dev/null || exit 0", *script)
		}
	}
	if j.Settings.Install != "" {
		p.install, p.carry = lines(
			subshell(p.prepare), ownCommand(j.Settings.Install), j.runnerInstall(p),
		), carryEverything
		p.prepare, p.build = "", ""
	}
	p.env, p.offlineEnv = "", ""
	for _, e := range ecosystems() {
		p.env, p.offlineEnv = lines(p.env, e.env), lines(p.offlineEnv, e.offlineEnv)
	}
	if j.Settings.Test != "" {
		j.useOwnTest(p)
		rest = nil
	}
	if p.image == "" || p.test == nil {
		p.unsupported = "no project was detected at the repository's root; set both tests.image and tests.test in " + settingsFile
	}
	return append([]*project{p}, rest...)
}

// runnerInstall adds the test runner where the repository chose how to install but not how to test.
func (j *job) runnerInstall(p *project) string {
	if j.Settings.Test == "" && p.ecosystem.name == "python" {
		return pipInstall + " pytest"
	}
	return ""
}
