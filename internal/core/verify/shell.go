package verify

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The folders of a sandbox.
const (
	sourceDir  = WorkDir + "/src"
	depsDir    = WorkDir + "/deps"
	homeDir    = WorkDir + "/home"
	reportsDir = WorkDir + "/reports"
)

// quote makes any text one word of a shell script.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func quoteAll(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// lines joins the parts of a script that are not empty.
func lines(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n")
}

func subshell(script string) string {
	if script == "" {
		return ""
	}
	return "(\n" + script + "\n)"
}

// ownCommand runs a repository's command in a shell of its own, so that a syntax error stays its own too.
func ownCommand(command string) string { return "sh -ec " + quote(command) }

// writeFile relies on printf being built in, which frees it from the limit on an argument's size.
func writeFile(name, content string) string {
	return "printf '%s\\n' " + quote(content) + " >" + quote(name)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func exports(variables map[string]string) (string, error) {
	var script []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !variableName.MatchString(name) {
			return "", cannotRun(fmt.Errorf("%q, in the install phase's environment, is not a variable's name", name))
		}
		script = append(script, "export "+name+"="+quote(variables[name]))
	}
	return lines(script...), nil
}

// asStep wraps a script so that it stops at the first failure, has one output and
// no input, and leaves no process behind. It is safe only inside a sandbox.
func asStep(script string) string {
	return lines("{", subshell(lines(
		"set -e",
		"export HOME="+homeDir+" USER=nobody TMPDIR=/tmp CI=true NO_COLOR=1 LANG=C.UTF-8",
		script,
	))+" </dev/null 2>&1", "status=$?", "kill -9 -1 2>/dev/null", "exit $status", "}") + "\n"
}

var plainWord = regexp.MustCompile(`^[\w./=:@-]+$`)

// word quotes only where it must, for a command that people read.
func word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return quote(text)
}
