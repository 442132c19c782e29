package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/config"
)

func newUp() *cobra.Command {
	command := &cobra.Command{
		Use:   "up",
		Short: "Run every role in one process",
		Long: "Run every role in one process, on an embedded NATS server unless ASSAY_NATS_URL names another.\n" +
			"It needs GITHUB_WEBHOOK_SECRET, and GITHUB_TOKEN or an App's credentials. It also reads .env.",
		Args: cobra.NoArgs,
		RunE: action(func(command *cobra.Command, _ []string) error { return runRoles(command, roleNames(), true) }),
	}
	config.AddFlags(command.Flags(), "")
	return command
}

func newServe() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve ROLE...",
		Short: "Run the named roles on an external NATS",
		Long: "Run the named roles on the NATS at ASSAY_NATS_URL. It also reads .env.\nRoles: " + strings.Join(
			roleNames(),
			", ",
		) + ".",
		ValidArgs: roleNames(),
		RunE: action(func(command *cobra.Command, names []string) error {
			if len(names) == 0 {
				return usagef("name a role: %s", strings.Join(roleNames(), ", "))
			}
			for _, name := range names {
				if !slices.Contains(roleNames(), name) {
					return usagef("there is no role %q; the roles are %s", name, strings.Join(roleNames(), ", "))
				}
			}
			return runRoles(command, names, false)
		}),
	}
	config.AddFlags(command.Flags(), "")
	return command
}

func runRoles(command *cobra.Command, names []string, allInOne bool) error {
	if err := config.LoadDotEnv(".env"); err != nil {
		return usage(err)
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	// Some clients write to the standard logger, which would break a log of JSON.
	defer zap.RedirectStdLog(w.log)()
	return (&process{state: &state{wiring: w}, names: names, allInOne: allInOne}).run(command.Context())
}
