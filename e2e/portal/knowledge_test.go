package portal

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestAPIWhatIsCuratedReachesTheIndex(t *testing.T) {
	s := newSite(t, "")
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html><title>Returns</title><p>Parcels come back by pigeon.")
	}))
	defer page.Close()
	closed := s.Start("up")
	s.url = closed.URL
	admin := s.withAssistant()
	_, refusal := admin.api("POST", "/repositories/{id}/notes", fields{"url": page.URL})
	assert.Contains(t, refusal, "not a public one")
	closed.Kill()

	s.Env["ASSAY_PORTAL_PAGE_ALLOW"] = "127.0.0.1"
	s.up()
	found := func(query string) string {
		s.Drain()
		return admin.must("GET", "/repositories/{id}/search?q="+query, nil)
	}
	assert.Contains(t, found("timeout"), "docs/timeout.md")
	admin.must("POST", "/repositories/{id}/notes", fields{"url": page.URL})
	admin.must("PUT", "/repositories/{id}/exclusions", fields{"exclude": []string{"docs/"}})
	assert.Contains(t, found("pigeon"), page.URL)
	assert.NotContains(t, found("timeout"), "docs/timeout.md")
	assert.NotContains(t, admin.must("GET", "/repositories/{id}/files", nil), "docs/")

	id := regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(
		admin.must("GET", "/repositories/{id}/knowledge", nil),
	)[1]
	admin.must("DELETE", "/repositories/{id}/notes/"+id, nil)
	assert.NotContains(t, found("pigeon"), "Parcels")
}

func TestAPITheWidgetKeepsToItsSitesLimitsAndPublicRepositories(t *testing.T) {
	s := newSite(t, "")
	s.Env["ASSAY_PORTAL_TRUSTED_PROXIES"] = "1"
	s.up().withAssistant().edit(fields{
		"widget": fields{"origins": []string{"HTTPS://docs.example.com:443/guide"}, "per_visitor": 2, "per_day": 4},
	})
	ask := func(origin, forwarded string) int {
		visitor := s.as("")
		visitor.header.Set("Origin", origin)
		visitor.header.Set("X-Forwarded-For", forwarded)
		status, _ := visitor.api("POST", "/widget/{id}/chat", question())
		return status
	}
	const docs = "https://docs.example.com"
	assert.Equal(t, []int{404, 404}, []int{ask("", "203.0.113.1"), ask(docs+".evil.example", "203.0.113.1")})
	assert.Equal(
		t, []int{200, 200, 429},
		[]int{ask(docs, "203.0.113.1"), ask(docs, "203.0.113.1"), ask(docs, "203.0.113.9, 203.0.113.1")},
	)
	s.repo.Update(func(settings *githubtest.RepoSettings) { settings.Private = true })
	assert.Equal(t, 404, ask(docs, "203.0.113.2"), "before any webhook has said so")
	s.repo.Update(func(settings *githubtest.RepoSettings) { settings.Private = false })
	assert.Equal(t, []int{200, 429}, []int{ask(docs, "203.0.113.3"), ask(docs, "203.0.113.4")})
}
