package textfile

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestDecodeReadsEveryWayOfSaving(t *testing.T) {
	const text = "# Größe 一界 🙂\nkey: value\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			content, err := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", ending)))
			require.NoError(t, err)
			got, err := Decode(content)
			require.NoError(t, err, name)
			assert.Equal(t, text, got, "%s, %q", name, ending)
		}
	}
}

func TestDecodeNamesWhatItRefuses(t *testing.T) {
	for content, want := range map[string]string{
		"a\r\nGr\xf6\xdfe":              "line 2: the text is not UTF-8, and may be Latin-1",
		"a\x00=\x001\x00":               "line 1: the text has zero bytes, as UTF-32 has, or UTF-16 without",
		"\x00a\x00=\x001":               "UTF-16 without a byte order mark; save the file as UTF-8",
		"\xff\xfe\x00\x00a\x00\x00\x00": "UTF-32",
		"\xff\xfea\x00b":                "damaged UTF-16",
		"\xff\xfe\x00\xd8a\x00":         "damaged UTF-16",
		"\ufeffa\n\ufeffb":              "line 2: the line starts with a stray byte order mark",
		// PowerShell's >> appends UTF-16 to a UTF-8 file.
		"A=1\nB\x00=\x002\x00\r\x00\n\x00": "line 2: the text has zero bytes",
	} {
		_, err := Decode([]byte(content))
		assert.ErrorContains(t, err, want, "%q", content)
	}
}

func TestOnlyAMarkChangesContent(t *testing.T) {
	for _, c := range []struct{ content, asUTF8, unmarked string }{
		{"", "", ""},
		{"a", "a", "a"},
		{"\ufeff", "", ""},
		{"\ufeffa\ufeff", "a\ufeff", "a\ufeff"},
		{"Gr\xf6\xdfe\x00", "Gr\xf6\xdfe\x00", "Gr\xf6\xdfe\x00"},
		{"\xff\xfea\x00", "a", "\xff\xfea\x00"},
		{"\ufeff" + strings.Repeat("é", 9000), strings.Repeat("é", 9000), strings.Repeat("é", 9000)},
	} {
		assert.Equal(t, c.asUTF8, ToUTF8(c.content))
		assert.Equal(t, c.unmarked, Unmarked(c.content))
	}
}

func TestParseEnv(t *testing.T) {
	got, err := ParseEnv([]byte("\ufeff" + strings.Join([]string{
		"# comment", "", "PLAIN=first", "PLAIN=a b", "  export SPACED = c  # comment", "EMPTY=", "NOTHING= # comment",
		"HASH=#a#b", "DOLLAR=pa$$word${PLAIN}", "EQUALS=a==", `DOUBLE="a\n\"b\" # $c \d" # comment`, `SINGLE='a\n"b"\'`,
		`LINES="one`, "# two", `three"`, `WINDOWS=C:\new\temp`, "export=1",
	}, "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"PLAIN": "a b", "SPACED": "c", "EMPTY": "", "NOTHING": "", "HASH": "#a#b", "DOLLAR": "pa$$word${PLAIN}",
		"EQUALS": "a==", "DOUBLE": "a\n\"b\" # $c \\d", "SINGLE": `a\n"b"\`, "LINES": "one\n# two\nthree",
		"WINDOWS": `C:\new\temp`, "export": "1",
	}, got)
}

func TestParseEnvNamesTheLineAndNeverTheValue(t *testing.T) {
	for _, line := range []string{
		"hunter2", "B: hunter2", "=hunter2", `B="hunter2`, "B='x' hunter2", "B=“hunter2”", "B=hunter2\xff",
		"B=\"hunter2\nC=\"x\"",
	} {
		_, err := ParseEnv([]byte("A='one\ntwo'\n\n" + line + "\n"))
		var mistake *Error
		require.ErrorAs(t, err, &mistake, line)
		assert.Equal(t, 4, mistake.Line, line)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAnyQuotedValueComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("an\\\"'$#= \t\n\r{}é界")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	for range 2000 {
		value := make([]rune, random.IntN(12))
		for i := range value {
			value[i] = alphabet[random.IntN(len(alphabet))]
		}
		got, err := ParseEnv([]byte(`A="` + quote.Replace(string(value)) + "\"\nB=1"))
		require.NoError(t, err)
		require.Equal(t, map[string]string{"A": string(value), "B": "1"}, got)
	}
}

func FuzzParseEnv(f *testing.F) {
	f.Add([]byte("\xef\xbb\xbfexport A=\"b\\n\" # c\r\nKEY='one\ntwo'\n"))
	f.Add([]byte("\xff\xfeA\x00=\x001\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		variables, _ := ParseEnv(content)
		for name, value := range variables {
			require.False(
				t,
				name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00"),
				"no process can have %q=%q",
				name,
				value,
			)
		}
	})
}
