package portal

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestFromAnAddressToADeployedPersona(t *testing.T) {
	s := newSiteForBrowser(t, "")
	s.repo.Commit("main", githubtest.Files{".github/assay.yml": "review: {min_severity: major}\n"})
	b := s.up().browser("admin")
	b.open("/")
	b.inspect("sign-in")
	b.press("Sign in")
	b.see("There are none yet")
	b.inspect("home-empty")
	b.open("/repositories")
	b.press("Filter by name", "nothing")
	b.inspect("repositories-empty")
	b.open("/")
	b.press("The repository's address", "acme/nothing")
	b.see("no such repository")
	b.inspect("home-refused")
	b.open("/")
	b.press("The repository's address", "https://github.com/acme/shop/tree/main/docs")
	b.see("Shopkeeper")
	b.see("5 files indexed")
	b.inspect("chat-empty")

	b.press("Shape")
	b.see("Try the draft")
	for _, undo := range []bool{true, false} {
		b.press("What should change?", "Make it good at guiding newcomers")
		b.see("You guide newcomers")
		if undo {
			b.press("Undo")
			b.see("You help people who use")
		}
	}
	b.press("How do I change the timeout?")
	b.see("Welcome aboard!")
	b.inspect("shape")
	assert.NotContains(
		t, s.as("admin").must("GET", "/assistants/{id}", nil), "newcomers", "nothing is live until it is saved",
	)
	b.press("Save")
	b.see("Saved.")

	b.press("Deploy")
	b.see("Where it works")
	b.press("Deploy acme/shop")
	b.see("overrides: min severity")
	b.see("admin deployed it to acme/shop")
	b.inspect("deploy")
	issue := s.repo.OpenIssue(githubtest.NewIssue{Title: "How do I change the timeout?"})
	s.Send(issue.Event("opened"))
	s.Drain()
	require.Len(t, issue.Comments(), 1)
	assert.Contains(t, issue.Comments()[0].Body, "Welcome aboard!")
	b.open("/assistants")
	b.inspect("home")
}

func TestAChatEndsInAnIssueUnderOnesOwnName(t *testing.T) {
	s := newSiteForBrowser(t, "").up()
	s.withAssistant()
	b := s.browser("reader")
	b.open("/assistants/{id}")
	b.press("Sign in")
	b.see("Shopkeeper")
	b.press("Question", "How do I change the timeout?")
	b.see("docs/timeout.md:1")
	b.see("Searched for How do I change the timeout?")
	b.press("Question", "And on the moon?")
	b.see("Nothing in this repository answers that")
	calls := s.model.Calls()
	assert.Contains(t, calls[len(calls)-1].Prompt(), "restart the shop", "it remembers the earlier turns")
	b.press("Draft an issue")
	b.inspect("chat")
	assert.Empty(t, s.GitHub.Matching("POST", "/issues$"))
	b.press("File it under my name")
	b.see("Filed under your name")
	filed := s.GitHub.Matching("POST", "/issues$")
	require.Len(t, filed, 1)
	assert.Contains(t, string(filed[0].Reply), `"login":"reader"`)
}

func TestTheWidgetOnAnotherOrigin(t *testing.T) {
	s := newSiteForBrowser(t, "").up()
	other := s.withAssistant()
	docs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(
			w,
			`<!doctype html><html lang="en"><title>Docs</title><meta name="viewport" `+
				`content="width=device-width"><main><h1>The shop's docs</h1></main>
			<script src="%s/widget.js" data-assistant="%d" async></script>`,
			s.url,
			s.repo.ID,
		)
	}))
	defer docs.Close()
	b := s.browser("admin")
	b.open("/auth/login?next=/assistants/{id}/widget")
	b.reach("Allowed sites")
	b.do(chromedp.KeyEvent(docs.URL))
	other.edit(fields{
		"description": "Written meanwhile.",
		"widget":      fields{"origins": []string{"https://theirs.example"}, "per_visitor": 2, "per_day": 4},
	})
	b.press("Save")
	b.see("https://theirs.example")
	b.press("Save")
	b.see("Saved.")
	assert.Contains(t, other.must("GET", "/assistants/{id}", nil), "Written meanwhile.")
	b.inspect("widget-settings")
	b.press("Sign out")
	b.see("Welcome to Assay")

	b.do(chromedp.Navigate(docs.URL))
	b.see("Ask Shopkeeper")
	b.press("Ask Shopkeeper")
	b.press("Question", "How do I change the timeout?")
	b.see("restart the shop")
	b.inspect("widget")
}

