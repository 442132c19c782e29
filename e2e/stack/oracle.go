package stack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

// BugName matches what the Oracle reports.
var BugName = regexp.MustCompile(`bug_\d+`)

var (
	addedLine    = regexp.MustCompile(`^\+ (\d+) \| (.*)$`)
	fileHeading  = regexp.MustCompile(`^File: (\S+) \(`)
	listedNumber = regexp.MustCompile(`(?m)^Finding (\d+), `)
)

// Oracle is a model that reports every added line that calls a bug_N, in other
// words each time and whatever it has been told. It takes one for fixed once
// it is shown guard_bug_N, or no longer shown the call.
func Oracle() modeltest.Script {
	var calls atomic.Int32
	wordings := []string{"Calls %s", "Risky use of %s here", "%s misbehaves on empty input", "Why is %s invoked?"}
	return func(call modeltest.Call) modeltest.Response {
		prompt := call.Messages[0].Text
		switch call.Task {
		case "logic":
			return modeltest.JSON(map[string]any{"findings": bugsIn(prompt, wordings[int(calls.Add(1))%len(wordings)])})
		case "refute", "recheck":
			verdicts := []any{}
			for i, text := range listedNumber.Split(prompt, -1)[1:] {
				name := BugName.FindString(text)
				_, shown, touched := strings.Cut(text, " | ")
				fixed := strings.Contains(prompt, "guard_"+name+"(") || touched && !strings.Contains(shown, name+"(")
				verdicts = append(
					verdicts, map[string]any{"finding": i + 1, "reason": "Read.", "refuted": false, "fixed": fixed},
				)
			}
			return modeltest.JSON(map[string]any{"verdicts": verdicts})
		case "walkthrough":
			return modeltest.JSON(map[string]any{"summary": "Changes the shop.", "changes": []any{}})
		}
		return modeltest.Response{Text: modeltest.Blank(call.Schema)}
	}
}

func bugsIn(prompt, wording string) []map[string]any {
	found, path := []map[string]any{}, ""
	for line := range strings.SplitSeq(prompt, "\n") {
		if heading := fileHeading.FindStringSubmatch(line); heading != nil {
			path = heading[1]
		}
		added, name := addedLine.FindStringSubmatch(line), BugName.FindString(line)
		if added == nil || name == "" || strings.Contains(prompt, "guard_"+name+"(") {
			continue
		}
		number, _ := strconv.Atoi(added[1])
		found = append(found, map[string]any{
			"path":     path,
			"line":     number,
			"evidence": added[2],
			"severity": "major",
			"title":    fmt.Sprintf(wording, name),
			"body":     "It goes wrong.",
		})
	}
	return found
}

// CommentsByBug groups the first comments of threads by the bug that they name.
func CommentsByBug(pull *githubtest.Pull) map[string][]githubtest.ReviewComment {
	byBug := map[string][]githubtest.ReviewComment{}
	for _, comment := range pull.ReviewComments() {
		if comment.InReplyTo == 0 {
			byBug[BugName.FindString(comment.Body)] = append(byBug[BugName.FindString(comment.Body)], comment)
		}
	}
	return byBug
}
