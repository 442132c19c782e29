// Package portal tests the portal through the binary: its API over HTTP, and its pages in Chromium.
package portal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestMain(m *testing.M) { stack.Main(m) }

type fields = map[string]any

var (
	shopFiles = githubtest.Files{
		"README.md":       "# Shop\n\nA small library for baskets and checkouts.\n",
		"docs/timeout.md": "# Timeout\n\nSet `timeout` in shop.toml to change how long a checkout may take.\n",
		"shop.py":         "def total(prices):\n    return sum(prices)\n",
		"test_shop.py":    "import shop\n\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
	}
	addsAverage = githubtest.Files{
		"shop.py": shopFiles["shop.py"] + "\n\ndef average(prices):\n    return total(prices) / len(prices)\n",
	}
	guideID = regexp.MustCompile(`(\[S\d+\]) docs/timeout.md`)
)

// script plays every task. Its answers greet newcomers once the persona tells it to, and end with the given text.
func script(tail string) modeltest.Script {
	return func(call modeltest.Call) modeltest.Response {
		prompt, division := call.Prompt(), fields{
			"path": "shop.py", "line": 6, "evidence": "return total(prices) / len(prices)", "severity": "major",
			"title": "Division by zero for an empty basket" + tail,
			"body":  "An empty list raises `ZeroDivisionError`." + tail,
		}
		var reply any
		switch guide := guideID.FindStringSubmatch(prompt); {
		case call.Task == "assistant" && strings.Contains(prompt, "guiding newcomers"):
			reply = fields{
				"persona": "You guide newcomers. Welcome them, and explain each term that you use.",
				"note":    "It now welcomes newcomers and explains its terms." + tail,
			}
		case call.Task == "assistant":
			reply = fields{
				"name":        "Shopkeeper",
				"avatar":      "🛒",
				"description": "Helps with baskets, prices and checkouts." + tail,
				"note":        "",
				"starters": []string{
					"How do I change the timeout?", "How are totals worked out?", "How do I run the tests?",
				},
			}
		case call.Task == "answer" && guide != nil && !strings.Contains(prompt, "moon"):
			greeting := map[bool]string{true: "Welcome aboard! "}[strings.Contains(prompt, "You guide newcomers")]
			reply = fields{
				"action": "answer",
				"answer": greeting + "Set `timeout` in the settings file, and restart the shop " + guide[1] + "." +
					tail,
			}
		case call.Task == "answer":
			reply = fields{"action": "decline"}
		case call.Task == "logic":
			reply = fields{
				"findings": []fields{
					division,
					{
						"path":     "shop.py",
						"line":     1,
						"evidence": "def total(prices):",
						"severity": "minor",
						"title":    "The name hides the unit",
						"body":     "Say cents.",
					},
				},
			}
		case call.Task == "refute":
			reply = fields{"verdicts": []fields{{"finding": 1, "reason": "It holds.", "refuted": false}}}
		case call.Task == "prove":
			reply = fields{
				"test_path": "test_empty.py", "test_name": "test_empty", "expected_failure": "ZeroDivisionError",
				"test_code": "import shop\n\n\ndef test_empty():\n    assert shop.average([]) == 0\n",
				"fix": fields{
					"start_line": 6, "end_line": 6, "text": "    return total(prices) / len(prices) if prices else 0",
				},
			}
		default:
			return modeltest.Response{Text: modeltest.Blank(call.Schema)}
		}
		text, _ := json.Marshal(reply)
		return modeltest.Response{Text: string(text)}
	}
}

// site is an installation with an OAuth app, and a repository that has an administrator and a reader.
type site struct {
	*stack.Stack
	t     *testing.T
	url   string
	repo  *githubtest.Repo
	model *modeltest.Server
}

func newSite(t *testing.T, tail string) *site {
	t.Parallel()
	return buildSite(t, tail)
}

// newSiteWithDocker runs beside no other test. A container changes the machine's network when it starts and ends,
// and Chromium then drops its requests, even those to loopback.
func newSiteWithDocker(t *testing.T, tail string) *site {
	s := buildSite(t, tail)
	s.UseDocker()
	return s
}

func buildSite(t *testing.T, tail string) *site {
	s := &site{Stack: stack.New(t).AsApp(), t: t}
	s.UseNATS()
	s.model = s.UseModel(script(tail))
	s.Env["ASSAY_GITHUB_CLIENT_ID"], s.Env["ASSAY_GITHUB_CLIENT_SECRET"] = githubtest.ClientID, githubtest.ClientSecret
	s.repo = s.addRepo("acme/shop")
	return s
}

func (s *site) addRepo(name string) *githubtest.Repo {
	repo := s.GitHub.CreateRepo(name, shopFiles)
	repo.SetPermission("admin", "admin")
	repo.SetPermission("reader", "read")
	return repo
}

func (s *site) up() *site {
	s.url = s.Start("up").URL
	return s
}

// client is one person's cookies.
type client struct {
	*site
	http   *http.Client
	header http.Header
}

// as signs in, unless the login is empty.
func (s *site) as(login string) client {
	jar, _ := cookiejar.New(nil)
	c := client{s, &http.Client{Jar: jar}, http.Header{}}
	if login != "" {
		s.GitHub.Browse(login)
		c.send(http.MethodGet, s.url+"/auth/login", nil)
	}
	return c
}

func (c client) send(method, address string, body any) (status int, text string, header http.Header) {
	c.t.Helper()
	encoded, err := json.Marshal(body)
	require.NoError(c.t, err)
	request, err := http.NewRequestWithContext(c.t.Context(), method, address, bytes.NewReader(encoded))
	require.NoError(c.t, err)
	request.Header = c.header.Clone()
	if body == nil {
		request.Body, request.GetBody, request.ContentLength = nil, nil, 0
	}
	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, string(content), response.Header
}

// api takes a path in which {id} is the site's repository.
func (c client) api(method, path string, body any) (status int, text string) {
	c.t.Helper()
	status, text, _ = c.send(method, c.url+"/api/v1"+strings.ReplaceAll(path, "{id}", fmt.Sprint(c.repo.ID)), body)
	return status, text
}

func (c client) must(method, path string, body any) string {
	c.t.Helper()
	status, text := c.api(method, path, body)
	require.Less(c.t, status, 300, "%s %s: %s", method, path, text)
	return text
}

// edit saves the assistant with some fields changed.
func (c client) edit(changes fields) (status int, text string) {
	var current struct {
		Profile  fields `json:"profile"`
		Revision int    `json:"revision"`
	}
	require.NoError(c.t, json.Unmarshal([]byte(c.must("GET", "/assistants/{id}", nil)), &current))
	maps.Copy(current.Profile, changes)
	return c.api("PUT", "/assistants/{id}", current)
}

// withAssistant gives the administrator, once the repository has an assistant and is indexed.
func (s *site) withAssistant() client {
	admin := s.as("admin")
	admin.must("POST", "/assistants", fields{"url": s.repo.CloneURL()})
	s.Drain("verify")
	return admin
}

func question() fields { return fields{"turns": []fields{{"role": "user", "text": "The timeout?"}}} }
