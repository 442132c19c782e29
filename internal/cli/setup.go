package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/config"
)

var ownerName = regexp.MustCompile(`^[\w-]+$`)

type setupFlags struct {
	org, url, name, output, format, listen string
	hook                                   bool
}

func newSetup() *cobra.Command {
	var flags setupFlags
	command := &cobra.Command{
		Use:   "setup --org ORGANISATION --url URL",
		Short: "Create the GitHub App, or register the organisation's webhook",
		Long: "Create a private GitHub App with the least permissions, in your browser. With --hook, register one webhook\n" +
			"for the organisation with GITHUB_TOKEN instead. The secrets go into a file that only you can read.\n" +
			"So do the models, bindings, allow and deny lists, budgets and locked settings that the environment names.\n" +
			"Running it again keeps what is there.",
		Example: "  assay setup --org acme --url https://assay.example.com\n" +
			"  assay setup --org acme --url https://assay.example.com --format kubernetes\n" +
			"  GITHUB_TOKEN=... assay setup --hook --org acme --url https://assay.example.com",
		Args: cobra.NoArgs,
		RunE: action(func(command *cobra.Command, _ []string) error { return runSetup(command, flags) }),
	}
	set := command.Flags()
	set.StringVar(&flags.org, "org", "", "The `organisation` on GitHub.")
	set.StringVar(&flags.url, "url", "", "The `address` at which GitHub and people will reach Assay.")
	set.StringVar(
		&flags.name, "name", "", "The App's `name`, unique on GitHub. Unset means Assay for the organisation.",
	)
	set.BoolVar(&flags.hook, "hook", false, "Register a webhook with a token, and create no App.")
	set.StringVar(&flags.format, "format", "env", "env for a .env file, or kubernetes for a Secret's manifest.")
	set.StringVar(&flags.output, "output", "", "The `file` to write. Unset means .env or assay-secret.yaml.")
	set.StringVar(
		&flags.listen, "browser-listen", "127.0.0.1:0",
		"The `address` that your browser is sent to. Name a port to forward it.",
	)
	config.AddFlags(set, "github.api_url")
	return command
}

func (f *setupFlags) check() error {
	f.url = strings.TrimSuffix(strings.TrimRight(f.url, "/"), "/webhook")
	address, err := url.Parse(f.url)
	switch {
	case !ownerName.MatchString(f.org):
		return fmt.Errorf("--org: want the organisation's name as in its address, not %q", f.org)
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("--url: want the address at which GitHub will reach Assay, such as https://assay.example.com")
	case f.format != "env" && f.format != "kubernetes":
		return fmt.Errorf("--format: want env or kubernetes, not %q", f.format)
	}
	f.output = cmp.Or(f.output, map[string]string{"env": ".env", "kubernetes": "assay-secret.yaml"}[f.format])
	return nil
}

func runSetup(command *cobra.Command, flags setupFlags) error {
	if err := flags.check(); err != nil {
		return usage(err)
	}
	w, err := wire(command)
	if err != nil {
		return err
	}
	defer w.close()
	file, err := config.OpenSecrets(flags.output, flags.format == "kubernetes")
	if err != nil {
		return usagef("%s: %w", flags.output, err)
	}
	s := &setup{setupFlags: flags, file: file, settings: w.config.GitHub}
	s.warnOfUnknown()
	added, err := s.carryGuards(w.config)
	if err != nil {
		return err
	}
	if !flags.hook && file.Get("ASSAY_GITHUB_APP_ID") != "" {
		return s.keepApp(added)
	}
	file.Set("ASSAY_PUBLIC_URL", flags.url)
	file.Set("ASSAY_ROLLOUT_ALLOW", cmp.Or(file.Get("ASSAY_ROLLOUT_ALLOW"), flags.org))
	file.Set("ASSAY_GITHUB_API_URL", cmp.Or(s.settings.APIURL, file.Get("ASSAY_GITHUB_API_URL")))
	// For the servers that the Compose file and deploy/k8s start.
	for _, name := range []string{"ASSAY_NATS_PASSWORD", "ASSAY_NATS_INGRESS_PASSWORD", "ASSAY_QDRANT_API_KEY"} {
		file.Set(name, cmp.Or(file.Get(name), "k"+rand.Text()))
	}
	if flags.hook {
		return s.registerHook(command.Context())
	}
	return s.createApp(command.Context())
}

