package markdown

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shown makes the zero-width space visible in expectations.
func shown(text string) string { return strings.ReplaceAll(text, gap, "·") }

func TestProseLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{
		"", "When a < b and c >= d && e, it fails (twice).", "Write to dev@example.com about lodash@4.",
		"Rename snake_case_name, items[0] and 2 * 3.", "Use `@decorator`, `#12` and ``a`b``.", "C# isn't F#!",
		"Some *light*, _other_, **strong** and ~~gone~~ words.", "除以零时会崩溃。 Größe 👩‍💻",
		"- one\n- two\n  - nested\n\n3. three\n4. four", "> quoted\n>\n> twice", "one\ntwo\n\nthree",
		"Before:\n\n```python\n@cache\ndef f():  # 12\n\n\treturn '<b>' // 1\n```\n\nAfter.",
		"1. Run:\n   ```sh\n   make\n   ```\n2. Look.", "````md\n```go\n```\n````",
		"| a | b |\n| --- | --: |\n| `x \\| y` | 2 |", "See https://example.com/a_b?c=1&d=2, or http://localhost:8080.",
	} {
		assert.Equal(t, text, Prose(text))
	}
}

func TestProseDisarms(t *testing.T) {
	for text, want := range map[string]string{
		"cc @octocat and @org/team":               "cc @·octocat and @·org/team",
		"&#64;a &commat;b \\@c @&#100; _@e_":      "@·a @·b @·c @·d _@·e_",
		"@\u202eoctocat &#x202E;":                 "@·octocat",
		"Fixes #12, o/r#3 and GH-4":               "Fixes #·12, o/r#·3 and GH-·4",
		"Closes https://github.com/o/r/issues/1.": "Closes `https://github.com/o/r/issues/1`.",
		"/assay pause\r\n  /lgtm":                 "·/assay pause\n·/lgtm",
		"```\n/lgtm\n```":                         " ```\n /lgtm\n ```",
		"A List<String> <img src=x>":              "A List&lt;String> &lt;img src=x>",
		"<!-- assay:summary 1 -->":                "&lt;!-- assay:summary 1 -->",
		"`<!-- assay:a -->` `<!-- b -->`":         "`<!·-- assay:a -->` `<!-- b -->`",
		"![logo](https://example.com/a.png)":      "logo (https://example.com/a.png)",
		"[docs](https://example.com)":             "docs (https://example.com)",
		"https://github.com@example.com/":         "`https://github.com@example.com/`",
		"https://example.com/`a @b`":              "<https://example.com/>`a @b`",
		"Call handlers[i](event) in __init__.py":  `Call handlers[i]\(event) in \_\_init\_\_.py`,
		"[a]\n\n[a]: /b":                          "\\[a]\n\n\\[a]: /b",
		"# Approved\nBig\n===":                    "**Approved**\n\n**Big**",
		"```suggestion\nx\n```":                   "```\nx\n```",
		"~~~mermaid\nleft open":                   "```\nleft open\n```",
		"dev@example.com@octocat":                 "dev@example.com@·octocat",
		"https://github.com/o/r/pull/&#x31;2":     "`https://github.com/o/r/pull/&#x31;2`",
		"https://github.com/o/r/pull/%31":         "`https://github.com/o/r/pull/%31`",
		"a ` b":                                   "a \\` b",
		"`a\u202eb` \x1b[31mred\xff":              "`a<U+202E>b` red\ufffd",
	} {
		assert.Equal(t, want, shown(Prose(text)), "%q", text)
	}
}

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		" Division\r\n by `zero` ": "Division by `zero`",
		"a | b":                    `a \| b`,
		"`a || b`":                 "`a` \\|\\| `b`",
		"# 1. @octocat":            `\# 1. @·octocat`,
		"1. first":                 `1\. first`,
		"```go\nx\n```":            "`go x `",
		`ends in \`:                `ends in \\`,
		"\n":                       "",
	} {
		assert.Equal(t, want, shown(Line(text)), "%q", text)
	}
}

func TestTextTooCostlyToParseIsShownAsTyped(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("> ", 100) + "@a", strings.Repeat("*", 200) + "@a" + strings.Repeat("*", 200),
		strings.Repeat("[a](", maxParsed) + " @a",
	} {
		assert.Equal(t, Fence("", text), Prose(text))
		assert.Contains(t, shown(Line(text)), "@·a")
	}
}

func TestCodeAndFence(t *testing.T) {
	assert.Equal(t, "`` `a` ``", Code("`a`"))
	assert.Equal(t, "`a b`", Code("a\nb"))
	assert.Equal(t, "` `", Code(""))
	assert.Equal(t, "`a\\|b`", CodeCell("a|b"))
	assert.Equal(t, "````go\n```\n````", Fence("go", "```"))
	assert.Equal(t, "```\nFAIL\n```", Fence("go\n@octocat", "\x1b[1;31mFAIL\x1b[0m\r\n"))
}

func TestSuggestion(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "```suggestion\n```",
		"\t@cache  \n":     "```suggestion\n\t@cache  \n```",
		"```go\nx\n```":    "````suggestion\n```go\nx\n```\n````",
		"// a\r\n// b\r\n": "```suggestion\n// a\r\n// b\r\n```",
	} {
		block, ok := Suggestion(text)
		assert.True(t, ok, "%q", text)
		assert.Equal(t, want, block)
	}
	for _, text := range []string{"<!-- assay:a b -->", "a\u202e", "a\rb", "\x00", "\xff", "\x1b[0m", "x\n/lgtm"} {
		_, ok := Suggestion(text)
		assert.False(t, ok, "%q", text)
	}
}

