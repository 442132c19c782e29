package verify

import (
	"path"
	"regexp"
	"slices"

	"github.com/assaybot/assay/pkg/diff"
)

// maxProjects keeps one change from holding a worker for a day.
const maxProjects = 40

// affected splits projects into those to run and those to name as not run. A project
// runs when the change touches it, anything that it needs, or anything that it may use.
// A change outside every project could matter to any, so then they all run.
func affected(projects []*project, changes []diff.File) (chosen, others []*project) {
	touched := touchedPaths(changes)
	touches := func(dir string) bool {
		return slices.ContainsFunc(touched, func(file string) bool { return within(file, dir) })
	}
	own := slices.DeleteFunc(slices.Clone(projects), func(p *project) bool { return p.incidental })
	nested := slices.DeleteFunc(slices.Clone(own), func(p *project) bool { return p.dir == "." || p.optional })
	// A file that only the root's project holds may as well be shared by all.
	unsure := len(touched) == 0 || slices.ContainsFunc(touched, func(file string) bool { return !covers(nested, file) })
	runs := map[*project]bool{}
	changed := slices.DeleteFunc(slices.Clone(touched), isInert)
	for _, p := range own {
		altered := slices.ContainsFunc(builtFrom(p, own), touches)
		if p.onlyFor != "" {
			isOwnCode := func(file string) bool { return within(file, p.dir) && named(file, p.onlyFor) }
			altered = slices.ContainsFunc(touched, isOwnCode)
		}
		runs[p] = altered || unsure && !p.optional
		if altered && p.dir != "." {
			changed = append(changed, p.dir)
		}
	}
	addPossibleUsers(runs, own, changed)
	for _, p := range projects {
		switch {
		case runs[p]:
			chosen = append(chosen, p)
		case !p.incidental || touches(p.dir) && !named(p.dir, "test", "tests"):
			others = append(others, p)
		}
	}
	return chosen, others
}

func touchedPaths(changes []diff.File) []string {
	var touched []string
	for _, file := range changes {
		touched = append(touched, file.Path)
		if file.OldPath != "" && file.OldPath != file.Path {
			touched = append(touched, file.OldPath)
		}
	}
	return touched
}

// addPossibleUsers marks the projects that may use a changed path, directly or through one another.
// One that cannot run is left out, since a mere doubt would then end every verdict as an error.
func addPossibleUsers(runs map[*project]bool, projects []*project, changed []string) {
	for len(changed) > 0 {
		var next []string
		for _, p := range projects {
			if !runs[p] && p.unsupported == "" && p.mayUse(changed) {
				runs[p] = true
				next = append(next, p.dir)
			}
		}
		changed = next
	}
}

// builtFrom lists a project's folder and all that it needs, directly or through other projects.
func builtFrom(p *project, all []*project) []string {
	paths := append([]string{p.dir}, p.needs...)
	for i := 1; i < len(paths); i++ {
		for _, other := range all {
			if !within(paths[i], other.dir) && !within(other.dir, paths[i]) {
				continue
			}
			for _, need := range other.needs {
				if !slices.Contains(paths, need) {
					paths = append(paths, need)
				}
			}
		}
	}
	return paths
}

var outwardPath = regexp.MustCompile(`\.\.(/[^\s"'\[\]<>,;#:*]*|["'])`)

// pathsNamedIn finds what a project's manifests refer to outside its folder.
// Every ecosystem writes a local dependency as a relative path, so one rule serves all.
func pathsNamedIn(t *tree, dir string, manifests ...string) []string {
	var paths []string
	for _, file := range t.under(dir) {
		if !named(file, manifests...) {
			continue
		}
		for _, match := range outwardPath.FindAllStringSubmatch(t.read(file), -1) {
			target := path.Join(path.Dir(file), "..")
			if match[1][0] == '/' {
				target = path.Join(target, match[1])
			}
			// An import leaves out the file's extension.
			folder := path.Dir(target)
			if !t.dirs[target] && !t.has(target) && folder != "." && named(file, scriptFiles...) {
				target = folder
			}
			if !within(target, dir) && (t.dirs[target] || t.has(target)) {
				paths = append(paths, target)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (j *job) noteNotRun(projects []*project) {
	var unaffected, incidental []string
	for _, p := range projects {
		if p.incidental || p.optional && isIncidental(p.dir, p.ecosystem.name) {
			incidental = append(incidental, p.name())
		} else {
			unaffected = append(unaffected, p.name())
		}
	}
	if len(unaffected) > 0 {
		j.notef("Not run, because the change does not affect them: %s.", listOf(unaffected))
	}
	if len(incidental) > 0 {
		j.notef("Not run, because they look like samples or other people's code: %s.", listOf(incidental))
	}
}
