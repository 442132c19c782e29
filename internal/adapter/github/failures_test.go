package github_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/github"
	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestAWriteWithNoAnswerIsSentOnceAndMayHaveHappened(t *testing.T) {
	for name, kind := range map[string]githubtest.FaultKind{
		"502": githubtest.ErrorStatus, "garbage": githubtest.Garbage, "cut": githubtest.Cut,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			api := openShop(t, f.appConfig())
			f.server.Inject(
				githubtest.Fault{Path: "/reviews$", Kind: kind, AfterStoring: true, Times: githubtest.Always},
			)
			_, err := api.CreateReview(t.Context(), 1, github.NewReview{CommitID: f.pull.Head(), Body: "once"})
			requireOutage(t, err)
			require.True(t, github.MayHaveHappened(err))
			require.Len(t, f.pull.Reviews(), 1)

			_, err = api.Reviews(t.Context(), 1)
			requireOutage(t, err)
			require.False(t, github.MayHaveHappened(err))
		})
	}
}

func TestAHangEndsAtTheTimeout(t *testing.T) {
	f := newFixture(t)
	config := f.tokenConfig()
	config.Timeout = 200 * time.Millisecond
	f.server.Inject(githubtest.Fault{Kind: githubtest.Hang})
	_, err := openShop(t, config).Info(t.Context())
	requireOutage(t, err)
}

func TestACancelledWriteMayHaveHappened(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{Kind: githubtest.Hang, AfterStoring: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.NoError(t, f.server.Wait(ctx, func() bool { return len(f.pull.Comments()) == 1 }))
	}()
	_, err := openShop(t, f.tokenConfig()).CreateComment(ctx, 1, "hello")
	require.ErrorIs(t, err, context.Canceled)
	require.True(t, github.MayHaveHappened(err))
}

func TestAWriteThatWasNeverSentDidNotHappen(t *testing.T) {
	f := newFixture(t)
	f.server.Inject(githubtest.Fault{Path: "/access_tokens$", Kind: githubtest.Cut})
	_, err := openShop(t, f.appConfig()).CreateComment(t.Context(), 1, "hello")
	requireOutage(t, err)
	require.False(t, github.MayHaveHappened(err))

	f.server.Close()
	_, err = openShop(t, f.tokenConfig()).CreateComment(t.Context(), 1, "hello")
	requireOutage(t, err)
	require.False(t, github.MayHaveHappened(err))
}

func TestGarbageIsNeverAnEmptyListing(t *testing.T) {
	for _, body := range []string{"", "null", "{}", "[1]", "<html>", `[{"id": 1}`} {
		_, err := answering(t, http.StatusOK, body).Comments(t.Context(), 1)
		requireOutage(t, err)
		_, err = answering(t, http.StatusCreated, body).CreateComment(t.Context(), 1, "hello")
		require.True(t, github.MayHaveHappened(err), body)
		_, err = answering(t, http.StatusOK, body).PullRequest(t.Context(), 1)
		requireOutage(t, err)
	}
	endless := openShop(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `</next?page=2>; rel="next"`)
		_, _ = io.WriteString(w, "[]")
	}))
	_, err := endless.Comments(t.Context(), 1)
	require.ErrorContains(t, err, "circle")
}

func TestEveryShapeOfRejectionKeepsItsReason(t *testing.T) {
	for _, errors := range []string{`"line invalid"`, `["line invalid"]`, `[{"field": "line", "code": "invalid"}]`} {
		err := answering(
			t, http.StatusUnprocessableEntity, `{"message": "No", "errors": `+errors+`}`,
		).EditComment(t.Context(), 1, "x")
		requireRefusal(t, err, github.ErrRejected)
		require.ErrorContains(t, err, "422 No; line invalid")
	}
}

func TestARateLimitStopsFurtherRequests(t *testing.T) {
	for name, test := range map[string]struct {
		fault githubtest.Fault
		want  time.Duration
	}{
		"primary 403": {
			githubtest.Fault{Kind: githubtest.PrimaryLimit, RetryAfter: 40 * time.Minute}, 40 * time.Minute,
		},
		"primary 429": {
			githubtest.Fault{Kind: githubtest.PrimaryLimit, RetryAfter: 40 * time.Minute, Status: 429},
			40 * time.Minute,
		},
		"secondary 403": {
			githubtest.Fault{Kind: githubtest.SecondaryLimit, RetryAfter: 5 * time.Minute}, 5 * time.Minute,
		},
		"secondary 429": {
			githubtest.Fault{Kind: githubtest.SecondaryLimit, RetryAfter: 5 * time.Minute, Status: 429},
			5 * time.Minute,
		},
		"403 with no delay": {githubtest.Fault{Kind: githubtest.SecondaryLimit}, 10 * time.Minute},
		"bare 429":          {githubtest.Fault{Status: 429}, 10 * time.Minute},
		"absurd delay":      {githubtest.Fault{Status: 429, RetryAfter: 1000 * time.Hour}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			server := githubtest.Start(t)
			server.Inject(test.fault)
			api := openShop(
				t, github.Config{APIURL: server.URL, Token: server.Token, Limits: github.Limits{TimeScale: 10}},
			)
			for range 2 {
				_, err := api.CreateComment(t.Context(), 1, "hello")
				require.InEpsilon(t, test.want, requireOutage(t, err), 0.2)
				require.False(t, github.MayHaveHappened(err))
			}
			require.Len(t, server.Requests(), 1)
		})
	}
}

func TestFollowsARenamedRepository(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.repo.Rename("acme/store")
	api := openShop(t, f.appConfig())
	info, err := api.Info(ctx)
	require.NoError(t, err)
	require.Equal(t, "store", info.Name)
	_, err = api.CreateComment(ctx, 1, "hello")
	require.NoError(t, err)
	require.Len(t, f.pull.Comments(), 1)
	githubtest.CheckTraffic(t, f.server)
}

func TestARedirectedPostStaysAPost(t *testing.T) {
	for status, resent := range map[int]bool{301: true, 307: true, 308: true, 302: false, 303: false} {
		api := openShop(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", status)
				return
			}
			body, _ := io.ReadAll(r.Body)
			assert.True(t, resent)
			assert.Equal(t, http.MethodPost, r.Method)
			assert.JSONEq(t, `{"body": "hello"}`, string(body))
			_, _ = io.WriteString(w, `{"id": 1}`)
		}))
		_, err := api.CreateComment(t.Context(), 1, "hello")
		require.Equal(t, resent, err == nil, status)
		require.Equal(t, !resent, github.MayHaveHappened(err), status)
	}
}

func TestNeverFollowsARedirectToAnotherHost(t *testing.T) {
	var reached atomic.Bool
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	_, err := openShop(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.APIURL, http.StatusMovedPermanently)
	})).Info(t.Context())
	require.True(t, fault.IsPermanent(err))
	require.ErrorContains(t, err, "ASSAY_GITHUB_API_URL")
	require.False(t, reached.Load())
}

func TestANameCannotReachAnotherEndpoint(t *testing.T) {
	f := newFixture(t)
	client := newClient(t, f.appConfig())
	for _, name := range []string{"..", "shop/pulls/1", "shop?x", ""} {
		_, err := client.Repo(github.Repo{Owner: "acme", Name: name}, github.PriorityPerson).Info(t.Context())
		require.True(t, fault.IsPermanent(err), name)
		require.True(
			t,
			fault.IsPermanent(client.Repo(shop, github.PriorityPerson).SetStatus(t.Context(), name, github.Status{})),
			name,
		)
	}
	require.Empty(t, f.server.Requests())
}