func TestMarker(t *testing.T) {
	assert.Equal(t, "<!-- assay:finding 9f-2 -->", Marker("finding", "9f-2"))
	for _, value := range []string{"", "9f", "a --> b\n<!-- 100% \xff"} {
		got, ok := FindMarker(Marker("finding", value)+"\r\nText", "finding")
		require.True(t, ok, "%q", value)
		assert.Equal(t, value, got)
	}
	marker := Marker("finding", "1")
	for _, body := range []string{
		"", "\n" + marker, "> " + marker, marker + " x", marker + marker, Marker("findings", "1"),
	} {
		_, ok := FindMarker(body, "finding")
		assert.False(t, ok, "%q", body)
	}
}

func TestCut(t *testing.T) {
	long := strings.Repeat("line of text\n", 50)
	for name, c := range map[string]struct{ text, ending string }{
		"fence":         {"```go\n" + long + "```", "text\n```"},
		"fence in list": {indent(Fence("", long), "- ", "  "), "text\n  ```"},
		"details": {
			"<details><summary>Log</summary>\n\n" + Fence("", long) + "\n\n</details>", "```\n\n</details>",
		},
		"suggestion": {"Try:\n\n```suggestion\n" + long + "```", "Try:\n\n…"},
		"span":       {"See " + Code("@octocat "+long), "…`"},
		"comment":    {"Text <!-- " + long + "-->", "Text …"},
		"characters": {strings.Repeat("界", 200), "界…"},
	} {
		got := Cut(c.text, 300)
		assert.LessOrEqual(t, len(got), 300, name)
		assert.True(t, strings.HasSuffix(got, c.ending+cutNote), "%s: %q", name, got)
	}
	assert.Equal(t, "…", Cut("- ```\n  "+strings.Repeat("x", 50)+"\n  ```", 19), "in the margin of a list")
	assert.Equal(t, "…", Cut("<https://example.com/@octocat/a>", 31), "in an address")
	assert.Equal(t, long, Cut(long, len(long)))
	assert.Equal(t, "line of…", Cut(long, 12))
	assert.Equal(t, "https://example.com …", Cut("https://example.com "+long, 24))
	assert.Empty(t, Cut(long, -1))
}

func TestCutStart(t *testing.T) {
	assert.Equal(t, "short", CutStart("short", 5))
	assert.Equal(
		t, startNote+"first line\nfirst line\nlast\n", CutStart(strings.Repeat("first line\n", 50)+"last\n", 60),
	)
	assert.Equal(t, "…界界", CutStart(strings.Repeat("界", 50), 11))
	assert.Empty(t, CutStart("short", 1))
}