type setup struct {
	setupFlags
	file     *config.Secrets
	settings config.GitHub
}

func (s *setup) save() error { return writePrivate(s.output, s.file.Write) }

func (s *setup) client(token string) (*github.Client, error) {
	client, err := github.New(github.Config{APIURL: s.file.Get("ASSAY_GITHUB_API_URL"), Token: token})
	if err != nil {
		return nil, usage(err)
	}
	return client, nil
}

func (s *setup) registerHook(ctx context.Context) error {
	token := cmp.Or(string(s.settings.Token), s.file.Get("GITHUB_TOKEN"))
	if token == "" {
		return usagef("--hook needs GITHUB_TOKEN: an owner's, with the scopes repo and admin:org_hook")
	} else if s.file.Get("ASSAY_GITHUB_APP_ID") != "" {
		return usagef("%s is for an App, which has its own webhook; a second would bring every event twice", s.output)
	}
	client, err := s.client(token)
	if err != nil {
		return err
	}
	secret := cmp.Or(s.file.Get("GITHUB_WEBHOOK_SECRET"), string(s.settings.WebhookSecret), rand.Text()+rand.Text())
	s.file.Set("GITHUB_TOKEN", token)
	s.file.Set("GITHUB_WEBHOOK_SECRET", secret)
	// GitHub must never hold a secret that nobody else does.
	if err := s.save(); err != nil {
		return err
	}
	hook, created, err := client.RegisterHook(ctx, s.org, s.url+"/webhook", secret)
	if errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrForbidden) ||
		errors.Is(err, github.ErrCredentials) {
		return usagef("%w; GITHUB_TOKEN must be that of an owner of %s, with the admin:org_hook scope", err, s.org)
	} else if err != nil {
		return err
	}
	s.file.Set("ASSAY_GITHUB_HOOK", fmt.Sprintf("%s/%d", hook.Organisation, hook.ID))
	if err := s.save(); err != nil {
		return err
	}
	fmt.Printf(
		"The webhook of %s is %s, and its secret is in %s.\n", s.org,
		map[bool]string{true: "registered", false: "up to date"}[created], s.output,
	)
	s.sayNext()
	return nil
}

// keepApp saves only the settings that were added to a file which has an App already.
func (s *setup) keepApp(added []string) error {
	change := "nothing was changed"
	if len(added) > 0 {
		if err := s.save(); err != nil {
			return err
		}
		change = "only these were added: " + strings.Join(added, ", ")
	}
	fmt.Printf("%s already holds the App %s, so %s. For another App, name another file with --output.\n",
		s.output, s.file.Get("ASSAY_GITHUB_APP_ID"), change)
	return nil
}

func (s *setup) createApp(ctx context.Context) error {
	client, err := s.client("")
	if err != nil {
		return err
	}
	// GitHub tells the key only once, so a file that cannot be written has to show now.
	if err := s.save(); err != nil {
		return err
	}
	return s.inBrowser(ctx, client, func(app github.CreatedApp) error {
		s.file.Set("ASSAY_GITHUB_APP_ID", fmt.Sprint(app.ID))
		s.file.Set("GITHUB_WEBHOOK_SECRET", app.WebhookSecret)
		s.file.Set("ASSAY_GITHUB_CLIENT_ID", app.ClientID)
		s.file.Set("ASSAY_GITHUB_CLIENT_SECRET", app.ClientSecret)
		s.file.Set("ASSAY_GITHUB_APP_KEY", app.Key)
		if err := s.save(); err != nil {
			return err
		}
		fmt.Printf(
			"The App is created, and its secrets are in %s. Install it at %s/installations/new\n", s.output, app.URL,
		)
		s.sayNext()
		return nil
	})
}

func (s *setup) sayNext() {
	next := "`assay up`, and `assay doctor --env-file " + s.output + "`"
	if s.format == "kubernetes" {
		next = "`kubectl apply -n assay -f " + s.output + "`, and install the chart"
	}
	fmt.Fprintln(os.Stderr, "Keep that file out of git. Next, add a model's key to it, run "+next+".")
}
