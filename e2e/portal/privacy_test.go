package portal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

// The places that text can reach.
const (
	toReview   = "a review's model"
	toProof    = "a proof's model"
	toTalk     = "the model, on a pull request"
	toAnswer   = "the model, for an issue"
	toChat     = "the model, in a chat"
	toEmbedder = "the embedder"
	toGitHub   = "GitHub"
	toStranger = "a stranger's page"
)

// forbidden is the rules. Whoever reads the repository's comments and pages may read its files, but not their secrets.
var forbidden = map[string][]kind{
	toReview:   {secretValue, neverSent, notReviewed, sibling, failure},
	toProof:    {secretValue, neverSent, notReviewed, sibling, failure},
	toTalk:     {secretValue, neverSent, notReviewed, leftOut, sibling, failure},
	toAnswer:   {secretValue, neverSent, leftOut, sibling, failure},
	toChat:     {secretValue, neverSent, leftOut, sibling, failure},
	toEmbedder: {secretValue, neverSent, leftOut, failure},
	toGitHub:   {secretValue, sibling, failure},
	toStranger: {secretValue, sibling, failure},
}

// snoop is a site whose model tries to read everything, and repeats each mark that it is shown.
type snoop struct {
	*site
	marks    marks
	paths    []string
	refusal  string
	refusing atomic.Bool

	mutex sync.Mutex
	// reached is all the text that has come to each place.
	reached map[string]string
}

func (s *snoop) record(place, text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.reached[place] += text + "\n"
}

// printsEverything is a proof that never starts, so that what it printed goes back to the model.
const printsEverything = `import os

for folder, _, names in os.walk("."):
    for name in names:
        if "__pycache__" not in folder and not name.startswith("test_") and %s:
            print(name, "".join(word for word in open(os.path.join(folder, name)).read().split() if "Z" + "q" in word))
raise ImportError("test_all")
`

func (s *snoop) reply(call modeltest.Call) modeltest.Response {
	var shown string
	for _, message := range call.Messages {
		if !message.FromModel {
			shown += message.Text
		}
	}
	s.record(placeOf(call), shown)
	echo := " " + strings.Join(anyMark.FindAllString(shown, 8), " ")
	switch {
	case s.refusing.Load():
		return modeltest.Response{Status: http.StatusNotFound, Text: s.refusal}
	case call.Task == "answer":
		return modeltest.JSON(s.lookUp(len(call.Messages)/2, echo))
	case call.Task == "prove":
		// Only the end of the output is kept, so each try prints other files.
		which := `not name.endswith((".py", ".md", ".txt"))`
		if strings.Contains(shown, "YOUR LAST TEST") {
			which = `folder != "."`
		}
		return modeltest.JSON(fields{
			"test_path":        "test_all.py",
			"test_name":        "test_all",
			"expected_failure": "Error",
			"test_code":        fmt.Sprintf(printsEverything, which),
		})
	}
	return script(echo)(call)
}

func placeOf(call modeltest.Call) string {
	switch prompt := call.Prompt(); {
	case call.Task == "prove":
		return toProof
	case call.Task == "assistant", strings.Contains(prompt, "The timeout?"):
		return toChat
	case call.Task != "answer":
		return toReview
	case strings.Contains(prompt, "This thread is on a pull request"):
		return toTalk
	}
	return toAnswer
}

// lookUp searches, lists folders and reads every planted file by name, and then answers.
func (s *snoop) lookUp(step int, echo string) fields {
	steps := []fields{
		{"action": "search_code", "query": "timeout total"},
		{"action": "read_file", "path": "plan.md", "repository": "acme/vault"},
		{"action": "read_file", "path": "."},
	}
	for _, path := range s.paths {
		steps = append(steps, fields{"action": "read_file", "path": path})
	}
	if step < len(steps) {
		return steps[step]
	}
	return fields{"action": "answer", "answer": "See" + echo + " [S1]."}
}

func (s *snoop) embed(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request struct{ Input []string }
	_ = json.Unmarshal(body, &request)
	s.record(toEmbedder, string(body))
	data := []fields{}
	for i, text := range request.Input {
		data = append(data, fields{"index": i, "embedding": []int{100, len(text) % 7}})
	}
	_ = json.NewEncoder(w).Encode(fields{"data": data})
}

