package githubtest_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// checkout is an empty repository to fetch into.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init", "--quiet", "--bare")
	return c
}

func (c checkout) try(args ...string) (string, error) {
	command := exec.CommandContext(c.t.Context(), "git", append([]string{"-c", "maintenance.auto=false"}, args...)...)
	command.Dir = c.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	output, err := c.try(args...)
	require.NoError(c.t, err, output)
	return output
}

func TestFetchesAForkThatWasRewrittenAndDeleted(t *testing.T) {
	const path, content = "dir/\"caf\xe9\"\\\n.bin", "\x00\xff\r\n"
	repo := githubtest.Start(t).CreateRepo("acme/shop", githubtest.Files{"old": "x"})
	pull := repo.OpenPull(githubtest.NewPull{Fork: true, Branch: "main", Files: githubtest.Files{path: content}})
	first := pull.Head()
	second := pull.Rewrite(
		nil, githubtest.Delete("old"), githubtest.Executable("run", "#!/bin/sh\n"), githubtest.Symlink("link", "run"),
	)
	pull.DeleteFork()

	local := newCheckout(t)
	main := repo.Head("main")
	require.Equal(
		t, main+"\tHEAD\n"+main+"\trefs/heads/main\n"+second+"\trefs/pull/1/head\n",
		local.git("ls-remote", repo.CloneURL()),
	)
	local.git("fetch", "--depth=1", repo.CloneURL(), first, "refs/pull/1/head")
	require.Equal(t, content, local.git("cat-file", "blob", first+":"+path))
	require.Regexp(t, `^120000 .*\tlink\n100755 .*\trun\n$`, local.git("ls-tree", second))
}

func TestAPrivateRepositoryNeedsTheToken(t *testing.T) {
	server := githubtest.Start(t)
	repo := server.CreateRepo("acme/shop", nil)
	repo.Update(func(s *githubtest.RepoSettings) { s.Private = true })
	address := repo.CloneURL()
	repo.Rename("acme/store")
	for password, works := range map[string]bool{"": false, "wrong": false, server.Token: true} {
		_, err := newCheckout(t).try(
			"fetch", strings.Replace(address, "://", "://x-access-token:"+password+"@", 1), "main",
		)
		require.Equal(t, works, err == nil)
	}
}

func TestAPullRequestFollowsItsBranchWhileOpen(t *testing.T) {
	repo := githubtest.Start(t).CreateRepo("acme/shop", nil)
	first := repo.Commit("topic", githubtest.Files{"a": "1"})
	pull := repo.OpenPull(githubtest.NewPull{Branch: "topic"})
	require.Equal(t, first, pull.Head())
	second := repo.Commit("topic", githubtest.Files{"a": "2"})
	require.Equal(t, second, pull.Head())

	pull.Close()
	repo.ForcePush("topic", first)
	require.Equal(t, second, pull.Head())
	pull.Reopen()
	require.Equal(t, first, pull.Head())

	repo.Commit("main", githubtest.Files{"b": "3"})
	merge, local := pull.Merge(), newCheckout(t)
	local.git("fetch", repo.CloneURL(), "main")
	require.Equal(t, "a\nb\n", local.git("ls-tree", "--name-only", merge))
	require.Equal(t, first+"\n", local.git("rev-parse", merge+"^2"))
}

func TestWithoutATestMistakesAreKeptForErr(t *testing.T) {
	server, err := githubtest.New(t.TempDir(), githubtest.Options{})
	require.NoError(t, err)
	defer server.Close()
	repo := server.CreateRepo("acme/shop", nil)
	require.NoError(t, server.Err())
	repo.OpenPull(githubtest.NewPull{Base: "missing"})
	require.ErrorContains(t, server.Err(), `no branch or commit "missing"`)
}
