package app

import (
	"errors"

	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/core/spend"
	"github.com/assaybot/assay/internal/pb"
)

// SharedModels returns the models of a server, which counts tokens in the ledger with its replicas.
func (a *App) SharedModels(ledger spend.Ledger) (model.Chooser, error) {
	c := a.Config.Budget
	return a.budgetedModels(ledger, spend.Limits{
		Thread:            int64(c.Pull),
		RepositoryDay:     int64(c.RepositoryDay),
		OrganisationDay:   int64(c.OrganisationDay),
		OrganisationMonth: int64(c.OrganisationMonth),
	})
}

// Models returns the models for one job of a command, which may spend as much as one pull request.
func (c *Command) Models() (model.Chooser, error) {
	return c.budgetedModels(&spend.Memory{}, spend.Limits{Run: int64(c.Config.Budget.Pull)})
}

// budgetedModels puts the bindings and the token budgets before the clients.
func (a *App) budgetedModels(ledger spend.Ledger, limits spend.Limits) (model.Chooser, error) {
	bindings, bindingsErr := a.Bindings()
	clients, clientsErr := a.ModelClients()
	if err := errors.Join(bindingsErr, clientsErr); err != nil {
		return nil, err
	}
	routes := model.Routes{
		Main:  model.Described(clients.Main),
		Local: model.Described(clients.Local),
		Reach: bindings.Of,
	}
	return &spend.Budgets{
		Models:      routes,
		Ledger:      ledger,
		Limits:      limits,
		ReplyTokens: int64(a.Config.LLM.MaxOutputTokens),
		OnTrouble:   a.logBudgetTrouble,
	}, nil
}

func (a *App) logBudgetTrouble(repository *pb.Repository, number int32, err error) {
	message := "cannot record what a call used, so its estimate counts against the token budget"
	if errors.As(err, new(*spend.ReachedError)) {
		message = "a token budget is reached, so the model was not asked"
	}
	name := records.FullName(repository)
	a.Log.Warn(message, zap.String("repository", name), zap.Int32("number", number), zap.Error(err))
}
