package review

import (
	"fmt"
	"math/rand"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/testkit/gittest"
)

var (
	awkward = []string{
		"", "", "", "\r", "\rb", "\f", "\u2028b", "\u0085", "\xff\xfe", " 日本語", " + 3 | x", strings.Repeat(" y", 200),
	}
	shownLine = regexp.MustCompile(`^([-+ ]) (\d+) \| (.*)$`)
	lineName  = regexp.MustCompile(`(?:old|new)_\d+_`)
)

// randomChange edits files whose lines each have a name of their own, so that
// the truth about any line can be read from the files, without the diff.
func randomChange(t *testing.T, random *rand.Rand) (change source.Change, before, after files) {
	before, after = files{}, files{}
	serial := 0
	line := func(age string) string {
		serial++
		return fmt.Sprintf("%s_%d_%s\n", age, serial, awkward[random.Intn(len(awkward))])
	}
	for f := range 1 + random.Intn(6) {
		path := fmt.Sprintf("f%d.py", f)
		for range random.Intn(80) {
			text := line("old")
			before[path] += text
			if random.Intn(12) > 0 {
				after[path] += text
			}
			for random.Intn(10) == 0 {
				after[path] += line("new")
			}
		}
		for range 1 + random.Intn(2)*random.Intn(60) {
			after[path] += line("new")
		}
		after[path] = strings.TrimSuffix(after[path], []string{"", "\n"}[random.Intn(2)])
	}
	before["README"] = "x"
	return gittest.Change(t, before, after), before, after
}

// eachShownLine reads a prompt as a model would.
func eachShownLine(prompt string, visit func(path, sign string, number int, text string)) {
	var path string
	for line := range strings.SplitSeq(block(prompt, "CHANGE"), "\n") {
		if heading, ok := strings.CutPrefix(line, "File: "); ok {
			path, _, _ = strings.Cut(heading, " ")
		} else if parts := shownLine.FindStringSubmatch(line); parts != nil {
			number, _ := strconv.Atoi(parts[2])
			visit(path, parts[1], number, parts[3])
		}
	}
}

func TestFindingsLandOnTheLinesThatTheyQuote(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 12 {
		change, _, after := randomChange(t, random)
		input := prepare(t, change, func(r *Request) { r.Budget.BatchTokens = 500 })
		review, _ := run(t, input, object{"logic": func(prompt string) any {
			var claims []object
			eachShownLine(prompt, func(path, sign string, number int, text string) {
				if sign == "+" {
					claims = append(
						claims, at(path, number, text, "title", lineName.FindString(text)), at(path, number+1, text),
					)
				}
			})
			return says(claims...)
		}})
		added := 0
		for _, content := range after {
			added += strings.Count(content, "new_")
		}
		require.Len(t, review.Findings, added)
		for _, found := range review.Findings {
			require.True(t, strings.HasPrefix(found.Title, "new_"), found.Title)
			require.Equal(t, found.Title, lineName.FindString(strings.Split(after[found.Path], "\n")[found.Line-1]))
		}
	}
}

func TestBatchesKeepToTheBudgetAndLoseNothingSilently(t *testing.T) {
	random := rand.New(rand.NewSource(2))
	const instructionsAndMarkers = 400
	for range 20 {
		change, before, after := randomChange(t, random)
		budget := Budget{BatchTokens: 500 + random.Intn(1500), TotalTokens: 100 + random.Intn(8000)}
		input := prepare(t, change, func(r *Request) { r.Budget, r.Description = budget, strings.Repeat("why ", 2000) })
		review, m := run(t, input, nil)
		for _, prompt := range m.prompts("") {
			material := prompt[:strings.LastIndex(prompt, ">>>")]
			require.LessOrEqual(t, len(material), budget.BatchTokens*bytesPerToken+instructionsAndMarkers)
		}
		seen, total := map[string]int{}, 0
		for _, prompt := range m.prompts("logic") {
			eachShownLine(prompt, func(path, sign string, number int, text string) {
				side := after
				if sign == "-" {
					side = before
				}
				name := lineName.FindString(text)
				require.Equal(t, lineName.FindString(strings.Split(side[path], "\n")[number-1]), name)
				require.False(t, strings.ContainsAny(text, "\r\f\u2028\u0085"))
				seen[name]++
				total += len(text)
			})
		}
		assert.LessOrEqual(t, total, budget.TotalTokens*bytesPerToken)
		for path, content := range after {
			for _, name := range lineName.FindAllString(content, -1) {
				require.LessOrEqual(t, seen[name], 1)
				if strings.HasPrefix(name, "new_") && seen[name] == 0 {
					require.Contains(t, skipped(review)[path], reasonOverBudget)
				}
			}
		}
	}
}

// BenchmarkPrepareGrowth reports how much longer a change takes at ten times the size. Linear is 10.
func BenchmarkPrepareGrowth(b *testing.B) {
	var spent [2]float64
	for i, count := range []int{10, 100} {
		after := files{}
		for f := range count {
			after[fmt.Sprintf("p%d/f.py", f)] = numbered(
				"def handler_%d(request, api_key):\n    return fetch(request, token=api_key)", 500,
			)
		}
		change := gittest.Change(b, files{"a": "a"}, after)
		start := b.Elapsed()
		for range b.N {
			prepare(b, change, func(r *Request) { r.Budget.TotalTokens = 1 << 28 })
		}
		spent[i] = (b.Elapsed() - start).Seconds()
	}
	b.ReportMetric(spent[1]/spent[0], "growth")
}
