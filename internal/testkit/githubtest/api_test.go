package githubtest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/githubtest"
)

type object = map[string]any

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, server *githubtest.Server, token, method, path string, body any) answer {
	t.Helper()
	var encoded bytes.Buffer
	if body != nil {
		require.NoError(t, json.NewEncoder(&encoded).Encode(body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, &encoded)
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(reply)}
}

func post(t *testing.T, server *githubtest.Server, path string, body any) answer {
	t.Helper()
	return send(t, server, server.Token, http.MethodPost, "/repos/acme/shop"+path, body)
}

func get(t *testing.T, server *githubtest.Server, path string) answer {
	t.Helper()
	return send(t, server, server.Token, http.MethodGet, "/repos/acme/shop"+path, nil)
}

func openPull(t *testing.T, options ...githubtest.Options) (*githubtest.Server, *githubtest.Pull) {
	t.Helper()
	server := githubtest.Start(t, options...)
	return server, server.CreateRepo("acme/shop", nil).OpenPull(
		githubtest.NewPull{Files: githubtest.Files{"a.py": "pass\n"}},
	)
}

func numbered(word string, changed ...int) string {
	var text strings.Builder
	for line := 1; line <= 30; line++ {
		fmt.Fprintln(&text, word, line, slices.Contains(changed, line))
	}
	return text.String()
}

func TestReviewAnchors(t *testing.T) {
	const odd, line, path = "sp ace/\"ü\"\n*.py", "Line could not be resolved", "Path could not be resolved"
	server := githubtest.Start(t)
	repo := server.CreateRepo(
		"acme/shop", githubtest.Files{"edited": numbered("e"), "old": numbered("o"), "gone": "x\n", "same": "y\n"},
	)
	pull := repo.OpenPull(githubtest.NewPull{
		Files: githubtest.Files{
			"edited": numbered("e", 2, 28), "old": numbered("o", 15), odd: "one\r\ntwo", "image": "\x00\x01",
		},
		Edits: []githubtest.Edit{githubtest.Move("old", "new"), githubtest.Delete("gone")},
	})
	repo.Commit("main", githubtest.Files{"same": "changed on the base\n"})
	pull.Push(nil)

	for _, test := range []struct {
		comment object
		problem string
	}{
		{object{"path": "edited", "line": 5}, ""},
		{object{"path": "edited", "line": 6}, line},
		{object{"path": "edited", "line": 24}, line},
		{object{"path": "edited", "line": 30, "start_line": 25}, ""},
		{object{"path": "edited", "line": 31}, line},
		{object{"path": "edited", "line": 28, "start_line": 2}, line},
		{object{"path": "edited", "line": 2, "start_line": 2}, line},
		{object{"path": "edited"}, line},
		{object{"path": "new", "line": 15}, ""},
		{object{"path": "new", "line": 1}, line},
		{object{"path": "old", "line": 15}, path},
		{object{"path": "gone", "line": 1}, line},
		{object{"path": "gone", "line": 1, "side": "LEFT"}, ""},
		{object{"path": odd, "line": 2}, ""},
		{object{"path": "image", "line": 1}, line},
		{object{"path": "same", "line": 1}, path},
	} {
		before := len(pull.ReviewComments())
		test.comment["body"] = "text"
		got := post(t, server, "/pulls/1/reviews", object{
			"event":    "COMMENT",
			"body":     "text",
			"comments": []object{{"path": "edited", "line": 2, "body": "valid"}, test.comment},
		})
		if test.problem == "" {
			require.Equal(t, http.StatusOK, got.status, test.comment)
			continue
		}
		require.Equal(t, http.StatusUnprocessableEntity, got.status, test.comment)
		require.Contains(t, got.body, `"errors":["`+test.problem+`"]`, test.comment)
		require.Len(t, pull.ReviewComments(), before, "one bad anchor fails everything")
	}
	githubtest.CheckTraffic(t, server)
}

func TestRefusals(t *testing.T) {
	server, pull := openPull(t)
	status, long := "/statuses/"+pull.Head(), strings.Repeat("é", 65537)
	for _, test := range []struct {
		path string
		body object
		want string
	}{
		{"/issues/1/comments", object{"body": long}, "too long"},
		{"/issues/1/comments", object{"body": " "}, "blank"},
		{"/pulls/1/reviews", object{"event": "COMMENT"}, "blank"},
		{"/pulls/1/reviews", object{"event": "COMMENT", "body": long}, "too long"},
		{
			"/pulls/1/reviews", object{"event": "COMMENT", "body": "x", "commit_id": pull.Repo.Head("main")},
			"not part of",
		},
		{status, object{"state": "neutral"}, "state"},
		{status, object{"state": "success", "description": long[:2*141]}, "too long"},
		{status, object{"state": "success", "description": "🎉"}, "4-byte"},
		{"/statuses/" + strings.Repeat("a", 40), object{"state": "success"}, "No commit"},
	} {
		got := post(t, server, test.path, test.body)
		require.Equal(t, http.StatusUnprocessableEntity, got.status, test.want)
		require.Contains(t, got.body, test.want)
	}
	require.Equal(t, http.StatusCreated, post(t, server, "/issues/1/comments", object{"body": long[2:]}).status)

	require.Equal(t, http.StatusOK, post(t, server, "/pulls/1/reviews", object{}).status)
	require.Equal(t, "PENDING", pull.Reviews()[0].State)
	require.Contains(t, post(t, server, "/pulls/1/reviews", object{}).body, "one pending review")

	pull.Repo.Update(func(s *githubtest.RepoSettings) { s.Archived = true })
	require.Equal(t, http.StatusForbidden, post(t, server, status, object{"state": "success"}).status)
}

func TestPaging(t *testing.T) {
	server, pull := openPull(t)
	for range 101 {
		pull.Comment("visitor", "hello")
	}
	for query, want := range map[string]int{
		"": 30, "?page=4": 11, "?page=5": 0, "?per_page=500": 100, "?per_page=100&page=2": 1,
	} {
		got := get(t, server, "/issues/1/comments"+query)
		require.Equal(t, want, strings.Count(got.body, "hello"), query)
		require.Equal(t, want >= 30, strings.Contains(got.header.Get("Link"), `rel="next"`), query)
	}
}

func TestRateLimits(t *testing.T) {
	server, pull := openPull(t, githubtest.Options{Limits: githubtest.Limits{RequestsPerHour: 3, CreationsPerHour: 1}})
	require.Equal(
		t, "2", post(t, server, "/issues/1/comments", object{"body": "one"}).header.Get("X-Ratelimit-Remaining"),
	)
	require.NotEmpty(t, post(t, server, "/issues/1/comments", object{"body": "two"}).header.Get("Retry-After"))
	require.Len(t, pull.Comments(), 1)
	require.Equal(t, http.StatusOK, get(t, server, "").status)
	require.Equal(t, http.StatusForbidden, get(t, server, "").status)
}

func TestAppJWTIsVerified(t *testing.T) {
	server := githubtest.Start(t)
	key, err := jwt.ParseRSAPrivateKeyFromPEM(githubtest.AppKey())
	require.NoError(t, err)
	signed := func(appID int64, life time.Duration) string {
		token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
			Issuer:    strconv.FormatInt(appID, 10),
			IssuedAt:  jwt.NewNumericDate(time.Now().Add(-time.Minute)),
			ExpiresAt: jwt.NewNumericDate(time.Now().Add(life)),
		}).SignedString(key)
		require.NoError(t, err)
		return token
	}
	good := signed(githubtest.AppID, 9*time.Minute)
	require.Equal(t, http.StatusOK, send(t, server, good, http.MethodGet, "/app", nil).status)
	for name, token := range map[string]string{
		"another App":   signed(1, time.Minute),
		"expired":       signed(githubtest.AppID, -time.Second),
		"too long":      signed(githubtest.AppID, time.Hour),
		"bad signature": good[:len(good)-8] + "AAAAAAAA", "no JWT": server.Token,
	} {
		require.Equal(t, http.StatusUnauthorized, send(t, server, token, http.MethodGet, "/app", nil).status, name)
	}
	require.Equal(t, http.StatusUnauthorized, send(t, server, good, http.MethodGet, "/user", nil).status)
}