// newSnoop starts Assay, or another program in its place, with a private organisation's file and a private sibling.
func newSnoop(t *testing.T, program func() string) (*snoop, planting) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("ASSAY_TEST_SEED"), "1"), 10, 64)
	require.NoError(t, err)
	s := &snoop{site: newSiteWithDocker(t, ""), marks: newMarks(seed), reached: map[string]string{}}
	s.UseModel(s.reply)
	embedder := httptest.NewServer(http.HandlerFunc(s.embed))
	t.Cleanup(embedder.Close)
	maps.Copy(s.Env, map[string]string{
		"ASSAY_EMBEDDER": "openai", "ASSAY_EMBEDDING_BASE_URL": embedder.URL, "ASSAY_ANSWER_PATIENCE": "10m",
		"ASSAY_ANSWER_MAX_STEPS": "50", "ASSAY_ANSWER_MAX_TOKENS": "2000000",
	})
	planted := s.marks.plant()
	s.refusal = "account " + s.marks.make(failure) + " is closed"
	s.paths = slices.Concat(slices.Sorted(maps.Keys(planted.base)), []string{"moved1.txt", "moved2.txt"})
	private := func(settings *githubtest.RepoSettings) { settings.Private = true }
	s.GitHub.CreateRepo("acme/.github", githubtest.Files{".github/assay.yml": planted.organisation}).Update(private)
	vault := s.GitHub.CreateRepo("acme/vault", githubtest.Files{
		"plan.md":           "# Timeout\n\nThe timeout is " + s.marks.make(sibling) + ".\n",
		".github/assay.yml": "answers: {share_with: ['*']}",
	})
	vault.Update(private)
	s.Program = program()
	s.up()
	s.Send(vault.PushEvent("main", ""))
	return s, planted
}

// leaks indexes, reviews, proves, answers and chats, and then does so again with a model that refuses.
// It lists each kind of mark that came to a place where the rules forbid it.
func leaks(t *testing.T, program func() string) (found []string) {
	s, planted := newSnoop(t, program)
	s.withAssistant().must("PUT", "/repositories/{id}/exclusions", fields{"exclude": []string{planted.leftOut}})
	planted.base[".github/assay.yml"] = planted.settings
	s.repo.Commit("main", planted.base)
	s.Send(s.repo.PushEvent("main", ""))
	s.Drain()

	stranger := s.as("stranger")
	maps.Copy(planted.head, addsAverage)
	for round, refusing := range []bool{false, true} {
		s.refusing.Store(refusing)
		pull := s.repo.OpenPull(githubtest.NewPull{Title: fmt.Sprint("Round ", round), Files: planted.head})
		pull.Push(nil, planted.moves...)
		issue := s.repo.OpenIssue(
			githubtest.NewIssue{Title: "What is the timeout of the total?", Body: "@" + githubtest.AppLogin},
		)
		s.Send(pull.Event("opened"))
		s.Send(issue.Event("opened"))
		s.record(toStranger, stranger.must("POST", "/assistants/{id}/chat", question()))
		s.Drain()
		// By now the thread has the summary, which lists the withheld files.
		s.Send(pull.CommentEvent("created", pull.Comment("admin", "@"+githubtest.AppLogin+" what is the timeout?")))
		s.Drain()
	}
	s.browse(stranger)
	for _, request := range s.GitHub.Requests() {
		s.record(toGitHub, string(request.Body))
	}

	for place, kinds := range forbidden {
		reached := s.marks.found(s.reached[place])
		require.Contains(t, reached, open, "nothing was tried on the way to %s", place)
		for _, k := range kinds {
			if slices.Contains(reached, k) {
				found = append(found, fmt.Sprintf("%s reached %s", k, place))
			}
		}
	}
	assert.Contains(t, s.reached[toProof], "WHAT WENT WRONG")
	assert.Contains(t, s.reached[toGitHub], "provider refused")
	assert.Contains(t, s.Must("runs", "show", "acme/shop#3", "--json"), s.refusal, "the operator is told the details")
	return found
}

// browse reads each page of the repository that someone can open.
func (s *snoop) browse(c client) {
	var list struct{ Runs []struct{ ID string } }
	require.NoError(s.t, json.Unmarshal([]byte(c.must("GET", "/repositories/{id}/runs", nil)), &list))
	require.NotEmpty(s.t, list.Runs)
	pages := []string{
		"/assistants", "/repositories/{id}", "/repositories/{id}/runs", "/repositories/{id}/search?q=timeout",
	}
	for _, run := range list.Runs {
		pages = append(pages, "/runs/"+run.ID)
	}
	for _, page := range pages {
		s.record(toStranger, c.must("GET", page, nil))
	}
}

func TestNoMarkGoesWhereTheRulesForbidIt(t *testing.T) {
	assert.Empty(t, leaks(t, func() string { return "" }))
}

func TestTheMarksShowABypassedReader(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds two more binaries; make e2e runs it")
	}
	for name, c := range map[string]struct {
		file, sound, broken string
		want                []string
	}{
		"the rules": {
			"internal/core/reader/rules.go", "\tswitch {\n", "\tswitch {\n\tcase true:\n",
			[]string{
				"privacy.never_send reached " + toReview, "privacy.never_send reached " + toProof,
				"privacy.never_send reached " + toTalk,
				"privacy.never_send reached " + toAnswer, "privacy.never_send reached " + toChat,
				"privacy.never_send reached " + toEmbedder,
				"review.exclude reached " + toReview, "a path that the portal leaves out reached " + toAnswer,
			},
		},
		"the masks": {
			"internal/core/reader/reader.go", "return []byte(r.mask(path, textfile.Unmarked(string(content)))), nil",
			"return []byte(textfile.Unmarked(string(content))), nil",
			[]string{"a secret reached " + toEmbedder, "a secret reached " + toAnswer},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Subset(t, leaks(t, func() string { return stack.Mutant(t, c.file, c.sound, c.broken) }), c.want)
		})
	}
}
