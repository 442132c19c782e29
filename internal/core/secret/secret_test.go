package secret

import (
	"fmt"
	"math/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func random(seed int64, alphabet string, n int) string {
	source := rand.New(rand.NewSource(seed))
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[source.Intn(len(alphabet))]
	}
	return string(out)
}

func keyBlock() (begin string, body []string, end string) {
	for i := range 5 {
		body = append(body, random(int64(i), alphanumerics+"+/", 64))
	}
	return "-----BEGIN RSA PRIVATE" + " KEY-----", append(body, "Zq81xT=="), "-----END RSA PRIVATE" + " KEY-----"
}

func TestOneFindingOnTheRightLineAndNoValueLeft(t *testing.T) {
	stripe := "sk_live_" + random(1, alphanumerics, 24)
	for _, c := range []struct{ rule, format, value string }{
		{"stripe-access-token", `API_KEY = "%s"`, stripe},
		{"stripe-access-token", `API_KEY = "%s"`, "sk_live_" + "1234567890abcdef"},
		{"stripe-access-token", `charge(%s, 5)`, stripe},
		{"aws-access-token", `aws_access_key_id = %s`, "AKIA" + random(2, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16)},
		{"generic-api-key", `AWS_SECRET_ACCESS_KEY = "%s"`, random(3, alphanumerics+"/", 40)},
		{"generic-api-key", `secret = "%s"`, random(9, alphanumerics, 20) + "aBoUt" + random(10, alphanumerics, 20)},
		{"github-pat", `token := "%s"`, "ghp_" + random(4, alphanumerics, 36)},
		{
			"github-token", `use %s here`,
			"ghs_" + "12345_ey" + random(5, alphanumerics, 40) + "." + random(6, alphanumerics+"-_", 3000) + "." +
				random(7, alphanumerics, 340),
		},
		{"password-in-url", `DB = "postgres://app:%s@db.internal/app"`, "p@" + random(8, alphanumerics, 12)},
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			text := "first\f\u2028\xff" + ending + ending + fmt.Sprintf(c.format, c.value) + ending + "last"
			found := find("app.py", text)
			require.Len(t, found, 1, c.rule)
			assert.Equal(t, Match{c.rule, found[0].Description, 3, 3}, found[0])
			want := strings.Replace(text, c.value, Placeholder, 1)
			assert.Equal(t, want, Mask(text))
			assert.Equal(t, want, Mask(want), "masking twice changes nothing")
		}
	}
}

func TestNeighbouringSecretsAreEachFound(t *testing.T) {
	var text string
	for i := range 5 {
		text += "TOKEN=ghp_" + random(int64(i), alphanumerics, 36) + "\n"
	}
	found := find(".env", text)
	require.Len(t, found, 5)
	for i, match := range found {
		assert.Equal(t, i+1, match.StartLine)
	}
}

func TestExcusedSecretsAreStillMasked(t *testing.T) {
	token := "ghp_" + random(1, alphanumerics, 36)
	for path, text := range map[string]string{
		"a.py":              `t = "` + token + `" # gitleaks:allow`,
		"node_modules/a.js": `t = "` + token + `"`,
		"compose.yml":       "url: postgres://postgres:postgres@db/app",
		"local.py":          "redis://:" + random(2, alphanumerics, 16) + "@localhost:6379",
	} {
		assert.Empty(t, find(path, text), path)
		assert.Equal(t, 1, strings.Count(Mask(text), Placeholder), path)
	}
}

func TestOrdinaryCodeIsUntouched(t *testing.T) {
	begin, _, end := keyBlock()
	for _, text := range []string{
		`api_key = os.environ["API_KEY"]`,
		`cache_key = "aboutPageHeaderForVersion2Layout"`,
		`url = f"postgres://{user}:{password}@{host}/db"`,
		`dsn := fmt.Sprintf("mysql://%s:%s@db", user, password)`,
		`https://x-access-token:${TOKEN}@github.com and http://localhost:8080/@me`,
		"if s.startswith('" + begin + "'):\n    os.system(command_from_the_request + ' and a good deal more " +
			"text')\n    return '" + end + "'",
	} {
		assert.Empty(t, find("a.py", text))
		assert.Equal(t, text, Mask(text))
	}
}

func TestPrivateKeysWholeAndCut(t *testing.T) {
	begin, body, end := keyBlock()
	for name, text := range map[string]string{
		"whole":   begin + "\n" + strings.Join(body, "\n") + "\n" + end,
		"CRLF":    begin + "\r\n  " + strings.Join(body, "\r\n  ") + "\r\n" + end,
		"JSON":    `{"k": "` + begin + `\n` + strings.Join(body, `\n`) + `\n` + end + `\n"}`,
		"joined":  `"` + begin + "\\n\" +\n\"" + strings.Join(body, "\\n\" +\n\"") + "\\n\" +\n\"" + end + `"`,
		"no end":  begin + "\n" + strings.Join(body, "\n"),
		"no head": strings.Join(body, "\n") + "\n" + end,
	} {
		want := "before\n" + text + "\nafter()\n"
		text = want
		for _, line := range body {
			want = strings.Replace(want, line, Placeholder, 1)
		}
		assert.Equal(t, want, Mask(text), name)
		found := find("key.txt", text)
		require.Len(t, found, 1, name)
		assert.Equal(t, 2, found[0].StartLine, name)
	}
}

func TestKnownSecretsAreMaskedBare(t *testing.T) {
	value := random(1, alphanumerics, 32)
	require.Equal(t, value, Mask(value), "no rule sees the bare value")
	assert.NotContains(t, Mask(`secret = "`+value+"\"\nprint('"+value+"')"), value)

	var known Known
	known.Redact("a.py", `secret = "`+value+`"`)
	stored := known.Fingerprints()
	assert.NotContains(t, string(stored), value[:4])
	assert.Equal(t, "It is x"+Placeholder, Recall(stored).Scrub("It is x"+value))
}

func TestMaskKeepsLinesOfAnyText(t *testing.T) {
	begin, body, end := keyBlock()
	token := "ghp_" + random(1, alphanumerics, 36)
	parts := []string{
		begin, end, body[0], body[1], token, "\n", "\n", "\r\n", "\r", " ", "\\", "key = ", "\"", "://a:", "@b", "\xff",
		"kind: Secret\ndata:\n  a: ",
	}
	source := rand.New(rand.NewSource(1))
	for range 1000 {
		var text string
		for range source.Intn(20) {
			text += parts[source.Intn(len(parts))]
		}
		masked := Mask(text)
		require.Equal(t, strings.Count(text, "\n"), strings.Count(masked, "\n"), "%q", text)
		require.NotContains(t, masked, token)
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	seen := map[string]bool{}
	for _, group := range rules().byKeyword {
		for _, r := range group {
			seen[r.ID] = true
			assert.False(t, r.pattern().MatchString(""), r.ID)
			assert.NotNil(t, r.pathPattern())
			for _, a := range r.Allowlists {
				assert.NotNil(t, a.pattern())
				assert.NotNil(t, a.pathPattern())
			}
		}
	}
	assert.Greater(t, len(seen), 200)
}

func find(path, text string) []Match {
	_, found := new(Known).Redact(path, text)
	return found
}
