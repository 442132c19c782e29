package server

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/app"
)

// role says what one role needs of the settings, and how to build it.
type role struct {
	name  string
	needs []*need
	build func(*process, context.Context) (work, error)
	// keepsSource is set if the role has copies of repositories, which a purge must delete.
	keepsSource bool
}

var roles = []role{
	{
		name:  "ingress",
		needs: []*need{webhookSecret},
		build: (*process).buildIngress,
	},
	{
		name:  "dispatcher",
		needs: []*need{credentials, dispatchSettings},
		build: (*process).buildDispatcher,
	},
	{
		name:        "indexer",
		needs:       []*need{credentials, dispatchSettings, sharedIndex, embedderSettings},
		build:       (*process).buildIndexer,
		keepsSource: true,
	},
	{
		name:        "reviewer",
		needs:       []*need{credentials, modelSettings, embedderSettings},
		build:       (*process).buildReviewer,
		keepsSource: true,
	},
	{
		name:        "responder",
		needs:       []*need{credentials, modelSettings, sharedIndex, embedderSettings, webSearchSettings},
		build:       (*process).buildResponder,
		keepsSource: true,
	},
	{
		name:        "sandbox",
		needs:       []*need{credentials, sandboxSettings},
		build:       (*process).buildSandbox,
		keepsSource: true,
	},
	{
		name:  "reporter",
		needs: []*need{credentials},
		build: (*process).buildReporter,
	},
	{
		name: "portal",
		needs: []*need{
			credentials, modelSettings, sharedIndex, embedderSettings, dispatchSettings, portalSettings,
		},
		build:       (*process).buildPortal,
		keepsSource: true,
	},
}

// RoleNames lists the roles, in the order in which an event meets them.
func RoleNames() []string {
	var names []string
	for _, r := range roles {
		names = append(names, r.name)
	}
	return names
}

// CheckRoleNames returns a usage error unless there is at least one name, and each is a role's.
func CheckRoleNames(names []string) error {
	known := RoleNames()
	if len(names) == 0 {
		return app.Usagef("name a role: %s", strings.Join(known, ", "))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return app.Usagef("there is no role %q; the roles are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func (p plan) chosenRoles() []role {
	return slices.DeleteFunc(slices.Clone(roles), func(r role) bool { return !p.has(r.name) })
}

// work is what a role gives its process to run.
type work struct {
	workers []queue.Worker
	chores  []chore
	// routes go by the patterns of http.ServeMux.
	routes map[string]http.Handler
}

// chore runs beside the workers until its context ends.
type chore func(context.Context)

// buildRoles returns the work of all the chosen roles together.
func (p *process) buildRoles(ctx context.Context) (work, error) {
	all := work{routes: map[string]http.Handler{}}
	for _, r := range p.chosenRoles() {
		built, err := r.build(p, ctx)
		if err != nil {
			return work{}, err
		}
		all.workers = append(all.workers, built.workers...)
		all.chores = append(all.chores, built.chores...)
		maps.Copy(all.routes, built.routes)
	}
	return all, nil
}
