package portal

import (
	"context"
	"errors"
	"slices"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/assistant"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/pb"
)

// deployedTo leaves out the repositories that have since taken another assistant, or are gone.
func (c *call) deployedTo(ctx context.Context, stored *pb.Assistant) (ids []int64, err error) {
	for _, id := range stored.GetDeployedTo() {
		there, deployedErr := c.Assistants.Deployed(ctx, id)
		record, recordErr := c.Repositories.Load(ctx, id)
		if err := errors.Join(deployedErr, recordErr); err != nil {
			return nil, err
		}
		if there.GetRepositoryId() == stored.GetRepositoryId() && record != nil && !record.GetRemoved() {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

type deploymentView struct {
	Repository repositoryView `json:"repository"`
	Deployed   bool           `json:"deployed"`
	// Taken means that another assistant works there.
	Taken bool `json:"taken"`
	// Overridden names the profile's fields that .github/assay.yml, or the operator, sets otherwise there.
	Overridden []string `json:"overridden"`
}

type deploymentList struct {
	Deployments []deploymentView `json:"deployments"`
	// InstallURL is where the App is installed on more repositories. It is empty with a token.
	InstallURL string `json:"install_url"`
}

func (c *call) listDeployments(ctx context.Context, _ nothing) (deploymentList, error) {
	out := deploymentList{[]deploymentView{}, c.installURL(ctx)}
	_, profile, err := c.load(ctx)
	if err != nil {
		return out, err
	}
	known, err := c.listRepositories(ctx, nothing{})
	if err != nil {
		return out, err
	}
	for _, repository := range known.Repositories {
		there, err := c.Assistants.Deployed(ctx, repository.ID)
		if err != nil {
			return out, err
		}
		row := deploymentView{
			Repository: repository, Deployed: there.GetRepositoryId() == c.id(), Overridden: []string{},
		}
		row.Taken = there != nil && !row.Deployed
		if row.Deployed {
			row.Overridden, err = c.overridden(ctx, repository.ID, profile)
			if err != nil {
				return out, err
			}
		}
		if row.Deployed || repository.Admin {
			out.Deployments = append(out.Deployments, row)
		}
	}
	return out, nil
}

func (c *call) overridden(ctx context.Context, id int64, profile assistant.Profile) ([]string, error) {
	record, err := c.Repositories.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	own, _, err := settings.Load(
		ctx, c.GitHub.Repo(github.RepoOf(record.GetRepository()), github.PriorityPerson).File, "",
	)
	if _, outage := fault.AsOutage(err); outage {
		return nil, err
	}
	return profile.Overridden(own, c.Settings.Locked), nil
}

func (c *call) deploy(ctx context.Context, _ nothing) (out nothing, err error) {
	target := c.number("target")
	if _, _, err := c.demand(ctx, target, admin); err != nil {
		return out, err
	}
	err = c.Assistants.Update(ctx, c.id(), func(stored *pb.Assistant) error {
		if stored.GetRevision() == 0 {
			return errNotFound
		}
		if !slices.Contains(stored.GetDeployedTo(), target) {
			stored.DeployedTo = append(stored.DeployedTo, target)
		}
		c.noteEdit(stored, "deployed it to", target)
		return nil
	})
	if err != nil {
		return out, err
	}
	return out, c.Assistants.Deploy(ctx, target, c.id())
}

func (c *call) undeploy(ctx context.Context, _ nothing) (out nothing, err error) {
	there, err := c.Assistants.Deployed(ctx, c.id())
	if err != nil {
		return out, err
	}
	if there == nil {
		return out, nil
	}
	if err := c.Assistants.Deploy(ctx, c.id(), 0); err != nil {
		return out, err
	}
	return out, c.Assistants.Update(ctx, there.GetRepositoryId(), func(stored *pb.Assistant) error {
		stored.DeployedTo = slices.DeleteFunc(stored.DeployedTo, func(id int64) bool { return id == c.id() })
		c.noteEdit(stored, "took it out of", c.id())
		return nil
	})
}
