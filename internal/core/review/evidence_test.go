package review

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

const (
	guarded = "def delete(user, item):\n    log(user)\n    if not user.admin:\n        raise Forbidden()\n\n" +
		"    item.delete()\n    done()\n"
	unguarded = "def delete(user, item):\n    log(user)\n\n    item.delete()\n    done()\n"
	guard     = "if not user.admin:"
)

func judged(fixed ...bool) object {
	verdicts := []object{}
	for _, verdict := range fixed {
		verdicts = append(verdicts, object{"finding": 1, "reason": "Read.", "fixed": verdict})
	}
	return object{"verdicts": verdicts}
}

func TestAFindingAboutARemovalLandsAtTheGap(t *testing.T) {
	input := prepare(t, gittest.Change(t, files{"a.py": guarded}, files{"a.py": unguarded}))
	for name, c := range map[string]struct {
		claim object
		want  []string
	}{
		"the removed line":                    {at("a.py", 3, guard), []string{"a.py:3"}},
		"one removed line, quoting the next":  {at("a.py", 3, "raise Forbidden()"), []string{"a.py:3"}},
		"the line above, quoting the removal": {at("a.py", 2, "- 3 |     "+guard), []string{"a.py:2"}},
		"the line above, quoting itself":      {at("a.py", 2, "log(user)"), []string{"a.py:2"}},
		"the code below, quoting itself":      {at("a.py", 4, "item.delete()"), []string{"a.py:4"}},
		"a line away from the gap":            {at("a.py", 5, "done()"), nil},
		"invented code":                       {at("a.py", 3, "if not user.owner:"), nil},
	} {
		review, _ := run(t, input, object{"security": says(c.claim)})
		assert.Equal(t, c.want, places(review), name)
		assert.EqualValues(t, 1, review.FilesReviewed, name)
	}

	review, _ := run(t, input, object{"security": says(at("a.py", 2, guard, "suggestion", "    check(user)"))})
	assert.False(t, review.Findings[0].Suggestion.Committable, "it would take the place of log(user)")
}

func TestADeletedFileIsReviewed(t *testing.T) {
	input := prepare(
		t,
		gittest.Change(
			t, files{"a.py": guarded, "go.sum": "x\n"}, files{"a.py": gittest.Deleted, "go.sum": gittest.Deleted},
		),
	)
	review, _ := run(t, input, object{"security": says(at("a.py", 3, guard, "suggestion", "    pass"))})
	require.Equal(t, []string{"a.py:3"}, places(review))
	assert.True(t, review.Findings[0].OnBase)
	assert.True(t, review.Findings[0].Inline)
	assert.Nil(t, review.Findings[0].Suggestion)
	assert.Equal(t, map[string]string{"go.sum": reasonLock}, skipped(review))
}

func TestAFindingAtAGapIsFollowedUntilTheCodeIsBack(t *testing.T) {
	pull := newPullRequest(t, files{"a.py": guarded})
	first, _ := pull.push(files{"a.py": unguarded}, object{"security": says(at("a.py", 3, guard))})
	review, _ := pull.push(files{"a.py": "import os\nimport re\n" + unguarded}, object{Recheck: judged(false)})
	require.Equal(t, []string{"a.py:5"}, places(review))
	assert.Equal(t, first.Findings[0].Id, review.Findings[0].Id)

	review, m := pull.push(files{"a.py": guarded}, object{Recheck: judged(true)})
	assert.Contains(t, m.prompts(Recheck)[0], "3 |     "+guard, "the model sees the code that is back")
	assert.Empty(t, review.Findings)
	assert.Len(t, review.Fixed, 1)
}

func TestOnlyAJudgementFixesAFinding(t *testing.T) {
	renamed := calcBefore + "\n\ndef mean(xs):\n    n = len(xs)\n    return total(xs) / n\n"
	for edit, content := range map[string]string{"renamed": renamed, "removed": calcBefore} {
		for name, reply := range map[string]any{
			"no verdict": judged(), "two verdicts": judged(false, true), "garbage": "fixed!",
			"a failure": fault.Permanent(errors.New("refused")),
		} {
			pull := newPullRequest(t, files{"calc.py": calcBefore})
			pull.push(files{"calc.py": calcAfter}, object{"logic": says(division())})
			review, _ := pull.push(files{"calc.py": content}, object{Recheck: reply})
			assert.Len(t, review.Findings, 1, "%s, %s", edit, name)
			assert.Empty(t, review.Fixed, "%s, %s", edit, name)
			if name == "no verdict" {
				review, _ = pull.push(files{"notes.txt": "Elsewhere.\n"}, object{Recheck: judged(true)})
				assert.Len(t, review.Fixed, 1, "%s: the next review asks again", edit)
			}
		}
	}
}

