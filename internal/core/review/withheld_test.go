package review

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/reader"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/pkg/diff"
)

// greedy offers every file that it can read as a reference, and one that an index remembers.
type greedy struct{ calls int }

func (g *greedy) Related(ctx context.Context, change source.Change, _ []diff.File, _ int) ([]Reference, error) {
	g.calls++
	all, err := change.Repository.Files(ctx, change.Head)
	if err != nil {
		return nil, err
	}
	references := []Reference{{Path: "customers/stale.py", Text: "MARK"}}
	for _, file := range all {
		content, err := change.Repository.ReadFile(ctx, change.Head, file.Path, maxFileBytes)
		if err != nil {
			return nil, err
		}
		references = append(references, Reference{Path: file.Path, Text: string(content)})
	}
	return references, nil
}

func TestWithheldFilesReachNoPrompt(t *testing.T) {
	moved := numbered("MARK_%d = 1", 20)
	change := gittest.Change(t,
		files{
			"calc.py":          calcBefore,
			"customers/old.py": moved,
			"legacy/caller.py": "MARK = mean([])\n",
			"help.py":          "seen = 1\n",
		},
		files{
			"calc.py":          calcAfter + "connect('swordfish9')\n",
			"customers/old.py": gittest.Deleted,
			"renamed.py":       moved + "x = 1\n",
			"customers/new.py": "MARK = 1\n",
			"legacy/edit.py":   "MARK = 2\n",
			"list.csv":         "MARK\n",
			".npmrc":           "fund=false # MARK\n",
			".env":             "HOST=MARK\nDB_PASSWORD=swordfish9\nSMTP_PASS=letmein99\n",
			".pgpass":          "MARK:5432:shop:app:opensesame\n",
		})
	review, m := run(t, prepare(t, change, func(r *Request) {
		r.Settings.Privacy.NeverSend, r.Settings.Review.Exclude = []string{"customers/"}, []string{"legacy"}
		r.Untracked, r.Context, r.Description = []string{"list.csv"}, &greedy{}, "It uses letmein99."
	}), object{Walkthrough: object{
		"summary": "A change.",
		"changes": []object{{"paths": []string{"customers/"}, "summary": "A guess."}},
	}})

	sent := strings.Join(m.prompts(""), "")
	assert.Contains(t, sent, "seen = 1")
	assert.Contains(t, sent, "7 files withheld")
	for word := range strings.FieldsSeq(
		"MARK customers legacy renamed list.csv .env .pgpass .npmrc swordfish9 letmein99 opensesame",
	) {
		assert.NotContains(t, sent, word)
	}
	assert.Equal(t, map[string]string{
		"customers/new.py": string(reader.NeverSend), "renamed.py": string(reader.NeverSend),
		"legacy/edit.py": string(reader.Excluded), "list.csv": string(reader.Untracked),
		".env":    string(reader.HoldsSecrets),
		".pgpass": string(reader.HoldsSecrets),
		".npmrc":  string(reader.HoldsSecrets),
	}, skipped(review))
	require.Equal(t, []string{".env:2", ".pgpass:1"}, places(review))
	assert.Equal(t, "DB_PASSWORD=[REDACTED]", review.Findings[0].Evidence)
	assert.Equal(t, "[REDACTED]", review.Findings[1].Evidence)
	assert.NotContains(t, review.Walkthrough.String(), "A guess.")
}

func TestAnEarlierFindingInAFileThatIsNowWithheldStandsUnsent(t *testing.T) {
	for name, content := range map[string]string{"edited": calcAfter + "y = 2\n", "reverted": calcBefore} {
		pull := newPullRequest(t, files{"calc.py": calcBefore})
		pull.push(files{"calc.py": calcAfter}, object{"logic": says(division())})
		review, m := pull.push(files{"calc.py": content, "other.py": "count = total\n"}, nil, func(r *Request) {
			r.Settings.Privacy.NeverSend = []string{"calc.py"}
		})
		assert.Len(t, review.Findings, 1, name)
		assert.NotRegexp(t, `calc\.py|Division`, strings.Join(m.prompts(""), ""), name)
	}
}

func TestAHeldReviewOnlyScans(t *testing.T) {
	change := gittest.Change(t, files{"a": "a"}, files{"app.py": tokenLine(1)})
	for cause, hold := range map[string]func(*Request){
		heldByTheSettings: func(r *Request) { r.Settings.Review.Enabled = false },
		"it is unreadable": func(r *Request) {
			r.HeldBecause, r.Settings.Review.MinSeverity = "it is unreadable", "huge"
		},
	} {
		index := &greedy{}
		review, m := run(t, prepare(t, change, hold, func(r *Request) { r.Context = index }), nil)
		assert.Equal(t, []string{"app.py:1"}, places(review))
		assert.Equal(t, []pb.AgentState{off, off, off, off}, states(review))
		assert.Equal(t, cause, review.Agents[0].Cause)
		assert.Empty(t, m.requests)
		assert.Zero(t, index.calls)
	}
}
