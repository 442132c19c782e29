package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
)

var needsCredentials = doubtful("Not checked, for want of working credentials.", "See the credentials check.")

// signedIn gives a client whose credentials GitHub has accepted.
func (w *wiring) signedIn(ctx context.Context) (client *github.Client, login string, err error) {
	if client, err = w.github(); err == nil {
		login, err = client.Login(ctx)
	}
	return client, login, err
}

func (w *wiring) checkCredentials(ctx context.Context) finding {
	c := w.config.GitHub
	if c.Token == "" && c.AppID == 0 && c.AppKey == "" {
		fix := "Run `assay setup`, or set GITHUB_TOKEN."
		if _, err := os.Stat(".env"); err == nil {
			fix = "If they are in .env, run `assay doctor --env-file .env`. Otherwise run `assay setup`."
		}
		return broken(errors.New("neither a token nor an App is set"), fix)
	}
	_, login, err := w.signedIn(ctx)
	switch {
	case err != nil:
		return broken(err, "Check ASSAY_GITHUB_API_URL, and the token or the App's id and key.")
	case len(w.config.Rollout.Allow) == 0:
		return doubtful(
			"Signed in as "+login+". Any owner whose events arrive is served.",
			"Set ASSAY_ROLLOUT_ALLOW to your organisation.",
		)
	}
	return healthy("Signed in as " + login + ".")
}

func (w *wiring) checkPermissions(ctx context.Context) finding {
	client, _, err := w.signedIn(ctx)
	if err != nil {
		return needsCredentials
	}
	if !client.IsApp() {
		scopes, known, err := client.TokenScopes(ctx)
		switch {
		case err != nil:
			return broken(err, "Try again once GitHub answers.")
		case !known:
			return doubtful(
				"GitHub does not tell what a fine-grained token may do.",
				"Compare it with the table in docs/github.md.",
			)
		case !slices.Contains(scopes, "repo") && !slices.Contains(scopes, "public_repo"):
			return broken(
				errors.New("the token has neither the repo scope nor public_repo"), "Add the repo scope to the token.",
			)
		}
		return healthy("The token has the scopes " + strings.Join(scopes, ", ") + ".")
	}
	app, err := client.App(ctx)
	installations, listErr := client.Installations(ctx)
	switch {
	case err != nil || listErr != nil:
		return broken(errors.Join(err, listErr), "Try again once GitHub answers.")
	case len(app.Lacks) > 0:
		return broken(fmt.Errorf("the App lacks %s", strings.Join(app.Lacks, ", ")),
			"Add them under Permissions & events in the App's settings, and accept the change on its installation.")
	case len(installations) == 0:
		return broken(errors.New("the App is not installed anywhere"), "Install it at "+app.URL+"/installations/new")
	}
	return healthy(fmt.Sprintf("The App has all that it needs. Installations: %d.", len(installations)))
}

func (w *wiring) hook() (github.Hook, error) {
	if c := w.config.GitHub; c.Hook == "" || c.AppID != 0 {
		return github.Hook{}, nil
	}
	organisation, digits, _ := strings.Cut(w.config.GitHub.Hook, "/")
	id, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || id <= 0 || !repositoryName.MatchString(w.config.GitHub.Hook) {
		return github.Hook{}, usagef("ASSAY_GITHUB_HOOK: want ORGANISATION/ID, not %q", w.config.GitHub.Hook)
	}
	return github.Hook{Organisation: organisation, ID: id}, nil
}

func (w *wiring) checkDeliveries(ctx context.Context) finding {
	client, _, err := w.signedIn(ctx)
	if err != nil {
		return needsCredentials
	}
	hook, err := w.hook()
	if err != nil {
		return broken(err, "The id ends the address of the webhook's settings page.")
	} else if !client.IsApp() && hook.ID == 0 {
		return doubtful(
			"The webhook is unknown, so failed deliveries are not asked for again.",
			"Run `assay setup --hook`, or set ASSAY_GITHUB_HOOK.",
		)
	}
	deliveries, err := client.Deliveries(ctx, hook, time.Time{}, 1)
	if err != nil {
		return broken(err, "A token needs the admin:org_hook scope, and must be an owner's.")
	} else if len(deliveries) == 0 {
		return doubtful("GitHub has sent nothing lately.", "Open a pull request, and check that the webhook is active.")
	}
	failed := len(slices.DeleteFunc(slices.Clone(deliveries), github.Delivery.Succeeded))
	detail := fmt.Sprintf("%d of the last %d deliveries failed", failed, len(deliveries))
	if last := deliveries[0]; !last.Succeeded() {
		return broken(fmt.Errorf("%s, the latest with status %d", detail, last.Status), deliveryFix(last.Status))
	}
	return healthy(detail + ", and the latest got through.")
}

func deliveryFix(status int) string {
	switch status {
	case http.StatusUnauthorized:
		return "Give the webhook the secret that ingress has in GITHUB_WEBHOOK_SECRET."
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return "The webhook's address must end in /webhook, and lead to ingress."
	case http.StatusServiceUnavailable:
		return "Ingress is down, or cannot store events: see the queue check."
	}
	return "Make sure that ingress runs, and that GitHub can reach the webhook's address."
}