func TestASpecialistThatIsTurnedOnReadsEverything(t *testing.T) {
	pull := newPullRequest(t, files{"calc.py": calcBefore})
	pull.push(files{"calc.py": calcAfter}, nil, func(r *Request) { r.Settings.Review.Specialists = []string{"logic"} })
	review, _ := pull.push(files{"b.py": "b = 1\n"}, object{"security": says(division())})
	assert.Equal(t, []string{"calc.py:7"}, places(review))
}

func TestAWhollyUnusableReplyIsAFailure(t *testing.T) {
	input := calcInput(t)
	for _, reply := range []string{
		`{"findings": [{"file": "calc.py", "message": "Division by zero"}]}`, `[{"findings": []}]`,
		`{"findings": [{}]}`,
		`{"findings": [{"path": "calc.py", "title": "Crash", "body": "It does.", "severity": "major"}]}`,
		`Sorry, xs = [] is all I have`, `{"findings": [], "error": "overloaded"}`, `<thinking>Perhaps {"findings": []}`,
		`{"findings": [], "issues": [{"path": "calc.py", "line": 7, "title": "Crash"}]}`,
	} {
		m := modeltest.Func(func(context.Context, model.Request) (string, error) { return reply, nil })
		result, err := RunPart(t.Context(), m, input, "logic")
		require.NoError(t, err)
		assert.Equal(t, failed, result.Status.State, reply)
	}
}

func TestOnlyAFileThatSaysItIsGeneratedIsSkipped(t *testing.T) {
	for header, generated := range map[string]bool{
		"// Code generated by protoc-gen-go. DO NOT EDIT.":                   true,
		"// Copyright us.\n\n// Code generated by mockery v2; DO NOT EDIT.":  true,
		"#!/bin/sh\n# This file is automatically generated. Do not edit it.": true,
		"/*\n * WARNING: auto-generated file, do not modify.\n */":           true,
		"# This file is automatically @generated by Cargo.":                  true,
		"// <auto-generated />":                                                true,
		"# Do not edit the generated client; wrap it here.":                    false,
		"// The client in gen/ is generated, do not edit it.":                  false,
		"// Generated code lives in gen/. Do not edit it.":                     false,
		"// This file wraps the auto-generated client. Do not modify.":         false,
		"// Do not edit generated files, run make.":                            false,
		"// Skips files that are marked @generated.":                           false,
		"// Wraps the files that start with \"Code generated by oapi\".":       false,
		"const header = `\n// Code generated by our own tool. DO NOT EDIT.\n`": false,
	} {
		assert.Equal(t, generated, saysGenerated("client.go", header+"\nfunc f() {}\n"), header)
	}
}

func TestASuggestionNeverRunsALineTwice(t *testing.T) {
	input := prepare(t, gittest.Change(t, files{"calc.py": calcBefore}, files{"calc.py": calcAfter + "print(1)\n"}))
	const fix = "    return total(xs) / max(count, 1)"
	for suggested, want := range map[string]string{
		"    count = len(xs)\n" + fix:                "true " + fix,
		"def mean(xs):\n    count = len(xs)\n" + fix: "true " + fix,
		fix + "\nprint(1)":                           "true " + fix,
		"    count = len( xs )\n" + fix:              "false     count = len( xs )\n" + fix,
		"    count = len(xs)":                        "false ",
	} {
		review, _ := run(t, input, object{"logic": says(division("suggestion", suggested))})
		got := review.Findings[0].Suggestion
		assert.Equal(t, want, fmt.Sprint(got.GetCommittable(), " ", got.GetText()), suggested)
	}
}

func TestAWalkthroughTellsNoResult(t *testing.T) {
	for text, want := range map[string]string{
		"✅ **Tests passed.** Adds a mean.":           "Adds a mean.",
		"Adds a mean.\n\n**No findings** in 1 file.": "Adds a mean.\n\n",
		"Makes the tests pass in v1.2 of calc.py.":   "Makes the tests pass in v1.2 of calc.py.",
	} {
		assert.Equal(t, want, withoutVerdicts(text))
	}
}
