package system

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/need"
)

func makePrivate(settings *githubtest.RepoSettings) { settings.Private = true }

// library makes a repository whose file "mark" says which it is.
func library(s *stack.Stack, name string, private bool, settings string) *githubtest.Repo {
	files := githubtest.Files{"mark": "inside-" + path.Base(name) + "\n", settingsFile: settings}
	repo := s.GitHub.CreateRepo(name, files)
	if private {
		repo.Update(makePrivate)
	}
	return repo
}

// pinning is a change that adds submodules under lib/, by their URLs.
func pinning(modules map[string]*githubtest.Repo) githubtest.NewPull {
	change := githubtest.NewPull{Files: githubtest.Files{}}
	for url, repo := range modules {
		folder := "lib/" + repo.Name()
		change.Files[".gitmodules"] += fmt.Sprintf("[submodule %q]\npath = %s\nurl = %s\n", folder, folder, url)
		change.Edits = append(change.Edits, githubtest.Submodule(folder, repo.Head("main")))
	}
	return change
}

func TestTestsGetTheSubmodulesThatTheirAudienceMayRead(t *testing.T) {
	for _, app := range []bool{true, false} {
		t.Run(map[bool]string{true: "App", false: "token"}[app], func(t *testing.T) {
			if !app {
				need.FullRun(t)
			}
			s := newStack(t)
			if app {
				s.AsApp()
			}
			s.UseDocker()
			s.Env["ASSAY_ROLLOUT_ALLOW"], s.Env["ASSAY_ROLLOUT_DENY"] = "acme", "acme/denied"
			s.Env["ASSAY_SANDBOX_FORKS"] = "run"
			s.Start("serve", "ingress", "dispatcher", "reviewer", "sandbox", "reporter")
			elsewhere := githubtest.Start(t)
			const sharesWithAll = "answers: {share_with: ['*']}\n"

			nested := pinning(map[string]*githubtest.Repo{"../nested": library(s, "other/nested", false, "")})
			open := library(s, "other/open", false, "")
			open.Commit("main", nested.Files, nested.Edits...)
			open.SetInstalled(false)
			change := pinning(map[string]*githubtest.Repo{
				open.CloneURL():                  open,
				"git@127.0.0.1:acme/shared.git":  library(s, "acme/shared", true, sharesWithAll),
				"../vault":                       library(s, "acme/vault", true, ""),
				"../../other/foreign":            library(s, "other/foreign", true, sharesWithAll),
				"../denied":                      library(s, "acme/denied", false, ""),
				elsewhere.URL + "/acme/away.git": library(s, "acme/away", false, ""),
			})
			prints := testsWith(t, "find lib -name mark | xargs cat; false")
			public, private := s.GitHub.CreateRepo("acme/public", prints), s.GitHub.CreateRepo("acme/shop", prints)
			private.Update(makePrivate)
			fromFork := change
			fromFork.Fork = true
			pulls := map[*githubtest.Pull]string{
				public.OpenPull(change):    "open nested",
				private.OpenPull(change):   "open nested shared",
				private.OpenPull(fromFork): "open nested",
			}
			for pull := range pulls {
				s.Send(pull.Event("opened"))
			}
			s.Drain("watch")
			for pull, present := range pulls {
				summary := summaryOf(t, pull)
				for name := range strings.FieldsSeq("open nested shared vault foreign denied away") {
					assert.Equal(t, strings.Contains(present, name), strings.Contains(summary, "inside-"+name),
						"%s in %s#%d: %s", name, pull.Repo.FullName(), pull.Number, summary)
				}
			}
			assert.Empty(t, elsewhere.Matching("GET", "."))
			assert.Empty(t, s.GitHub.Matching("GET", `/(vault|foreign|denied|away)\.git`))
			assert.Empty(t, s.DeadLetters())
		})
	}
}

func TestAPrivateSubmoduleDoesNotReachTheModelThroughTheLog(t *testing.T) {
	need.FullRun(t)
	s := newStack(t)
	s.UseDocker()
	model := s.UseModel(finds())
	s.Start("up")
	vault := library(s, "acme/vault", true, "answers: {share_with: [shop]}\n")
	vault.Commit("main", githubtest.Files{"mark": "Wilhelmina\n"})
	repo := s.GitHub.CreateRepo("acme/shop", testsWith(t, "cat lib/vault/mark; false"))
	repo.Update(makePrivate)
	pull := repo.OpenPull(pinning(map[string]*githubtest.Repo{"../vault": vault}))
	assertLogKeptFromModel(t, s, model, pull, "Wilhelmina")
}

func TestVerifyBringsInTheSubmodulesOfAPullRequestAndOfACheckout(t *testing.T) {
	t.Parallel()
	s := stack.New(t).AsApp()
	s.UseDocker()
	open := library(s, "other/open", false, "")
	open.SetInstalled(false)
	repo := s.GitHub.CreateRepo("acme/shop", testsWith(t, "grep inside-open lib/open/mark"))
	change := pinning(map[string]*githubtest.Repo{"../../other/open": open})
	repo.Commit("main", change.Files, change.Edits...)
	repo.OpenPull(githubtest.NewPull{Files: baseFiles})
	s.Must("verify", "acme/shop#1")

	checkout := t.TempDir()
	stack.Tool(t, "", "git", "clone", "--quiet", repo.CloneURL(), checkout)
	s.Must("verify", checkout)
}
