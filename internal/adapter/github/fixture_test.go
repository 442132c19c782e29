package github_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

// fixture is a repository with one pull request, which changes lines 2 and 28 of a file of 30.
type fixture struct {
	server *githubtest.Server
	repo   *githubtest.Repo
	pull   *githubtest.Pull
}

func newFixture(t *testing.T, options ...githubtest.Options) fixture {
	t.Helper()
	var before strings.Builder
	for line := 1; line <= 30; line++ {
		fmt.Fprintf(&before, "line %d\n", line)
	}
	after := strings.NewReplacer("line 2\n", "second\n", "line 28\n", "late\n").Replace(before.String())
	server := githubtest.Start(t, options...)
	repo := server.CreateRepo("acme/shop", githubtest.Files{"cart.py": before.String(), "README.md": "Shop\n"})
	return fixture{
		server, repo,
		repo.OpenPull(githubtest.NewPull{Title: "Fix the cart", Files: githubtest.Files{"cart.py": after}}),
	}
}

var shop = github.Repo{Owner: "acme", Name: "shop"}

func (f fixture) tokenConfig() github.Config {
	return github.Config{APIURL: f.server.URL, Token: f.server.Token}
}

func (f fixture) appConfig() github.Config {
	return github.Config{APIURL: f.server.URL, AppID: githubtest.AppID, AppKey: githubtest.AppKey()}
}

func newClient(t *testing.T, config github.Config) *github.Client {
	t.Helper()
	client, err := github.New(config)
	require.NoError(t, err)
	return client
}

func openShop(t *testing.T, config github.Config) *github.RepoClient {
	t.Helper()
	return newClient(t, config).Repo(shop, github.PriorityVerdict)
}

// serve is a server for what the double never does.
func serve(t *testing.T, handler http.HandlerFunc) github.Config {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return github.Config{APIURL: server.URL, Token: "test"}
}

func answering(t *testing.T, status int, body string) *github.RepoClient {
	t.Helper()
	return openShop(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
}

func requireOutage(t *testing.T, err error) time.Duration {
	t.Helper()
	delay, isOutage := fault.AsOutage(err)
	require.True(t, isOutage, "want an outage, got %v", err)
	require.False(t, fault.IsPermanent(err))
	return delay
}

func requireRefusal(t *testing.T, err, want error) {
	t.Helper()
	require.ErrorIs(t, err, want)
	require.True(t, fault.IsPermanent(err))
	require.False(t, github.MayHaveHappened(err))
}
