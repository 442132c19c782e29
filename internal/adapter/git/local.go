package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/assaybot/assay/internal/core/source"
)

// Local is a repository on this machine, which it only reads. It is safe for concurrent use.
type Local struct {
	// user runs in the user's repository, and only to look up names and settings.
	user runner
	// repo is a temporary repository that borrows the user's objects.
	repo                    *repository
	root, gitDir, commonDir string
	bare                    bool
	emptyTree               string

	mutex sync.Mutex
	// withheld has the answer of Withheld for each snapshot.
	withheld map[string][]string
}

// OpenLocal opens the repository that holds dir. The caller must Close it.
func OpenLocal(ctx context.Context, dir string) (*Local, error) {
	dir = cmp.Or(dir, ".")
	if info, err := os.Stat(dir); err != nil {
		return nil, usagef("cannot open the folder: %w", err)
	} else if !info.IsDir() {
		return nil, usagef("%s is not a folder", dir)
	}
	l := &Local{user: newRunner(dir, "GIT_CONFIG_", "GIT_CEILING_DIRECTORIES="), withheld: map[string][]string{}}
	objectFormat, err := l.locate(ctx)
	if exitCode(err) > 0 {
		return nil, usagef("%s is not in a usable git repository: %w", dir, err)
	}
	if err != nil {
		return nil, err
	}
	temporary, err := os.MkdirTemp("", "assay-git-")
	if err != nil {
		return nil, err
	}
	l.user.dir, l.repo = l.root, newRepository(temporary, func() {})
	if err := l.borrowObjects(ctx, objectFormat); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Local) locate(ctx context.Context) (objectFormat string, err error) {
	// One path a call, since a path may hold a line break.
	path := func(option string) (string, error) {
		return l.user.run(ctx, "rev-parse", "--path-format=absolute", option)
	}
	facts, err := l.user.run(ctx, "rev-parse", "--is-inside-work-tree", "--show-object-format")
	if err != nil {
		return "", err
	}
	inside, objectFormat, _ := strings.Cut(facts, "\n")
	if l.gitDir, err = path("--git-dir"); err != nil {
		return "", err
	}
	if l.commonDir, err = path("--git-common-dir"); err != nil {
		return "", err
	}
	if !filepath.IsAbs(l.gitDir) {
		return "", errors.New("git is too old: version 2.32 or newer is needed")
	}
	if l.root, l.bare = l.gitDir, inside != "true"; !l.bare {
		l.root, err = path("--show-toplevel")
	}
	return objectFormat, err
}

