package system

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/assaybot/assay/internal/testkit/githubtest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

var (
	bugName      = regexp.MustCompile(`bug_\d+`)
	addedLine    = regexp.MustCompile(`^\+ (\d+) \| (.*)$`)
	fileHeading  = regexp.MustCompile(`^File: (\S+) \(`)
	listedNumber = regexp.MustCompile(`(?m)^Finding (\d+), `)
)

// oracle is a model that reports every added line that calls a bug_N, in other
// words each time and whatever it has been told. It takes one for fixed once
// it is shown guard_bug_N, or no longer shown the call.
func oracle() modeltest.Script {
	var calls atomic.Int32
	wordings := []string{"Calls %s", "Risky use of %s here", "%s misbehaves on empty input", "Why is %s invoked?"}
	return func(call modeltest.Call) modeltest.Response {
		prompt := call.Messages[0].Text
		switch call.Task {
		case "logic":
			return reply(map[string]any{"findings": bugsIn(prompt, wordings[int(calls.Add(1))%len(wordings)])})
		case "refute", "recheck":
			verdicts := []any{}
			for i, text := range listedNumber.Split(prompt, -1)[1:] {
				name := bugName.FindString(text)
				_, shown, touched := strings.Cut(text, " | ")
				fixed := strings.Contains(prompt, "guard_"+name+"(") || touched && !strings.Contains(shown, name+"(")
				verdicts = append(verdicts, map[string]any{"finding": i + 1, "reason": "Read.", "refuted": false, "fixed": fixed})
			}
			return reply(map[string]any{"verdicts": verdicts})
		}
		return finds()(call)
	}
}

func bugsIn(prompt, wording string) []finding {
	found, path := []finding{}, ""
	for line := range strings.SplitSeq(prompt, "\n") {
		if heading := fileHeading.FindStringSubmatch(line); heading != nil {
			path = heading[1]
		}
		added, name := addedLine.FindStringSubmatch(line), bugName.FindString(line)
		if added == nil || name == "" || strings.Contains(prompt, "guard_"+name+"(") {
			continue
		}
		number, _ := strconv.Atoi(added[1])
		found = append(found, finding{
			"path": path, "line": number, "evidence": added[2], "severity": "major", "title": fmt.Sprintf(wording, name), "body": "It goes wrong.",
		})
	}
	return found
}

// commentsByBug groups the first comments of threads by the bug that they name.
func commentsByBug(pull *githubtest.Pull) map[string][]githubtest.ReviewComment {
	byBug := map[string][]githubtest.ReviewComment{}
	for _, comment := range pull.ReviewComments() {
		if comment.InReplyTo == 0 {
			byBug[bugName.FindString(comment.Body)] = append(byBug[bugName.FindString(comment.Body)], comment)
		}
	}
	return byBug
}
