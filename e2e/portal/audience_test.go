package portal

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestAPIWhatWasNotPostedIsForWritersAndCausesForAdministrators(t *testing.T) {
	s := newSite(t, "")
	s.repo.SetPermission("writer", "write")
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task == "style" {
			return modeltest.Response{Status: 404, Text: "no such model for the account pelican"}
		}
		return script("")(call)
	})
	admin := s.up().withAssistant()
	stranger, writer := s.as("stranger"), s.as("writer")
	open := func() {
		s.Send(s.repo.OpenPull(githubtest.NewPull{Files: addsAverage}).Event("opened"))
		s.Send(s.repo.OpenIssue(githubtest.NewIssue{Title: "How do I change the timeout?"}).Event("opened"))
		s.Drain("verify", "watch", "proof-run")
	}
	open()
	s.Await("the tests to fail for want of Docker", func() bool {
		return slices.ContainsFunc(
			s.repo.Checks(""), func(check githubtest.Check) bool { return check.Conclusion != "" },
		)
	})
	// A maintainer takes this reply down.
	answered := s.repo.OpenIssue(githubtest.NewIssue{Title: "How do I change the timeout?"})
	s.Send(answered.Event("opened"))
	s.Drain("verify", "watch", "proof-run")
	answered.DeleteComment(answered.Comments()[0].ID)
	assert.Contains(t, stranger.must("GET", "/runs/{id}.1.1", nil), "Division by zero")
	assert.Contains(t, stranger.must("GET", "/runs/{id}.2.q0", nil), "restart the shop")
	assert.NotContains(t, stranger.must("GET", "/runs/{id}.3.q0", nil), "restart the shop")

	s.Must("rollout", "shadow", "acme/shop")
	assert.Contains(t, stranger.must("GET", "/repositories/{id}", nil), `"mode":"shadow"`, "before any event")
	open()
	for _, run := range []string{"/runs/{id}.4.1", "/runs/{id}.5.q0"} {
		status, _ := stranger.api("GET", run, nil)
		assert.Equal(t, http.StatusNotFound, status, run)
		assert.Contains(t, writer.must("GET", run, nil), `"shadow":true`)
	}
	seen := func(person client) string {
		return person.must("GET", "/repositories/{id}/runs", nil) + person.must("GET", "/runs/{id}.1.1", nil) +
			person.must("GET", "/runs/{id}.2.q0", nil)
	}
	for _, unposted := range []string{`"shadow":true`, "The name hides the unit", `"tokens":[1-9]`, `_tokens":[1-9]`} {
		assert.NotRegexp(t, unposted, seen(stranger))
		assert.Regexp(t, unposted, seen(writer))
	}
	for _, detail := range []string{"pelican", s.Env["DOCKER_HOST"]} {
		assert.Contains(t, seen(admin), detail)
		assert.NotContains(t, seen(writer)+seen(stranger), detail)
	}
}

func TestEachPageSaysWhetherAssayPosts(t *testing.T) {
	s := newSiteForBrowser(t, "").up()
	s.withAssistant()
	s.Send(s.repo.OpenPull(githubtest.NewPull{Title: "Show the average", Files: addsAverage}).Event("opened"))
	s.Drain("verify", "watch", "proof-run")
	b := s.browser("reader")
	b.open("/auth/login")
	b.open("/runs/{id}.1.1")
	b.see("Division by zero")
	assert.NotRegexp(t, "tokens|Dropped", b.evaluate("document.body.innerText"))
	b.inspect("run-of-a-reader")
	for _, step := range []struct{ mode, words string }{
		{"on", "Assay posts in acme/shop, whether or not an assistant is deployed. To stop it, the operator"},
		{"shadow", "Assay posts nothing in acme/shop."},
		{"off", "Assay is off in acme/shop."},
	} {
		s.Must("rollout", step.mode, "acme/shop")
		for _, page := range []string{
			"/", "/repositories", "/assistants/{id}", "/assistants/{id}/deploy", "/repositories/{id}/knowledge",
			"/runs/{id}.1.1", "/repositories/{id}/runs",
		} {
			b.open(page)
			b.see(step.words)
		}
	}
	b.inspect("runs-of-a-reader")
}