func (l *Local) borrowObjects(ctx context.Context, objectFormat string) (err error) {
	own := l.repo.git.dir
	if err := initBare(ctx, own, objectFormat); err != nil {
		return err
	}
	if l.emptyTree, err = l.repo.git.run(ctx, "mktree"); err != nil {
		return err
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(filepath.Join(l.commonDir, "objects"))
	if err := os.WriteFile(
		filepath.Join(own, "objects", "info", "alternates"),
		[]byte(`"`+quoted+"\"\n"),
		0o600,
	); err != nil {
		return err
	}
	return errors.Join(
		copyIfPresent(filepath.Join(l.commonDir, "shallow"), filepath.Join(own, "shallow")),
		copyIfPresent(filepath.Join(l.commonDir, "info", "exclude"), filepath.Join(own, "info", "exclude")))
}

// copyIfPresent keeps the file's time, by which git judges whether an index can be trusted.
func copyIfPresent(from, to string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// Root is the top of the working tree, or the folder of a bare repository.
func (l *Local) Root() string { return l.root }

// Close ends the use of every Repository and snapshot that l gave.
func (l *Local) Close() error {
	l.repo.close()
	return os.RemoveAll(l.repo.git.dir)
}

// Files reads the repository's revisions.
func (l *Local) Files() source.Repository { return l.repo }

// Resolve gives the commit that ref names. An empty ref is a snapshot of the
// working tree, or HEAD in a bare repository.
func (l *Local) Resolve(ctx context.Context, ref string) (source.Repository, string, error) {
	var (
		revision string
		err      error
	)
	if ref == "" && !l.bare {
		revision, err = l.snapshot(ctx)
	} else {
		revision, err = l.namedCommit(ctx, cmp.Or(ref, "HEAD"))
	}
	if err != nil {
		return nil, "", err
	}
	return l.repo, revision, nil
}

func (l *Local) namedCommit(ctx context.Context, ref string) (string, error) {
	if strings.ContainsRune(ref, 0) {
		return "", usagef("%q is not a valid ref", ref)
	}
	commit, err := l.user.commit(ctx, ref)
	if exitCode(err) > 0 {
		return "", usagef("cannot resolve %q in %s: %w", ref, l.root, err)
	}
	if err == nil && commit == "" {
		return "", usagef("%q is not a branch, tag or commit in %s", ref, l.root)
	}
	return commit, err
}

// Origin gives the owner and name in the address of the remote "origin".
func (l *Local) Origin(ctx context.Context) (owner, name string, ok bool) {
	address, err := l.user.run(ctx, "remote", "get-url", "origin")
	if err != nil {
		return "", "", false
	}
	var path string
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		path = parsed.Path
	} else if host, rest, found := strings.Cut(address, ":"); found && !strings.Contains(host, "/") && !strings.HasPrefix(rest, "//") {
		path = rest
	}
	parts := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if len(parts) < 2 {
		return "", "", false
	}
	owner, name = parts[len(parts)-2], parts[len(parts)-1]
	return owner, name, owner != "" && name != ""
}

// Change compares head with its merge base with base.
//
// An empty head is the working tree, or HEAD in a bare repository. An empty
// base is the default branch; if that already contains a named head, it is the
// head's parent. Before a first commit comes the empty tree. Where a shallow
// clone lacks the parent, Base is empty.
func (l *Local) Change(ctx context.Context, base, head string) (source.Change, error) {
	change := source.Change{Repository: l.repo}
	var err error
	if base == "" {
		change.Target, err = l.DefaultBranch(ctx)
	} else {
		change.Target, err = l.namedCommit(ctx, base)
	}
	if err != nil {
		return source.Change{}, err
	}
	if _, change.Head, err = l.Resolve(ctx, head); err != nil {
		return source.Change{}, err
	}
	tip, named := change.Head, head != "" || l.bare
	if !named {
		if tip, err = l.user.commit(ctx, "HEAD"); err != nil {
			return source.Change{}, err
		}
	}
	change.Tip = tip
	if tip == "" || change.Target == "" {
		change.Target = cmp.Or(change.Target, l.emptyTree)
		change.Base = change.Target
		return change, nil
	}
	if change.Base, err = l.repo.git.mergeBase(ctx, change.Target, tip); err != nil {
		return source.Change{}, err
	}
	if change.Base == "" {
		return source.Change{}, usagef(
			"%s and %s share no history: name another base, or in a shallow clone run git fetch --unshallow",
			cmp.Or(base, "the default branch"),
			cmp.Or(head, "HEAD"),
		)
	}
	if base == "" && named && change.Base == tip {
		if change.Base, err = l.parent(ctx, tip); err != nil {
			return source.Change{}, err
		}
		change.Target = cmp.Or(change.Base, tip)
	}
	return change, nil
}

// DefaultBranch falls back on HEAD, and is "" in a repository with no commits.
func (l *Local) DefaultBranch(ctx context.Context) (string, error) {
	for _, ref := range []string{
		"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
		"refs/heads/main", "refs/heads/master", "HEAD",
	} {
		if commit, err := l.user.commit(ctx, ref); commit != "" || err != nil {
			return commit, err
		}
	}
	return "", nil
}

// parent reads the commit itself, because git shows the edge of a shallow clone as a root.
func (l *Local) parent(ctx context.Context, commit string) (string, error) {
	text, err := l.repo.git.run(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", fmt.Errorf("find the parent of %s: %w", commit, err)
	}
	_, afterTree, _ := strings.Cut(text, "\n")
	line, _, _ := strings.Cut(afterTree, "\n")
	parent, found := strings.CutPrefix(line, "parent ")
	if !found {
		return l.emptyTree, nil
	}
	return l.repo.git.commit(ctx, parent)
}
