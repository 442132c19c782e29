package setup

import (
	"context"
	"fmt"
	"html/template"
	"net/http"
	"sync/atomic"

	"github.com/assaybot/assay/internal/adapter/github"
)

var manifestPage = template.Must(template.New("").Parse(manifestHTML))

const manifestHTML = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Set up Assay</title>
<body style="font: 18px system-ui; max-width: 34em; margin: 4em auto"><h1>Set up Assay</h1>
<p>GitHub will ask you to confirm a private App for <b>{{.Org}}</b>, and then where to install it.</p>
<form method="post" action="{{.Action}}"><input type="hidden" name="manifest" value="{{.Manifest}}">
<button style="font: inherit; padding: .5em 1em" autofocus>Continue to GitHub</button></form></html>`

// manifestFlow serves the two pages of GitHub's manifest flow: the one that sends the browser to GitHub, and the one
// that GitHub sends it back to.
type manifestFlow struct {
	client                 *github.Client
	organisation, manifest string
	// state is shown only in the terminal, so nobody else can hand this command an App.
	state string
	// keep stores the App, and ended then gets its error.
	keep  func(github.CreatedApp) error
	ended chan error
	// taken lets one App through.
	taken atomic.Bool
}

// routes works under the command's context, so that closing the browser cannot lose the App's key.
func (f *manifestFlow) routes(ctx context.Context) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /"+f.state, f.serveForm)
	routes.HandleFunc("GET /created", func(w http.ResponseWriter, r *http.Request) { f.serveCreated(ctx, w, r) })
	return routes
}

func (f *manifestFlow) serveForm(w http.ResponseWriter, _ *http.Request) {
	action := fmt.Sprintf("%s/organizations/%s/settings/apps/new?state=%s", f.client.WebURL(), f.organisation, f.state)
	_ = manifestPage.Execute(w, map[string]string{"Org": f.organisation, "Action": action, "Manifest": f.manifest})
}

func (f *manifestFlow) serveCreated(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	if r.FormValue("state") != f.state || !f.taken.CompareAndSwap(false, true) {
		http.Error(w, "This is not the set-up that the command started.", http.StatusForbidden)
		return
	}
	created, err := f.client.CompleteManifest(ctx, r.FormValue("code"))
	if err != nil {
		f.taken.Store(false)
		const message = "GitHub did not hand over the App. Reload this page to try again.\n"
		http.Error(w, message+err.Error(), http.StatusBadGateway)
		return
	}
	err = f.keep(created)
	if err == nil {
		http.Redirect(w, r, created.URL+"/installations/new", http.StatusSeeOther)
	}
	f.ended <- err
}
