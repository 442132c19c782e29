package docker

import (
	"context"
	"errors"
	"strconv"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
)

// Every container carries these labels, which are all the state that Reap needs.
const (
	labelScope   = "assay.scope"
	labelGroup   = "assay.sandbox"
	labelRole    = "assay.role"
	labelExpires = "assay.expires"

	roleKeeper  = "keeper"
	roleGuard   = "guard"
	roleService = "service"
)

// startAllowance is added to a sandbox's lifetime, for starting it and for clocks that differ between workers.
const startAllowance = 5 * time.Minute

// Reap removes the sandboxes whose worker has died, and those past their lifetime.
// Any number of workers may call it at once.
func (b *Backend) Reap(ctx context.Context) error {
	closed := map[any]bool{}
	for group := range b.unremoved.Range {
		closed[group] = true
	}
	all, err := b.list(ctx, labelScope+"="+b.config.Scope)
	if err != nil {
		return err
	}
	groups := map[string][]container.Summary{}
	for _, member := range all {
		group := member.Labels[labelGroup]
		groups[group] = append(groups[group], member)
	}
	var failures []error
	for group, members := range groups {
		if closed[group] || b.abandoned(ctx, members) {
			failures = append(failures, b.remove(ctx, members))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for group := range closed {
		b.unremoved.Delete(group)
	}
	return nil
}

// abandoned reports whether a sandbox's containers are past their lifetime, or
// have lost their worker.
func (b *Backend) abandoned(ctx context.Context, members []container.Summary) bool {
	if hasExpired(members[0]) {
		return true
	}
	for _, member := range members {
		if member.Labels[labelRole] != roleKeeper {
			continue
		}
		if member.State == container.StateCreated {
			// A live worker starts it within moments.
			return time.Since(time.Unix(member.Created, 0)) > engineTimeout
		}
		if member.State != container.StateExited {
			return false
		}
		// A keeper exits with zero only when its worker has closed its input.
		// After any other exit, a live worker still has to read the cause.
		found, err := b.engine.ContainerInspect(ctx, member.ID)
		if err != nil {
			return false
		}
		return found.State.ExitCode == 0
	}
	return true // The keeper is created first, so if it is missing, a removal was interrupted.
}

func hasExpired(member container.Summary) bool {
	expires, err := strconv.ParseInt(member.Labels[labelExpires], 10, 64)
	if err != nil {
		return false
	}
	return time.Now().Unix() > expires
}

func (b *Backend) list(ctx context.Context, label string) ([]container.Summary, error) {
	found, err := b.engine.ContainerList(
		ctx, container.ListOptions{All: true, Filters: filters.NewArgs(filters.Arg("label", label))},
	)
	return found, b.explain(ctx, "list the sandboxes", err)
}

func (b *Backend) remove(ctx context.Context, members []container.Summary) error {
	var failures []error
	for _, member := range members {
		err := b.engine.ContainerRemove(ctx, member.ID, container.RemoveOptions{Force: true, RemoveVolumes: true})
		// A conflict means that another worker is removing it.
		if !cerrdefs.IsNotFound(err) && !cerrdefs.IsConflict(err) {
			failures = append(failures, b.explain(ctx, "remove a container", err))
		}
	}
	return errors.Join(failures...)
}
