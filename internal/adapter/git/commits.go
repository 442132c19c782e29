package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/source"
)

func (r *repository) Commits(ctx context.Context, tip string, without []string, limit int) ([]source.Commit, error) {
	if err := r.require(ctx, tip); err != nil {
		return nil, err
	}
	args := []string{"rev-list", "--topo-order", "--parents", fmt.Sprint("--max-count=", limit), tip}
	for _, revision := range without {
		if revision == "" {
			continue
		}
		if err := r.require(ctx, revision); err != nil {
			return nil, err
		}
		args = append(args, "^"+revision)
	}
	listing, err := r.git.run(ctx, append(args, "--")...)
	if err != nil {
		return nil, r.noteDamage(err)
	}
	var commits []source.Commit
	for line := range strings.Lines(listing) {
		ids := strings.Fields(line)
		if len(ids) == 1 {
			emptyTree, err := r.git.run(ctx, "hash-object", "-t", "tree", "--stdin")
			if err != nil {
				return nil, err
			}
			ids = append(ids, emptyTree)
		}
		commits = append(commits, source.Commit{ID: ids[0], Parents: ids[1:]})
	}
	return commits, nil
}
