package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/app"
)

// registerHook creates the organisation's webhook with a token, or brings it up to date.
func (s *session) registerHook(ctx context.Context) error {
	given := s.app.Config.GitHub
	token := cmp.Or(string(given.Token), s.file.Get("GITHUB_TOKEN"))
	if token == "" {
		return app.Usagef("--hook needs GITHUB_TOKEN: an owner's, with the scopes repo and admin:org_hook")
	}
	if s.hasApp() {
		return app.Usagef("%s is for an App, which has its own webhook; a second would bring every event twice",
			s.Output)
	}
	client, err := s.newClient(token)
	if err != nil {
		return err
	}
	shared := cmp.Or(s.file.Get("GITHUB_WEBHOOK_SECRET"), string(given.WebhookSecret), rand.Text()+rand.Text())
	s.file.Set("GITHUB_TOKEN", token)
	s.file.Set("GITHUB_WEBHOOK_SECRET", shared)
	// Save first, or a failed write would leave GitHub with a secret that nobody else has.
	if err := s.save(); err != nil {
		return err
	}
	hook, created, err := client.RegisterHook(ctx, s.Organisation, s.URL+"/webhook", shared)
	if isRefusal(err) {
		return app.Usagef("%w; GITHUB_TOKEN must be that of an owner of %s, with the admin:org_hook scope",
			err, s.Organisation)
	}
	if err != nil {
		return fmt.Errorf("register the webhook: %w", err)
	}
	s.file.Set("ASSAY_GITHUB_HOOK", fmt.Sprintf("%s/%d", hook.Organisation, hook.ID))
	if err := s.save(); err != nil {
		return err
	}
	state := "up to date"
	if created {
		state = "registered"
	}
	fmt.Fprintf(s.stdout, "The webhook of %s is %s, and its secret is in %s.\n", s.Organisation, state, s.Output)
	s.sayNext()
	return nil
}

func isRefusal(err error) bool {
	return errors.Is(err, github.ErrNotFound) || errors.Is(err, github.ErrForbidden) ||
		errors.Is(err, github.ErrCredentials)
}
