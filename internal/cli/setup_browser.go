package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/assaybot/assay/internal/adapter/github"
)

var manifestPage = template.Must(
	template.New("").Parse(`<!doctype html><html lang="en"><meta charset="utf-8"><title>Set up Assay</title>
<body style="font: 18px system-ui; max-width: 34em; margin: 4em auto"><h1>Set up Assay</h1>
<p>GitHub will ask you to confirm a private App for <b>{{.Org}}</b>, and then where to install it.</p>
<form method="post" action="{{.Action}}"><input type="hidden" name="manifest" value="{{.Manifest}}">
<button style="font: inherit; padding: .5em 1em" autofocus>Continue to GitHub</button></form></html>`),
)

// inBrowser runs GitHub's manifest flow, and sends the browser on to the install page once keep has stored the App.
func (s *setup) inBrowser(ctx context.Context, client *github.Client, keep func(github.CreatedApp) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return usagef("--browser-listen: %w", err)
	}
	// Only whoever reads this terminal knows the state, and so can hand this command an App.
	state, here := rand.Text(), "http://"+listener.Addr().String()
	manifest, err := json.Marshal(github.Manifest(cmp.Or(s.name, "Assay for "+s.org), s.url, here+"/created"))
	if err != nil {
		return err
	}
	ended, routes := make(chan error, 1), http.NewServeMux()
	routes.HandleFunc("GET /"+state, func(w http.ResponseWriter, _ *http.Request) {
		action := fmt.Sprintf("%s/organizations/%s/settings/apps/new?state=%s", client.WebURL(), s.org, state)
		_ = manifestPage.Execute(w, map[string]string{"Org": s.org, "Action": action, "Manifest": string(manifest)})
	})
	var first sync.Mutex
	routes.HandleFunc("GET /created", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("state") != state || !first.TryLock() {
			http.Error(w, "This is not the set-up that the command started.", http.StatusForbidden)
			return
		}
		app, err := client.CompleteManifest(ctx, r.FormValue("code"))
		if err != nil {
			first.Unlock()
			http.Error(
				w, "GitHub did not hand over the App. Reload this page to try again.\n"+err.Error(),
				http.StatusBadGateway,
			)
			return
		}
		if err = keep(app); err == nil {
			http.Redirect(w, r, app.URL+"/installations/new", http.StatusSeeOther)
		}
		ended <- err
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	defer shutDown(server)
	fmt.Fprintf(os.Stderr, "As an owner of %s, open this in your browser: %s/%s\n", s.org, here, state)
	select {
	case err := <-ended:
		return err
	case <-time.After(time.Hour):
		return errors.New("GitHub allows an hour for this; run it again")
	case <-ctx.Done():
		return ctx.Err()
	}
}
