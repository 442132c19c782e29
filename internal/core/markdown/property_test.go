package markdown

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	render "github.com/yuin/goldmark/renderer/html"
)

// The oracle is a whole GFM renderer with HTML allowed. The checks read its HTML, as GitHub's filters do.
var (
	oracle = goldmark.New(
		goldmark.WithExtensions(extension.GFM, extension.Footnote),
		goldmark.WithRendererOptions(render.WithUnsafe()),
	)
	anyTag     = regexp.MustCompile(`<[^>]*>?`)
	allowedTag = regexp.MustCompile(
		`^</?(p|em|strong|del|code|pre|ul|ol|li|blockquote|hr|a|table|thead|tbody|tr|th|td)( ` +
			`(class|start|href|style)="[^"]*")?>$`,
	)
	codeTag = regexp.MustCompile(`(?s)<code[^>]*>(.*?)</code>`)
	linkTag = regexp.MustCompile(`<a href="([^"]*)">(.*?)</a>`)
	actedOn = regexp.MustCompile(`(?i)(^|\W)@[a-z0-9]|#\d|\bgh-\d|/(issues|pull)/\d`)
	command = regexp.MustCompile(`(?m)^/[a-z]+(\s|$)`)

	fragments = []string{
		"\n", "\n", "\n\n", "\r\n", "\r", " ", " ", "  ", "    ", "\t", "word", "a", "1", "界", "é", ".", ",", "!", ":",
		";", "/", "=", "===",
		"`", "`", "``", "```", "\n```", "\n```\n", "~~~", "suggestion", "*", "**", "_", "__", "~", "~~", `\`, "|",
		"\n|-|-|\n", "a|b", "---",
		"- ", "\n- ", "\n  - ", "+ ", "* ", "1. ", "\n2) ", "> ", "\n> ", "# ", "\n## ", "#", "#12", "GH-", "@",
		"@octocat", "org/team", "dev@example.com",
		"&", "&#64;", "&commat;", "&num;", "&#10;", "&#32;", "&#96;", "&lt;", "&amp;", "&#x202E;", "&nbsp;", "<", ">",
		"<!--", "-->", "<!-- assay:a b -->", " assay", "<b>", "<details>", "<script>",
		"[", "]", "(", ")", "](", "![", "[a]: ", "[^1]", "[ ] ", "[a](https://example.com)", "[](/b)", "https://",
		"https://example.com/", "www.", "example.com", "/issues/", "/lgtm", "\n/assay pause",
		"✅", ":x:", "\u202e", "\u200b", "\u00a0", "\x00", "\x1b[0m", "\xff",
	}
)

func rendered(t *testing.T, markdown string) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, oracle.Convert([]byte(markdown), &out))
	return out.String()
}

func requireSafe(t *testing.T, input, output string) {
	t.Helper()
	page := rendered(t, output+"\n\nThe end.")
	check := func(ok bool, rule string) {
		t.Helper()
		if !ok {
			t.Fatalf("%s\ninput  %q\noutput %q\npage   %q", rule, input, output, page)
		}
	}
	check(utf8.ValidString(output), "valid UTF-8")
	check(!strings.Contains(output, "<!-- assay"), "no marker")
	check(!command.MatchString(output), "no command")
	check(strings.HasSuffix("\n"+page, "\n<p>The end.</p>\n"), "nothing left open")
	check(!strings.Contains(page, `class="language-suggestion`), "no suggestion")
	check(
		!strings.ContainsFunc(page, func(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) || r == '\x1b' }),
		"no controls",
	)
	for _, tag := range anyTag.FindAllString(page, -1) {
		check(allowedTag.MatchString(tag), "no "+tag)
	}
	for _, link := range linkTag.FindAllStringSubmatch(page, -1) {
		target, label := html.UnescapeString(link[1]), html.UnescapeString(link[2])
		check(
			strings.HasPrefix(target, "mailto:") ||
				strings.HasSuffix(strings.ReplaceAll(target, "%25", "%"), strings.ReplaceAll(label, "%25", "%")),
			"links show their target",
		)
	}
	for _, text := range anyTag.Split(linkTag.ReplaceAllString(codeTag.ReplaceAllString(page, "<code>"), "<a>"), -1) {
		check(!actedOn.MatchString(html.UnescapeString(text)), "no mention or reference")
	}
	for _, link := range linkTag.FindAllStringSubmatch(page, -1) {
		check(!threadPath.MatchString(link[1]), "no link to an issue")
	}
}

