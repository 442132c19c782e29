// Package gittest builds real git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/core/source"
)

// Deleted removes a file when given as its content.
const Deleted = "\x00deleted\x00"

// Repo is a checkout in a temporary folder. Its first branch is main.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository with no commits.
func New(t testing.TB) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

// Change commits before, then after on top of it, and returns the change between the two.
func Change(t testing.TB, before, after map[string]string) source.Change {
	t.Helper()
	r := New(t)
	return r.Change(r.Commit(before), r.Commit(after))
}

// Git runs git in the checkout, free of the machine's settings, and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(r.t.Context(), "git", slices.Concat([]string{
		"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"-c", "core.excludesFile=" + os.DevNull, "-c", "core.attributesFile=" + os.DevNull,
	}, args)...)
	cmd.Dir, cmd.Stderr = r.Dir, &stderr
	cmd.Env = append(slices.DeleteFunc(
		os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") },
	),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.Output()
	require.NoError(r.t, err, "git %q: %s", args, &stderr)
	return strings.TrimSpace(string(output))
}

// Write puts files in the working tree, by path. One that starts with "#!" is executable.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		require.NoError(r.t, os.RemoveAll(path))
		if content == Deleted {
			continue
		}
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(r.t, os.WriteFile(path, []byte(content), mode))
	}
}

// Commit writes files, commits the whole working tree and returns the commit's id.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all", "--force")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change files")
	return r.Git("rev-parse", "HEAD")
}

// Open opens the repository until the test ends.
func (r *Repo) Open() *git.Local {
	r.t.Helper()
	local, err := git.OpenLocal(r.t.Context(), r.Dir)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, local.Close()) })
	return local
}

// Change is git.Local.Change, readable until the test ends.
func (r *Repo) Change(base, head string) source.Change {
	r.t.Helper()
	change, err := r.Open().Change(r.t.Context(), base, head)
	require.NoError(r.t, err)
	return change
}