func TestFaultsAreCounted(t *testing.T) {
	server, pull := openPull(t)
	server.Inject(githubtest.Fault{Method: http.MethodPost, Path: "/comments$", Times: 2, Status: 503})
	server.Inject(githubtest.Fault{Method: http.MethodPost, AfterStoring: true})
	require.Equal(t, http.StatusOK, get(t, server, "/issues/1/comments").status)
	for _, want := range []struct{ status, stored int }{{503, 0}, {503, 0}, {502, 1}, {201, 2}} {
		require.Equal(t, want.status, post(t, server, "/issues/1/comments", object{"body": "hello"}).status)
		require.Len(t, pull.Comments(), want.stored)
	}
}

func TestAHeldRequestGoesOnWhenLifted(t *testing.T) {
	server, pull := openPull(t)
	lift := server.Inject(githubtest.Fault{Kind: githubtest.Hang})
	storedWhileHeld := make(chan bool, 1)
	go func() {
		defer lift()
		err := server.Wait(t.Context(), func() bool { return len(server.Requests()) == 1 })
		storedWhileHeld <- err != nil || len(pull.Comments()) > 0
	}()
	require.Equal(t, http.StatusCreated, post(t, server, "/issues/1/comments", object{"body": "hello"}).status)
	require.False(t, <-storedWhileHeld)
	server.Await(t, "the comment", func() bool { return len(pull.Comments()) == 1 })

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, server.Wait(ctx, func() bool { return false }), context.Canceled)
}

// complaints stands in for a test, to see CheckTraffic fail one.
type complaints struct {
	testing.TB
	said []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.said = append(c.said, fmt.Sprintf(format, args...))
}

func TestCheckTrafficCanFail(t *testing.T) {
	server, pull := openPull(t)
	get(t, server, "/pulls/1")
	post(t, server, "/statuses/"+pull.Head(), object{"state": "neutral"})
	get(t, server, "/pulls/1/verdicts")
	get(t, server, "/issues/1/comments?pagesize=5")
	pull.Repo.AddCheck(githubtest.Check{Name: "x", HeadSHA: pull.Head(), Status: "thinking"})
	get(t, server, "/commits/"+pull.Head()+"/check-runs")
	get(t, server, "/commits/"+pull.Head()+"/statuses")

	checked := &complaints{TB: t}
	githubtest.CheckTraffic(checked, server)
	require.Len(t, checked.said, 4)
	for i, want := range []string{"request body", "no such operation", "no such query parameter", "response body"} {
		require.Contains(t, checked.said[i], want)
	}
}
