package command

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var obeyed = map[string]Given{
	"/assay review":                                 {Name: "review"},
	"/assay review\r\n":                             {Name: "review"},
	"  /Assay  Full\u00a0Review. ":                  {Name: "full review"},
	"\ufeff/assay":                                  {Name: "help"},
	"Thanks!\r\n/assay verify 0a1b2c3":              {"verify", "0a1b2c3"},
	"> /assay pause\n\n/assay resume":               {Name: "resume"},
	"/assay review\r\n-- \r\nA. Maintainer":         {Name: "review"},
	"/assay verify\nSent from my phone":             {Name: "verify"},
	"/assay remember: .env files\r\nare never read": {"remember", ".env files are never read"},
	"/assay reviewer":                               {"", "reviewer"},
	"/assay summary\n\nOn Mon, A <a@example.com>\nwrote:\n> /assay pause": {Name: "summary"},
}

func TestCommandsAsPeopleSendThem(t *testing.T) {
	for comment, want := range obeyed {
		got, ok := Parse(comment)
		assert.True(t, ok, "%q", comment)
		assert.Equal(t, want, got, "%q", comment)
	}
}

func TestCommandsThatAreOnlyTalkedAbout(t *testing.T) {
	for _, comment := range []string{
		"", "Try /assay review", "`/assay review`", "/assayer review", "/\u200bassay review", "> /assay review",
		"    /assay review",
		"```\n/assay review\n```", "~~~\r\n/assay review", "<!--\n/assay review\n-->", "- /assay review",
		"<pre>\n/assay review\n</pre>",
		"a `span\n/assay review\nthat goes on`", "a <!-- hidden\n/assay review\n--> b",
		"Agreed.\n\n-----Original Message-----\nFrom: x\n\n/assay review",
	} {
		_, ok := Parse(comment)
		assert.False(t, ok, "%q", comment)
	}
}

func TestNothingQuotedIsEverObeyed(t *testing.T) {
	pieces := []string{
		"/assay review", "```", "~~~", "`", "<!--", "-->", "", "text", "- item", "    code", "---", "> deeper",
	}
	random := rand.New(rand.NewPCG(7, 7))
	for range 3000 {
		var quote strings.Builder
		for range 1 + random.IntN(6) {
			quote.WriteString("> " + pieces[random.IntN(len(pieces))] + []string{"\n", "\r\n"}[random.IntN(2)])
		}
		_, ok := Parse(quote.String())
		require.False(t, ok, "%q", quote.String())
		got, _ := Parse(quote.String() + "\n/assay pause")
		require.Equal(t, "pause", got.Name, "%q", quote.String())
	}
}

func FuzzParse(f *testing.F) {
	for comment := range obeyed {
		f.Add(comment)
	}
	f.Fuzz(func(t *testing.T, comment string) {
		got, _ := Parse(comment)
		assert.True(t, utf8.ValidString(got.Argument))
		assert.NotContains(t, got.Argument, "\n")
	})
}
