package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxReachFiles bounds the reading of one project. A larger one may use anything.
const maxReachFiles = 2000

// climbsOut matches code that goes up the folders, or alters where imports are found, without naming its goal.
var climbsOut = regexp.MustCompile(strings.Join([]string{
	"([\"'`/=]|cd |-e |=> )\\.\\./?([\"'`*${%<,;\\s]|$)",
	`\s\.\./[*$]`,
	`sys\.path|addsitedir|syspath_prepend|PYTHONPATH|NODE_PATH`,
	`\.parent\.parent|\.parents\b|\.parent\(\)|\.ancestors\(\)|pardir|getParent`,
	`dirname\(.*dirname\(|Dir\(.*Dir\(`,
}, "|"))

var (
	// inertFiles cannot make a project use another.
	inertFiles = []string{
		"*.md", "*.rst", "LICENSE*", "*.lock", "*-lock.*", "go.sum", ".gitignore",
		"*.png", "*.jpg", "*.jpeg", "*.gif", "*.ico", "*.svg", "*.webp", "*.pdf", "*.woff*", "*.ttf",
	}
	// inheritedFiles are the settings that tools look for in the folders above a project.
	inheritedFiles = []string{
		"conftest.py", "*.ini", "pyproject.toml", "setup.cfg", "tsconfig*.json", "*.config.*", "package.json",
	}
)

func isInert(file string) bool { return named(file, inertFiles...) }

// outlook is what a project's files show of what it may use outside its folder.
type outlook struct {
	// anything means that the files climb out of the folder, or could not all be read.
	anything bool
	// names are those of the repository's files and folders beside or above the project that its files mention.
	names map[string]bool
}

// lookOut reads a project's files. A test can reach any file of the repository with no word in a manifest,
// but it has to name the way there, or to climb.
func lookOut(p *project) outlook {
	t := p.tree
	files := slices.DeleteFunc(slices.Clone(t.under(p.dir)), isInert)
	if len(files) > maxReachFiles {
		return outlook{anything: true}
	}
	above, neighbours := ancestors(p.dir), map[string]bool{}
	for _, file := range t.paths {
		if !within(file, p.dir) {
			neighbours[turning(p.dir, file)] = true
		}
		// The settings above a sample are those of the project around it.
		if !p.optional && slices.Contains(above, path.Dir(file)) && named(file, inheritedFiles...) {
			files = append(files, file)
		}
	}
	names := map[string]bool{}
	for _, file := range files {
		text, ok := t.scan(file)
		if !ok || climbsOut.MatchString(text) {
			return outlook{anything: true}
		}
		for name := range neighbours {
			if !names[name] && mentions(text, name) {
				names[name] = true
			}
		}
	}
	return outlook{names: names}
}

// turning is the first name on the way to a file that is not on the way to dir, without its extension.
func turning(dir, file string) string {
	for _, above := range ancestors(dir) {
		if within(file, above) {
			name, _, _ := strings.Cut(relative(file, above), "/")
			if stem := strings.TrimSuffix(name, path.Ext(name)); stem != "" {
				return stem
			}
			return name
		}
	}
	return ""
}

// mentions reports whether a text has a name that is not part of a longer word.
func mentions(text, name string) bool {
	isLetter := func(i int) bool { return i >= 0 && i < len(text) && nameWord.MatchString(text[i:i+1]) }
	for from := 0; name != ""; {
		at := strings.Index(text[from:], name)
		if at < 0 {
			break
		}
		at += from
		if !isLetter(at-1) && !isLetter(at+len(name)) {
			return true
		}
		from = at + 1
	}
	return false
}

// mayUse reports whether a project's files leave it open that it uses one of the paths.
func (p *project) mayUse(paths []string) bool {
	if p.outlook == nil {
		p.outlook = new(lookOut(p))
	}
	return slices.ContainsFunc(paths, func(name string) bool {
		return p.outlook.anything || p.outlook.names[turning(p.dir, name)]
	})
}
