package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/github"
	"github.com/assaybot/assay/internal/pb"
)

func (w *wiring) newBindings() (*model.Bindings, error) {
	bindings := &model.Bindings{}
	if err := bindings.Bind(model.LocalModel, w.config.Bind.Local...); err != nil {
		return nil, usagef("ASSAY_BIND_LOCAL: %w", err)
	}
	if err := bindings.Bind(model.NoModel, w.config.Bind.None...); err != nil {
		return nil, usagef("ASSAY_BIND_NONE: %w", err)
	}
	return bindings, nil
}

// bindByName makes the bindings by id hold for a repository that a command knows by name
// alone. Unless GitHub gives its id, it is taken to be one of those that are bound.
func (w *wiring) bindByName(ctx context.Context, repository *pb.Repository) error {
	bindings, err := w.bindings()
	if err != nil {
		return err
	}
	name, reach := repository.GetOwner()+"/"+repository.GetName(), bindings.StrictestByID()
	if repository.GetId() > 0 || repository.GetName() == "" || reach <= bindings.Of(0, name) {
		return nil
	}
	client, err := w.github()
	if err != nil {
		return err
	}
	found, err := client.Repo(github.Repo{Owner: repository.GetOwner(), Name: repository.GetName()}, github.PriorityPerson).Info(ctx)
	if err == nil {
		reach = bindings.Of(found.ID, found.Owner+"/"+found.Name)
	} else {
		fmt.Fprintf(os.Stderr, "assay: treating %s as bound, because some repositories are bound by id and GitHub did not give its id: %v\n", name, err)
	}
	bindings.BindName(reach, name)
	return nil
}
