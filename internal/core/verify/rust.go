package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

func rust() ecosystem {
	return ecosystem{
		name:    "rust",
		markers: []string{"Cargo.toml"},
		tool:    "cargo",
		plan:    planRust,
		inputs:  []string{"Cargo.toml", "Cargo.lock", "config.toml"},
		// rustup would fetch whatever toolchain a project names; the image's own is used instead.
		// Without debugging data and incremental state a build is a fraction of the size.
		env: "export CARGO_HOME=" + depsDir + "/cargo CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 CARGO_PROFILE_TEST_DEBUG=0\n" +
			`for toolchain in "${RUSTUP_HOME:-/none}"/toolchains/*; do if [ -d "$toolchain" ]; then export RUSTUP_TOOLCHAIN="${toolchain##*/}"; fi; done`,
		offlineEnv: "export CARGO_NET_OFFLINE=true",
	}
}

// Cargo takes a mirror only from a file.
const prepareCargo = `mkdir -p "$CARGO_HOME"
if [ -n "${CARGO_MIRROR_URL:-}" ]; then
	printf '[source.crates-io]\nreplace-with = "mirror"\n[registries.mirror]\nindex = "%s"\n' "$CARGO_MIRROR_URL" >"$CARGO_HOME/config.toml"
fi`

var rustPin = regexp.MustCompile(`(?m)^\s*(?:channel\s*=\s*["'])?(1\.\d+(?:\.\d+)?)`)

func planRust(t *tree, dir string) *project {
	if inCargoWorkspace(t, dir) {
		return nil
	}
	p := &project{
		image: "rust:1", needs: pathsNamedIn(t, dir, "Cargo.toml"),
		prepare: prepareCargo, install: "cargo fetch", carry: carryNewFiles,
		build: "cargo test --workspace --no-run", parse: parseCargoTest,
		single: single{"cargo test", func(_, name string) (typed, script string) {
			typed = "cargo test --workspace --tests -- " + word(name)
			return typed, typed
		}},
		test: func(only []testCase) string {
			return "cargo test --workspace --no-fail-fast -- " + quoteAll(selectors(only))
		},
	}
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		toolchain := lines(t.read(place, "rust-toolchain.toml"), t.read(place, "rust-toolchain"))
		if pin := rustPin.FindStringSubmatch(toolchain); pin != nil {
			p.image = "rust:" + pin[1]
			break
		}
	}
	return p
}

func inCargoWorkspace(t *tree, dir string) bool {
	for _, place := range append([]string{dir}, ancestors(dir)...) {
		var manifest struct{ Workspace *struct{ Exclude []string } }
		if t.readTOML(&manifest, place, "Cargo.toml"); manifest.Workspace != nil {
			return place != dir && !slices.ContainsFunc(manifest.Workspace.Exclude, func(excluded string) bool {
				return within(dir, path.Join(place, excluded))
			})
		}
	}
	return false
}

var (
	cargoTarget  = regexp.MustCompile(`^\s+(?:Running .*/([^/]+)-[0-9a-f]{16}\)?|(Doc-tests \S+))$`)
	cargoResult  = regexp.MustCompile(`^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, (.*))?`)
	cargoOutput  = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoRunning = regexp.MustCompile(`^running \d+ tests?$`)
	// The line of an example in the documentation moves with any edit above it.
	docTestLine = regexp.MustCompile(` \(line \d+\).*`)
)

// parseCargoTest reads text, because stable Rust has no other format.
func parseCargoTest(output string) ([]testCase, string) {
	var cases []testCase
	var target string
	var inProgress bool
	var current *strings.Builder
	outputs := map[string]*strings.Builder{}
	nameOf := func(test string) string { return target + "::" + docTestLine.ReplaceAllString(test, "") }
	endTarget := func() {
		if inProgress {
			cases = append(
				cases, testCase{name: target, status: failed, whole: true, message: "The test program ended early."},
			)
		}
		inProgress, current = false, nil
	}
	for line := range strings.SplitSeq(plain(output), "\n") {
		if match := cargoTarget.FindStringSubmatch(line); match != nil {
			endTarget()
			target = (match[1] + match[2])[:min(len(match[1]+match[2]), 200)]
		} else if match := cargoOutput.FindStringSubmatch(line); match != nil {
			current = builderFor(outputs, nameOf(match[1]))
		} else if match := cargoResult.FindStringSubmatch(line); match != nil && current == nil {
			c := testCase{
				name: nameOf(match[1]), status: map[string]caseStatus{"FAILED": failed, "ignored": skipped}[match[2]],
			}
			c.message = match[3]
			if !strings.Contains(match[1], " ") {
				c.selector = match[1]
			}
			// An example in the documentation that is marked "ignore" was never meant as a test.
			if c.status != skipped || !strings.HasPrefix(target, "Doc-tests ") {
				cases = append(cases, c)
			}
		}
		switch {
		case cargoRunning.MatchString(line):
			inProgress = true
		case strings.HasPrefix(line, "test result: "):
			inProgress, current = false, nil
		case line == "failures:":
			current = nil
		case current != nil && !cargoOutput.MatchString(line):
			current.WriteString(line + "\n")
		}
	}
	endTarget()
	for i, c := range cases {
		if text := outputs[c.name]; text != nil {
			cases[i].message, cases[i].trace = text.String(), text.String()
		}
	}
	return cases, output
}
