package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
)

// OWNER/REPO#N, or the address of a pull request's page.
var pullName = regexp.MustCompile(`^(?:https?://[^/]+/)?([\w.-]+)/([\w.-]+)(?:#|/pull/)(\d{1,9})(?:[/?#].*)?$`)

// target is the change that a one-shot command works on.
type target struct {
	change             source.Change
	title, description string
	settings           settings.Resolved
	// untracked lists the files of a working tree that no model may see.
	untracked []string
	// repository has no id for a checkout, and no name either when the checkout has no origin.
	repository *pb.Repository
	number     int32
	// cacheKey scopes the cache of dependencies.
	cacheKey string
	fork     bool
}

// targetFlags choose the target.
type targetFlags struct{ base, head string }

func (f *targetFlags) add(command *cobra.Command) {
	command.Flags().StringVar(
		&f.base, "base", "", "The `ref` to compare with, from its merge base. Unset means the default branch.",
	)
	command.Flags().StringVar(&f.head, "head", "", "The `ref` to look at. Unset means the working tree.")
}

func (w *wiring) openTarget(ctx context.Context, args []string, flags targetFlags) (t target, err error) {
	name := "."
	if len(args) > 0 {
		name = args[0]
	}
	_, statErr := os.Stat(name)
	if match := pullName.FindStringSubmatch(name); match != nil && statErr != nil {
		if flags != (targetFlags{}) {
			return t, usagef("--base and --head are for a checkout; a pull request has its own")
		}
		number, _ := strconv.Atoi(match[3])
		t, err = w.openPull(ctx, github.Repo{Owner: match[1], Name: match[2]}, number)
	} else if statErr != nil {
		return t, usagef("%s is neither a folder nor a pull request such as OWNER/REPO#12", name)
	} else {
		t, err = w.openCheckout(ctx, name, flags)
	}
	return t, err
}

func (w *wiring) openCheckout(ctx context.Context, dir string, flags targetFlags) (target, error) {
	local, err := git.OpenLocal(ctx, dir)
	if err != nil {
		return target{}, err
	}
	w.onClose(func() { _ = local.Close() })
	change, err := local.Change(ctx, flags.base, flags.head)
	if err != nil {
		return target{}, err
	}
	owner, name, _ := local.Origin(ctx)
	t := target{
		change: change, repository: &pb.Repository{Owner: owner, Name: name}, untracked: local.Withheld(change.Head),
		cacheKey: fmt.Sprintf("local-%x", sha256.Sum256([]byte(local.Root()))),
	}
	read := change.Repository.ReadFile
	request := settings.Request{Repository: t.repository, Read: read, Revision: cmp.Or(change.Target, change.Head)}
	if t.settings, err = w.commandSettings(ctx, request); err != nil {
		return target{}, err
	}
	t.settings, err = withCheckoutPrivacy(ctx, t.settings, local, change.Head)
	return t, err
}

func (w *wiring) openPull(ctx context.Context, repo github.Repo, number int) (target, error) {
	remote, err := w.remoteSource()
	if err != nil {
		return target{}, err
	}
	pull, err := remote.github.Repo(repo, github.PriorityPerson).PullRequest(ctx, number)
	switch {
	case errors.Is(err, github.ErrNotFound):
		return target{}, usagef(
			"GitHub shows no pull request %s/%s#%d; a private repository needs GITHUB_TOKEN", repo.Owner, repo.Name,
			number,
		)
	case errors.Is(err, github.ErrCredentials):
		return target{}, usage(err)
	case err != nil:
		return target{}, err
	}
	repository := &pb.Repository{Id: pull.Repo.ID, Owner: pull.Repo.Owner, Name: pull.Repo.Name}
	repository.OtherNames = []string{strings.ToLower(repo.Owner + "/" + repo.Name)}
	change, release, err := remote.OpenPull(ctx, &pb.Pull{
		Repository: repository,
		Number:     int32(number),
		CloneUrl:   pull.Repo.CloneURL,
		BaseRef:    pull.BaseRef,
		BaseSha:    pull.BaseSHA,
		HeadSha:    pull.HeadSHA,
	})
	if err != nil {
		return target{}, err
	}
	w.onClose(release)
	resolved, err := w.commandSettings(
		ctx, settings.Request{Repository: repository, Branch: pull.BaseRef, DefaultBranch: pull.Repo.DefaultBranch},
	)
	return target{
		change: change, title: pull.Title, description: pull.Body, repository: repository, number: int32(number),
		cacheKey: strconv.FormatInt(pull.Repo.ID, 10), fork: pull.Fork, settings: resolved,
	}, err
}
