package verify

import (
	"path"
	"regexp"
	"strings"
)

var (
	// callsPytest matches a command that starts pytest itself, so that Assay's request for a report reaches it.
	callsPytest = regexp.MustCompile(`(?m)(^|[;&(]|\s-m|\b(uv|poetry|pipenv|pdm) run|=\S*\s)\s*(\S*/)?pytest(\s|$)`)
	// These send pytest's report elsewhere, or run no test.
	divertsPytest = regexp.MustCompile(`junit|PYTEST_ADDOPTS|--version|--help`)
	// mayStopEarly matches a command in which one failure keeps later tests from running. It runs under `sh -e`.
	mayStopEarly = regexp.MustCompile(
		`\b(pytest|unittest|jest|vitest|mocha|rspec|phpunit|gotestsum|(go|cargo|npm|pnpm|yarn|run|make) test)` +
			`(\s[^|;&\n]*)?(&&|;|\n)\s*\S|\s(--bail|--?fail-?fast|--stop-on-\w+)\b`)
)

// useOwnTest makes a project run the repository's own test command.
func (j *job) useOwnTest(p *project) {
	command := j.Settings.Test
	p.ecosystem.name, p.unsupported = ownTests, ""
	p.test, p.parse = always(ownCommand(command)), nil
	p.stopsEarly = func(output string) bool {
		return mayStopEarly.MatchString(command) || mavenLeftOut.MatchString(output)
	}
	p.reports, p.wantReports, p.emptyStatus = "", 0, 0
	if j.Settings.JUnit != "" {
		p.reports, p.wantReports = "./"+strings.ReplaceAll(path.Clean(j.Settings.JUnit), "**/", "*"), 1
	}
	if !strings.Contains(command, "pytest") {
		return
	}
	p.emptyStatus = pytestFoundNothing
	if p.reports != "" {
		return
	}
	p.test = always(lines("export PYTEST_ADDOPTS="+quote(pytestReport), ownCommand(command)))
	if callsPytest.MatchString(command) && !divertsPytest.MatchString(command) {
		p.wantReports = 1
	}
}
