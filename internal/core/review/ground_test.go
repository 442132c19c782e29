package review

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/gittest"
)

func TestGrounding(t *testing.T) {
	input := prepare(t, gittest.Change(t,
		files{"calc.py": calcBefore + "legacy = 1\n"},
		files{"calc.py": calcAfter, "go.sum": "a v1 h1:x\n"}))
	noEvidence := division()
	delete(noEvidence, "evidence")
	for name, c := range map[string]struct {
		claim  object
		reason string
	}{
		"other spacing":       {division("evidence", "return total( xs )/count"), ""},
		"part of the line":    {division("evidence", "`/ count`"), ""},
		"copied prefix":       {division("evidence", "+ 7 |     return total(xs) / count"), ""},
		"other prefix":        {division("evidence", "7: return total(xs) / count"), ""},
		"diff sign":           {division("evidence", "+    return total(xs) / count"), ""},
		"two lines":           {division("evidence", "count = len(xs) return total(xs) / count"), ""},
		"fenced with a gap":   {division("evidence", "```py\ndef mean(xs):\n...\n  return total(xs) / count\n```"), ""},
		"with a removed line": {division("evidence", "- 3 | legacy = 1\n+ 7 | return total(xs) / count"), ""},
		"decorated path":      {division("path", "./calc.py"), ""},
		"another scale":       {division("severity", "HIGH"), ""},
		"invented code":       {division("evidence", "return total(xs) / 0"), dropNoEvidence},
		"partly invented":     {division("evidence", "count = 0\nreturn total(xs) / count"), dropNoEvidence},
		"the line before":     {division("line", 6), dropNoEvidence},
		"a blank line":        {division("line", 4, "evidence", "return sum(xs) def mean"), dropNoEvidence},
		"one character":       {division("evidence", "("), dropNoEvidence},
		"no evidence":         {noEvidence, dropMalformed},
		"unchanged line":      {at("calc.py", 2, "return sum(xs)"), dropNotAdded},
		"line zero":           {division("line", 0), dropMalformed},
		"another file":        {division("path", "main.py"), dropNotInDiff},
		"a skipped file":      {at("go.sum", 1, "a v1 h1:x"), dropNotShown},
		"no title":            {division("title", " "), dropMalformed},
		"unknown severity":    {division("severity", "spicy"), dropMalformed},
		"a range of lines":    {division("line", "6-7"), dropMalformed},
		"a list for a text":   {division("failing_path", []string{"mean([])"}), dropMalformed},
		"huge line":           {division("line", 1<<32+7), dropMalformed},
	} {
		review, _ := run(t, input, object{"logic": says(c.claim, at("calc.py", 5, "def mean(xs):"))})
		if c.reason == "" {
			assert.Equal(t, []string{"calc.py:5", "calc.py:7"}, places(review), name)
			continue
		}
		assert.Equal(t, []string{"calc.py:5"}, places(review), name)
		require.Len(t, review.Dropped, 1, name)
		assert.Contains(t, review.Dropped[0].Reason, c.reason, name)
	}
}

func TestCriticalNeedsAFailingPath(t *testing.T) {
	input := calcInput(t)
	for path, want := range map[string]pb.Severity{
		"":                 pb.Severity_SEVERITY_MAJOR,
		"N/A.":             pb.Severity_SEVERITY_MAJOR,
		"mean([]) raises.": pb.Severity_SEVERITY_CRITICAL,
		"空のリストで落ちる":        pb.Severity_SEVERITY_CRITICAL,
	} {
		review, _ := run(t, input, object{"logic": says(division("severity", "critical", "failing_path", path))})
		assert.Equal(t, want, review.Findings[0].Severity, path)
	}
}

func TestFormattingIsNotStyle(t *testing.T) {
	review, _ := run(t, calcInput(t), object{"style": says(
		at("calc.py", 5, "def mean", "title", "Inconsistent indentation"),
		at("calc.py", 6, "len(xs)", "title", "Espaces", "suggestion", "    count=len(xs)"),
		division("title", "Date formatting duplicates the helper"),
	)})
	assert.Equal(t, []string{"calc.py:7"}, places(review))
	assert.Equal(t, []string{dropFormatting, dropFormatting}, reasons(review))
}

func TestBuildClaimsByWording(t *testing.T) {
	for text, want := range map[string]bool{
		"This will not compile.":                       true,
		"It won’t compile because `x` is undefined":    true,
		"The package doesn't build: y is unused":       true,
		"This causes a compilation error":              true,
		"The build will fail.":                         true,
		"Importing the module raises SyntaxError":      true,
		"It cannot build the URL for an empty host":    false,
		"A name with a quote gives a SQL syntax error": false,
		"The regex will not compile.":                  false,
		"This does not compile on Windows":             false,
	} {
		assert.Equal(t, want, saysBuildFails(text), text)
	}
}

