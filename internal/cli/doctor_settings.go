package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assaybot/assay/internal/config"
)

// checkGuards lists the settings in force that guard privacy or money, and the variables that are ignored.
func (w *wiring) checkGuards(context.Context) finding {
	_, bindingsErr := w.bindings()
	_, lockedErr := w.lockedSettings()
	if err := errors.Join(bindingsErr, lockedErr); err != nil {
		return broken(err, "Correct that setting; docs/settings.md describes each.")
	}
	inForce := describeGuards(w.config)
	var ignored []string
	for _, unknown := range config.FindUnknown(os.Environ()) {
		ignored = append(ignored, unknown.String())
	}
	if len(ignored) > 0 {
		return doubtful(
			strings.Join(ignored, " ")+" "+inForce, "Correct or remove those variables, and start Assay again.",
		)
	}
	return healthy(inForce)
}

func describeGuards(c *config.Config) string {
	var budgets []string
	for _, budget := range []struct {
		tokens int
		scope  string
	}{
		{c.Budget.Pull, "for a pull request"},
		{c.Budget.RepositoryDay, "a day for a repository"},
		{c.Budget.OrganisationDay, "a day for the organisation"},
		{c.Budget.OrganisationMonth, "a month for the organisation"},
	} {
		if budget.tokens > 0 {
			budgets = append(budgets, fmt.Sprintf("%d tokens %s", budget.tokens, budget.scope))
		}
	}
	return strings.Join([]string{
		listed("Bound to no model", "none", c.Bind.None...),
		listed("Bound to the local model", "none", c.Bind.Local...),
		listed("Allowed", "all", c.Rollout.Allow...),
		listed("Denied", "none", c.Rollout.Deny...),
		listed("Budgets", "none", budgets...),
		listed("Locked settings", "none", c.LockedSettingsFile),
	}, " ")
}

func listed(label, whenEmpty string, items ...string) string {
	return label + ": " + cmp.Or(strings.Join(items, ", "), whenEmpty) + "."
}