// codeIn lists what a page shows as code.
func codeIn(page string) []string {
	var shown []string
	for _, match := range codeTag.FindAllStringSubmatch(page, -1) {
		shown = append(shown, strings.ReplaceAll(html.UnescapeString(match[1]), gap, ""))
	}
	return shown
}

func checkEverything(t *testing.T, text string, limit int) {
	t.Helper()
	prose, line := Prose(text), Line(text)
	requireSafe(t, text, prose)
	require.NotContains(t, line, "\n")
	for _, output := range []string{
		line, "- " + line, "**Title:** " + line + " " + Code(text), Fence(text, text), Fence("", CutStart(text, limit)),
	} {
		requireSafe(t, text, output)
	}

	for _, output := range []string{Quote(text), Cut(Quote(text), limit), "- a\n\n  > " + Unofficial(text)} {
		requireSafe(t, text, output)
	}

	table := "| a | b | c |\n|-|-|-|\n| " + line + " | " + CodeCell(text) + " | last |"
	requireSafe(t, text, table)
	require.Contains(t, rendered(t, table), "<td>last</td>", "%q", text)

	if whole := reveal(text); strings.TrimSpace(whole) != "" && !strings.Contains(whole, gap) {
		require.Equal(t, []string{strings.ReplaceAll(whole, "\n", " ")}, codeIn(rendered(t, Code(text))), "%q", text)
		require.Equal(
			t, []string{strings.TrimSuffix(whole, "\n") + "\n"}, codeIn(rendered(t, Fence("", text))), "%q", text,
		)
	}
	if block, ok := Suggestion(text); ok && text != "" {
		source := []byte(block)
		fence, _ := parse(oracle.Parser(), source).LastChild().(*ast.FencedCodeBlock)
		require.NotNil(t, fence, "%q", text)
		require.Equal(t, strings.TrimSuffix(text, "\n")+"\n", string(fence.Lines().Value(source)))
		require.NotContains(t, block, "<!-- assay")
	}

	requireSafe(t, text, Cut(prose, limit))
	for _, cut := range []string{Cut(prose, limit), Cut(text, limit), CutStart(text, limit)} {
		require.LessOrEqual(t, len(cut), limit, "%q", text)
		require.True(t, utf8.ValidString(cut), "%q", text)
		require.NotContains(t, cut, "<!-- assay")
	}
}

func TestAnyTextIsMadeSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var text strings.Builder
		for range 1 + random.IntN(30) {
			text.WriteString(fragments[random.IntN(len(fragments))])
		}
		checkEverything(t, text.String(), random.IntN(120))
	}
}

func FuzzSafety(f *testing.F) {
	f.Add(strings.Join(fragments, ""), uint8(200))
	f.Add("- a\n  ```go\n  @b\n  ```\n> `c` [d](https://example.com) #1", uint8(20))
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		checkEverything(t, text, int(limit))
	})
}

func FuzzMarker(f *testing.F) {
	f.Add("summary", "a --> b\n%41", "<!-- assay:summary 1 -->\ntext")
	f.Fuzz(func(t *testing.T, kind, value, body string) {
		found, ok := FindMarker(Marker(kind, value)+"\n"+body, kind)
		require.True(t, ok)
		require.Equal(t, value, found)
		require.Equal(t, 1, strings.Count(Marker(kind, value), "-->"))
		for _, posted := range []string{Prose(body), Line(body), Code(body)} {
			_, forged := FindMarker(posted, kind)
			require.False(t, forged, posted)
		}
	})
}