func TestSuggestions(t *testing.T) {
	filler := numbered("// %d", 12)
	goFile := "package a\n\nfunc f(n int) int {\n\tif n > 0 {\n\t\treturn 1\n\t}\n\treturn 0\n}\n" + filler +
		"var last = 1\n"
	token := "ghp_" + randomText(1, 36)
	input := prepare(t, gittest.Change(t,
		files{"a.go": strings.NewReplacer("n > 0", "n > 9", "last = 1", "last = 0").Replace(goFile)},
		files{
			"a.go":    goFile,
			"crlf.py": "a = 1\r\nbad = 2\r\nlast = 3",
			"b.zig":   "fn f() {\n  bad();\n}\n",
			"c.json":  "{\n\"a\": 1,\n\"b\": 2\n}\n",
			"calc.py": calcAfter, "key.py": "x = 1\nt = \"" + token + "\"\n", "latin.py": "bad = 'caf\xe9'\n",
		}))
	ranged := func(start, end int, text string) []any {
		return []any{"suggestion_start_line", start, "suggestion_end_line", end, "suggestion", text}
	}
	for name, c := range map[string]struct {
		claim       object
		text        string
		committable bool
	}{
		"one line": {at("a.go", 4, "n > 0", "suggestion", "\tif n >= 0 {\n"), "\tif n >= 0 {", true},
		"fenced, numbered": {
			at("a.go", 4, "n > 0", "suggestion", "```go\n+ 4 | \tif n >= 0 {\n```"), "\tif n >= 0 {", true,
		},
		"a range":          {at("a.go", 4, "n > 0", ranged(4, 6, "\tn++")...), "\tn++", true},
		"drops a brace":    {at("a.go", 4, "n > 0", ranged(4, 6, "\tif n >= 0 {")...), "\tif n >= 0 {", false},
		"two hunks":        {at("a.go", 4, "n > 0", ranged(4, 21, "\treturn 2\n}")...), "\treturn 2\n}", false},
		"past the end":     {at("a.go", 21, "last", ranged(21, 90, "var x = 1")...), "var x = 1", false},
		"lost indentation": {at("a.go", 4, "n > 0", "suggestion", "if n >= 0 {"), "if n >= 0 {", false},
		"beside the line":  {at("a.go", 4, "n > 0", ranged(5, 5, "\t\treturn 2")...), "", false},
		"no change":        {at("a.go", 4, "n > 0", "suggestion", "\tif n > 0 {"), "", false},
		"CRLF":             {at("crlf.py", 2, "bad", "suggestion", "b = 2\nc = 2"), "b = 2\r\nc = 2", true},
		"CRLF, last line":  {at("crlf.py", 3, "last", "suggestion", "b = 2\nc = 2"), "b = 2\r\nc = 2", true},
		"a Python guard": {
			division("suggestion", "    if not count:\n        return 0\n    return (1 +\n      2)"),
			"    if not count:\n        return 0\n    return (1 +\n      2)", true,
		},
		"empty block": {
			division("suggestion", "    if not count:\n    return 0"), "    if not count:\n    return 0", false,
		},
		"stray indent": {
			division("suggestion", "    x = 1\n        return x"), "    x = 1\n        return x", false,
		},
		"stray dedent": {
			division("suggestion", "    if count:\n        x = 1\n      return x"),
			"    if count:\n        x = 1\n      return x", false,
		},
		"no grammar":    {at("b.zig", 2, "bad", "suggestion", "  good();"), "  good();", true},
		"unbalanced":    {at("b.zig", 2, "bad", ranged(2, 3, "  good();")...), "  good();", false},
		"broken JSON":   {at("c.json", 2, `"a": 1`, "suggestion", `"a": 2`), `"a": 2`, false},
		"over a secret": {at("key.py", 1, "x = 1", ranged(1, 2, "x = 2")...), "x = 2", false},
		"with a secret": {at("key.py", 1, "x = 1", "suggestion", `x = "`+token+`"`), `x = "[REDACTED]"`, false},
		"not UTF-8":     {at("latin.py", 1, "bad", "suggestion", "ok = 'caf\uFFFD'"), "ok = 'caf\uFFFD'", false},
	} {
		result, err := RunPart(t.Context(), &script{replies: object{"logic": says(c.claim)}}, input, "logic")
		require.NoError(t, err)
		require.Len(t, result.Findings, 1, name)
		assert.Equal(t, c.text, result.Findings[0].Suggestion.GetText(), name)
		assert.Equal(t, c.committable, result.Findings[0].Suggestion.GetCommittable(), name)
	}
}