func TestRunsAndKnowledge(t *testing.T) {
	skipBrowserIfShort(t)
	s := newSiteWithDocker(t, "")
	s.Env["ASSAY_PUBLIC_URL"] = "https://assay.example.com"
	s.Start("serve", "reporter")
	delete(s.Env, "ASSAY_PUBLIC_URL")
	s.UseQdrant()
	s.url = s.Start("serve", "portal").URL
	s.Start("serve", "ingress", "dispatcher", "indexer", "reviewer", "responder", "sandbox")
	s.withAssistant()
	b := s.browser("admin")
	b.open("/auth/login?next=/repositories/{id}/runs")
	b.inspect("runs-empty")
	pull := s.repo.OpenPull(githubtest.NewPull{Title: "Show the average price of a basket", Files: addsAverage})
	s.Send(pull.Event("opened"))
	s.Send(
		s.repo.OpenPull(githubtest.NewPull{
			Title: "Round totals up",
			Draft: true,
			Files: githubtest.Files{"shop.py": "def total(prices):\n    return 0\n"},
		}).Event("opened"),
	)
	s.Send(s.repo.OpenIssue(githubtest.NewIssue{Title: "How do I change the timeout?"}).Event("opened"))
	s.Drain()
	run, linked := strings.CutPrefix(s.repo.Checks(pull.Head())[0].DetailsURL, "https://assay.example.com")
	require.True(t, linked)
	pull.Close()
	s.Send(pull.Event("closed"))
	s.Drain()

	b.open(run)
	for _, text := range []string{
		"Division by zero", "reproduced", "The name hides the unit", "Dropped: ", "1 test passed", "logic done",
		"calls to scripted",
	} {
		b.see(text)
	}
	b.press("The test and its output")
	b.see("ZeroDivisionError: division by zero")
	b.inspect("run")
	b.press("← acme/shop")
	b.see("of 1 finding on closed pull requests")
	b.inspect("runs")
	b.press("#2 Round totals up")
	b.see("No review: ")
	b.inspect("run-failed")

	b.open("/repositories")
	b.inspect("repositories")
	b.press("Knowledge of acme/shop")
	b.see("What is indexed")
	b.press("Search", "timeout")
	b.see("docs/timeout.md:1")
	b.press("The rule", "Prices are in cents.")
	b.see("Taught by admin")
	b.press("docs/")
	b.see("← docs/")
	b.inspect("knowledge")
}

func TestLoadingAndFailing(t *testing.T) {
	s := newSiteForBrowser(t, "").up()
	s.withAssistant()
	b := s.browser("admin")
	b.open("/auth/login?next=/runs/1.1.1")
	b.see("Not found")
	b.inspect("not-found")
	lift := s.GitHub.Inject(githubtest.Fault{Path: "^/user/repos", Kind: githubtest.Hang})
	b.do(chromedp.Navigate(s.url+"/repositories"), chromedp.WaitReady(chromedp.CSS(".ghost")))
	b.inspect("loading")
	lift()
	s.GitHub.Inject(githubtest.Fault{Path: "^/repositories/", Times: githubtest.Always})
	b.open("/repositories/{id}/knowledge")
	b.see("That did not load")
	b.inspect("failed")
}

func TestAPageWhoseScriptDoesNotArriveSaysSo(t *testing.T) {
	s := newSiteForBrowser(t, "").up()
	server, err := url.Parse(s.url)
	require.NoError(t, err)
	portal := httputil.NewSingleHostReverseProxy(server)
	var mended atomic.Bool
	unsteady := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/static/query.js" && !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		portal.ServeHTTP(w, r)
	}))
	t.Cleanup(unsteady.Close)

	b := s.browser("reader")
	b.do(chromedp.Navigate(unsteady.URL + "/runs"))
	b.see("The page has not loaded")
	b.inspect("not-loaded")
	mended.Store(true)
	b.press("Try again")
	b.see("Welcome to Assay")
	b.miss("The page has not loaded")
}

func TestScriptStaysText(t *testing.T) {
	const script = `<img src=x onerror=alert(1)><script>alert(2)</script>`
	skipBrowserIfShort(t)
	s := newSiteWithDocker(t, " "+script+" [here](javascript:alert(3))")
	s.repo.Commit("main", githubtest.Files{"<img src=x onerror=alert(4)>.md": "# The timeout\n" + script})
	s.up().withAssistant().edit(fields{"name": script, "starters": []string{script}})
	s.Send(s.repo.OpenPull(githubtest.NewPull{Title: script, Files: githubtest.Files{
		"shop.py": addsAverage["shop.py"], "test_x.py": fmt.Sprintf("def test_x():\n    assert 0, %q\n", script),
	}}).Event("opened"))
	s.Send(s.repo.OpenIssue(githubtest.NewIssue{Title: "The timeout " + script}).Event("opened"))
	s.Drain()
	b := s.browser("admin")
	b.open("/auth/login")
	harmless := func(where string) {
		b.see("onerror=alert(")
		assert.Empty(
			t,
			b.evaluate(
				`[...document.querySelectorAll("main img, main script, [href^=javascript]")].map((e) => `+
					`e.outerHTML).join()`,
			),
			where,
		)
	}
	for _, page := range []string{
		"/", "/assistants/{id}/shape", "/repositories/{id}/runs", "/runs/{id}.1.1", "/runs/{id}.2.q0",
		"/repositories/{id}/knowledge",
	} {
		b.open(page)
		harmless(page)
	}
	b.press("Search", "timeout")
	b.see("docs/timeout.md:1")
	harmless("a search")
	b.open("/assistants/{id}")
	b.press("Question", "The timeout?")
	b.see("restart the shop")
	harmless("an answer")
	_, _, header := s.as("").send("GET", s.url, nil)
	assert.Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
}
