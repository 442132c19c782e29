package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

// 1 GB is the chart's default limit for a role.
const underMemoryCap = `ulimit -d 1048576 && exec "$0" "$@"`

func TestInputsFarPastTheLimitsAreRefusedInLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("the race detector multiplies memory; make e2e runs it")
	}
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	check, review := []string{"config", "check"}, []string{"review", "--no-verify", "--json"}
	for name, c := range map[string]struct {
		args              []string
		file, text, input string
		reply             modeltest.Response
		want              string
	}{
		"large settings":   {args: check, file: ".github/assay.yml", text: strings.Repeat("# a comment\n", 10<<20), want: "KB"},
		"aliases":          {args: check, file: ".github/assay.yml", text: aliases, want: "alias"},
		"nested settings":  {args: check, file: ".github/assay.yml", text: "review: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), want: "deep"},
		"a large file":     {args: review, file: "big.py", text: strings.Repeat("total = 1\n", 20<<20), want: "too large"},
		"many lines":       {args: review, file: "long.py", text: strings.Repeat("total = 1\n", 50_000), want: "budget"},
		"nested source":    {args: review, file: "deep.js", text: strings.Repeat("[\n", 90_000), want: "budget"},
		"a large reply":    {args: review, file: "shop.py", text: "total = 1\n", reply: modeltest.Response{Raw: strings.Repeat(" ", 100<<20)}, want: "MiB"},
		"a nested reply":   {args: review, file: "shop.py", text: "total = 1\n", reply: modeltest.Response{Text: strings.Repeat(`{"a":`, 500_000)}, want: "unusable"},
		"an endless query": {args: []string{"search", "--repo", "acme/shop", "-"}, file: "a", input: strings.Repeat("word ", 40<<20), want: "not indexed"},
	} {
		t.Run(name, func(t *testing.T) {
			s, repo := stack.New(t), gittest.New(t)
			if s.UseModel(stack.Oracle()); c.reply.Raw+c.reply.Text != "" {
				s.UseModel(func(modeltest.Call) modeltest.Response { return c.reply })
			}
			repo.Commit(map[string]string{"README.md": "Shop\n"})
			repo.Write(map[string]string{c.file: c.text})
			command := s.Command(repo.Dir, c.args...)
			command.Path, command.Args = "/bin/sh", append([]string{"sh", "-c", underMemoryCap}, command.Args...)
			command.Stdin = strings.NewReader(c.input)
			output, _ := command.CombinedOutput()
			assert.Contains(t, string(output[:min(len(output), 4000)]), c.want)
			assert.NotContains(t, string(output), "out of memory")
		})
	}
}

func TestWebhooksPastTheLimitsAreRefused(t *testing.T) {
	s := stack.New(t)
	s.UseNATS()
	s.Start("serve", "ingress")
	var nested any
	for range 20_000 {
		nested = []any{nested}
	}
	for want, value := range map[int]any{http.StatusRequestEntityTooLarge: strings.Repeat("a", 26<<20), http.StatusBadRequest: nested} {
		status, err := s.Try(githubtest.Event{Name: "push", GUID: "1", Payload: map[string]any{"ref": value}})
		// The refusal may close the connection while the body is still being sent.
		if err == nil || want != http.StatusRequestEntityTooLarge {
			require.NoError(t, err)
			assert.Equal(t, want, status)
		}
	}
}
