package secret

import (
	"math/rand"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/spf13/viper"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

func gitleaks(t testing.TB) *detect.Detector {
	t.Helper()
	settings := viper.New()
	settings.SetConfigType("toml")
	require.NoError(t, settings.ReadConfig(strings.NewReader(config.DefaultConfig)))
	var file config.ViperConfig
	require.NoError(t, settings.Unmarshal(&file))
	translated, err := file.Translate()
	require.NoError(t, err)
	return detect.NewDetector(translated)
}

// sample writes random text that a pattern matches, as far as it can without looking ahead.
func sample(out *strings.Builder, re *syntax.Regexp, random *rand.Rand) {
	repeats := 1
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte(' ')
	case syntax.OpCharClass:
		var choices []rune
		for i := 0; i < len(re.Rune); i += 2 {
			for r := max(re.Rune[i], ' '); r <= min(re.Rune[i+1], '~'); r++ {
				choices = append(choices, r)
			}
		}
		if len(choices) == 0 {
			choices = []rune{'\n'}
		}
		out.WriteRune(choices[random.Intn(len(choices))])
	case syntax.OpAlternate:
		sample(out, re.Sub[random.Intn(len(re.Sub))], random)
		return
	case syntax.OpQuest, syntax.OpStar, syntax.OpPlus:
		repeats = random.Intn(2)
		if re.Op == syntax.OpPlus {
			repeats = 12
		}
	case syntax.OpRepeat:
		repeats = re.Min + random.Intn(min(max(re.Max-re.Min, 0), 20)+1)
	}
	for range repeats {
		for _, sub := range re.Sub {
			sample(out, sub, random)
		}
	}
}

// The scan takes short cuts that gitleaks' own detector does not, and must lose nothing by them.
func TestFindsWhatGitleaksFinds(t *testing.T) {
	detector, random := gitleaks(t), rand.New(rand.NewSource(1))
	covered := map[string]bool{}
	for _, r := range detector.Config.GetOrderedRules() {
		if r.Regex == nil || r.RuleID == privateKeyRule {
			continue
		}
		pattern, err := syntax.Parse(r.Regex.String(), syntax.Perl)
		require.NoError(t, err)
		for range 5 {
			var text strings.Builder
			sample(&text, pattern, random)
			file := "first line\n" + text.String() + "\nlast line\n"
			for _, theirs := range detector.DetectString(file) {
				covered[theirs.RuleID] = true
				assert.NotEmpty(t, find("a.txt", file), "%s in %q", theirs.RuleID, file)
				assert.NotContains(t, Mask(file), theirs.Secret, theirs.RuleID)
			}
		}
	}
	t.Logf("%d rules matched", len(covered))
	assert.Greater(t, len(covered), 190)
}

// BenchmarkAgainstGitleaks reports how many times faster Find is on code that often names keys and tokens.
func BenchmarkAgainstGitleaks(b *testing.B) {
	detector := gitleaks(b)
	text := strings.Repeat(
		"def handler(request, api_key):\n    rows = load(request.user, limit=100)\n"+
			"    return fetch(rows, token=api_key)\n",
		10_000,
	)
	find("a.py", text)
	b.ResetTimer()
	for range b.N {
		detector.DetectString(text)
	}
	theirs := b.Elapsed()
	for range b.N {
		find("a.py", text)
	}
	b.ReportMetric(float64(theirs)/float64(b.Elapsed()-theirs), "times-faster")
}
