package githubtest

import (
	"net/http"
	"time"

	"github.com/google/uuid"
)

// SetInstalled takes the repository out of the App's installation, or puts it back. Out of it, the App
// can still read a public repository, as anyone can.
func (r *Repo) SetInstalled(installed bool) {
	defer r.server.write()()
	r.uninstalled = !installed
}

// SetSuspended suspends the App's installation, or ends that. Meanwhile it gets no token, and its tokens are refused.
func (s *Server) SetSuspended(suspended bool) {
	defer s.write()()
	s.suspendedAt = time.Time{}
	if suspended {
		s.suspendedAt = time.Now()
	}
}

func refuseSuspended() reply {
	return refuse(http.StatusForbidden, "This installation has been suspended")
}

// InstallationEvent is an installation event, or for "added" and "removed" an installation_repositories event.
func (s *Server) InstallationEvent(action string, repos ...*Repo) Event {
	defer s.read()()
	name, field, listed := "installation", "repositories", []object{}
	if action == "added" || action == "removed" {
		name, field = "installation_repositories", "repositories_"+action
	}
	for _, repo := range repos {
		listed = append(
			listed,
			object{"id": repo.ID, "name": repo.name(), "full_name": repo.fullName, "private": repo.settings.Private},
		)
	}
	return Event{Name: name, GUID: uuid.NewString(), Payload: object{
		"action": action, "installation": s.installationJSON("acme"), "sender": s.userJSON("maintainer"), field: listed,
	}}
}

func (s *Server) addInstallationRoutes() {
	s.route(
		"GET /app/installations", needsAppKey,
		func(c *call) reply { return page(c, []string{"acme"}, s.installationJSON) },
	)
	s.route("GET /installation/repositories", 0, func(c *call) reply {
		if c.who.login != AppLogin {
			return refuse(http.StatusForbidden, "You must authenticate with an installation access token")
		}
		var covered []*Repo
		for _, repo := range s.repos {
			if !repo.uninstalled {
				covered = append(covered, repo)
			}
		}
		listing := page(c, covered, (*Repo).json)
		listing.body = object{"total_count": len(covered), "repositories": listing.body}
		return listing
	})
}
