package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/server"
	"github.com/assaybot/assay/internal/config"
)

func newUp() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run every role in one process",
		Long: "Run every role in one process, on an embedded NATS server unless ASSAY_NATS_URL names another.\n" +
			"It needs GITHUB_WEBHOOK_SECRET, and GITHUB_TOKEN or an App's credentials. It also reads .env.",
		Args: cobra.NoArgs,
		RunE: action(runUp),
	}
	config.AddFlags(cmd.Flags(), "")
	return cmd
}

func runUp(cmd *cobra.Command, _ []string) error {
	a, err := loadServer(cmd)
	if err != nil {
		return err
	}
	defer a.Close()
	return server.Up(cmd.Context(), a)
}

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve ROLE...",
		Short: "Run the named roles on an external NATS",
		Long: "Run the named roles on the NATS at ASSAY_NATS_URL. It also reads .env.\n" +
			"Roles: " + strings.Join(server.RoleNames(), ", ") + ".",
		ValidArgs: server.RoleNames(),
		RunE:      action(runServe),
	}
	config.AddFlags(cmd.Flags(), "")
	return cmd
}

func runServe(cmd *cobra.Command, roles []string) error {
	if err := server.CheckRoleNames(roles); err != nil {
		return err
	}
	a, err := loadServer(cmd)
	if err != nil {
		return err
	}
	defer a.Close()
	return server.Serve(cmd.Context(), a, roles)
}

// loadServer is loadApp with the current folder's .env.
func loadServer(cmd *cobra.Command) (*app.App, error) {
	if err := config.LoadDotEnv(".env"); err != nil {
		return nil, app.Usage(err)
	}
	return loadApp(cmd)
}
