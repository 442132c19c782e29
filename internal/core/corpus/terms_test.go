package corpus

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestIdentifierParts(t *testing.T) {
	for word, want := range map[string]string{
		"parseHTTPHeaders": "parse HTTP Headers",
		"__init__":         "init",
		"MAX_URLs":         "MAX URLs",
		"utf8Reader":       "utf8 Reader",
		"größeÄndern":      "größe Ändern",
	} {
		require.Equal(t, want, strings.Join(identifierParts(word), " "))
	}
}

func TestSpellingsOfANameShareKeywords(t *testing.T) {
	a := Analyser{}
	require.Equal(t, a.Terms("parseHTTPHeaders"), a.Terms("parse_http_headers"))
	for term := range a.Terms("parsing the header") {
		require.Contains(t, a.Terms("parseHTTPHeaders"), term)
	}
	require.Empty(t, a.Terms("the of __ "+strings.Repeat("f0", 40)))
}

func TestUnspacedScriptsGivePairs(t *testing.T) {
	require.Equal(t, []string{"db", "连接", "接池", "池", "size", "हिन्दी"}, slices.Collect(Words("db连接池size, हिन्दी")))
}

func TestProseKeepsWhatAReaderSees(t *testing.T) {
	require.Equal(
		t, "See [limits . Go",
		strings.Join(strings.Fields(Prose(`See [**limits**](a/b.md)\.<a name="x"></a><!-- fill in --> Go`)), " "),
	)
}

func TestLocalIDsAreNeverGitHubs(t *testing.T) {
	for i := range 1000 {
		require.Negative(t, LocalID(strings.Repeat("a", i)))
	}
	require.Equal(t, LocalID("Acme/Shop"), LocalID("acme/shop"))
}
