package githubtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// The App's credentials for signing people in.
const (
	ClientID     = "Iv1.double"
	ClientSecret = "double-client-secret"
)

// Manifest is what an App was created from.
type Manifest struct {
	RedirectURL string               `json:"redirect_url"`
	Public      bool                 `json:"public"`
	Hook        struct{ URL string } `json:"hook_attributes"`
	Permissions map[string]string    `json:"default_permissions"`
	Events      []string             `json:"default_events"`
}

// Manifests lists them in order. The App has the last one's permissions and events.
func (s *Server) Manifests() []Manifest {
	defer s.read()()
	return slices.Clone(s.manifests)
}

// Browse says who is signed in to GitHub in the browser, and agrees to whatever an App asks.
func (s *Server) Browse(login string) {
	defer s.write()()
	s.browsing = login
}

// addBrowserRoutes adds the pages that a browser is sent to, and the exchanges of their codes.
func (s *Server) addBrowserRoutes() {
	sendBack := func(c *call, address, grant string) reply {
		code := rand.Text()
		s.codes[code] = grant
		query := url.Values{"code": {code}, "state": {c.FormValue("state")}}
		return reply{status: http.StatusFound, header: http.Header{"Location": {address + "?" + query.Encode()}}}
	}
	redeem := func(code string) string {
		defer delete(s.codes, code)
		return s.codes[code]
	}
	s.route("POST /organizations/{org}/settings/apps/new", openToAll, func(c *call) reply {
		var manifest Manifest
		if json.Unmarshal([]byte(c.FormValue("manifest")), &manifest) != nil {
			return unprocessable("The manifest is not JSON")
		}
		s.manifests = append(s.manifests, manifest)
		return sendBack(c, manifest.RedirectURL, AppLogin)
	})
	s.route("POST /app-manifests/{code}/conversions", openToAll, func(c *call) reply {
		if redeem(c.PathValue("code")) != AppLogin {
			return notFound()
		}
		app := s.appJSON()
		app["pem"], app["webhook_secret"], app["client_id"], app["client_secret"] = string(
			AppKey(),
		), s.WebhookSecret, ClientID, ClientSecret
		return created(app)
	})
	s.route("GET /login/oauth/authorize", openToAll, func(c *call) reply {
		if c.FormValue("client_id") != ClientID {
			return notFound()
		}
		return sendBack(c, c.FormValue("redirect_uri"), cmp.Or(s.browsing, "stranger"))
	})
	s.route("POST /login/oauth/access_token", openToAll, func(c *call) reply {
		login := redeem(c.FormValue("code"))
		if login == "" || c.FormValue("client_secret") != ClientSecret {
			return ok(object{"error": "bad_verification_code"})
		}
		token := "ghu_" + rand.Text()
		s.tokens[token] = identity{login: login, person: true, expires: time.Now().Add(8 * time.Hour)}
		return ok(object{"access_token": token, "token_type": "bearer", "expires_in": 8 * 3600})
	})
}
