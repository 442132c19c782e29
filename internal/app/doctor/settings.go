package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/config"
)

// checkSettings lists the settings in force that guard privacy or money, and the variables that are ignored.
func checkSettings(_ context.Context, c *app.Command) Result {
	_, bindingsErr := c.Bindings()
	_, lockedErr := c.LockedSettings()
	if err := errors.Join(bindingsErr, lockedErr); err != nil {
		return broken(err, "Correct that setting; docs/settings.md describes each.")
	}
	inForce := describeGuards(c.Config)
	var ignored []string
	for _, unknown := range config.FindUnknown(os.Environ()) {
		ignored = append(ignored, unknown.String())
	}
	if len(ignored) > 0 {
		const fix = "Correct or remove those variables, and start Assay again."
		return doubtful(strings.Join(ignored, " ")+" "+inForce, fix)
	}
	return healthy(inForce)
}

func describeGuards(c *config.Config) string {
	scopes := []struct {
		tokens int
		words  string
	}{
		{c.Budget.Pull, "for a pull request"},
		{c.Budget.RepositoryDay, "a day for a repository"},
		{c.Budget.OrganisationDay, "a day for the organisation"},
		{c.Budget.OrganisationMonth, "a month for the organisation"},
	}
	var budgets []string
	for _, scope := range scopes {
		if scope.tokens > 0 {
			budgets = append(budgets, fmt.Sprintf("%d tokens %s", scope.tokens, scope.words))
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
