package terminal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/assaybot/assay/internal/pb"
)

// Scripts depend on these shapes: add to them, and never rename or remove.
type (
	reviewJSON struct {
		Findings      []findingJSON     `json:"findings"`
		Dropped       []droppedJSON     `json:"dropped"`
		Agents        map[string]string `json:"agents"`
		AgentErrors   map[string]string `json:"agent_errors"`
		FilesReviewed int32             `json:"files_reviewed"`
		SkippedFiles  []skippedJSON     `json:"skipped_files"`
		Walkthrough   *walkthroughJSON  `json:"walkthrough"`
		Usage         usageJSON         `json:"usage"`
		Notes         []string          `json:"notes"`
		Verdict       *verdictJSON      `json:"verdict"`
	}
	findingJSON struct {
		ID          string          `json:"id"`
		Path        string          `json:"path"`
		Line        int32           `json:"line"`
		Agent       string          `json:"agent"`
		Severity    string          `json:"severity"`
		Title       string          `json:"title"`
		Body        string          `json:"body"`
		Evidence    string          `json:"evidence"`
		FailingPath string          `json:"failing_path"`
		Suggestion  *suggestionJSON `json:"suggestion"`
	}
	suggestionJSON struct {
		StartLine   int32  `json:"start_line"`
		EndLine     int32  `json:"end_line"`
		Text        string `json:"text"`
		Committable bool   `json:"committable"`
	}
	droppedJSON struct {
		findingJSON
		Reason string `json:"reason"`
	}
	skippedJSON struct {
		Path   string `json:"path"`
		Reason string `json:"reason"`
	}
	walkthroughJSON struct {
		Text    string       `json:"text"`
		Changes []changeJSON `json:"changes"`
	}
	changeJSON struct {
		Paths   []string `json:"paths"`
		Summary string   `json:"summary"`
	}
	usageJSON struct {
		Model        string `json:"model"`
		Calls        int32  `json:"calls"`
		InputTokens  int64  `json:"input_tokens"`
		CachedTokens int64  `json:"cached_tokens"`
		OutputTokens int64  `json:"output_tokens"`
	}
	verdictJSON struct {
		Outcome         string        `json:"outcome"`
		Detail          string        `json:"detail"`
		Failures        []failureJSON `json:"failures"`
		LogTail         string        `json:"log_tail"`
		Notes           []string      `json:"notes"`
		DurationSeconds float64       `json:"duration_seconds"`
	}
	failureJSON struct {
		Name    string `json:"name"`
		Blame   string `json:"blame"`
		Path    string `json:"path"`
		Line    int32  `json:"line"`
		Message string `json:"message"`
	}
)

// ReviewJSON writes the result of "assay review --json". A nil verdict is written as null.
func ReviewJSON(w io.Writer, review *pb.Review, verdict *pb.Verdict) error {
	usage := review.GetUsage()
	out := reviewJSON{
		Findings: each(review.GetFindings(), toFinding),
		Dropped: each(review.GetDropped(), func(d *pb.DroppedFinding) droppedJSON {
			return droppedJSON{toFinding(d.GetFinding()), d.GetReason()}
		}),
		Agents:        map[string]string{},
		AgentErrors:   map[string]string{},
		FilesReviewed: review.GetFilesReviewed(),
		SkippedFiles: each(review.GetSkippedFiles(), func(f *pb.SkippedFile) skippedJSON {
			return skippedJSON{f.GetPath(), f.GetReason()}
		}),
		Usage: usageJSON{usage.GetModel(), usage.GetCalls(), usage.GetInputTokens(), usage.GetCachedTokens(), usage.GetOutputTokens()},
		Notes: append([]string{}, review.GetNotes()...),
	}
	for _, agent := range review.GetAgents() {
		out.Agents[agent.GetName()] = stateName(agent)
		if stateName(agent) != done {
			out.AgentErrors[agent.GetName()] = cause(agent)
		}
	}
	if walkthrough := review.GetWalkthrough(); walkthrough != nil {
		out.Walkthrough = &walkthroughJSON{walkthrough.GetText(), each(walkthrough.GetChanges(), func(c *pb.ChangeGroup) changeJSON {
			return changeJSON{append([]string{}, c.GetPaths()...), c.GetSummary()}
		})}
	}
	if verdict != nil {
		out.Verdict = toVerdict(verdict)
	}
	return writeJSON(w, out)
}

// VerdictJSON writes the result of "assay verify --json". A nil verdict has the outcome "error".
func VerdictJSON(w io.Writer, verdict *pb.Verdict) error {
	return writeJSON(w, toVerdict(verdict))
}

func toFinding(f *pb.Finding) findingJSON {
	out := findingJSON{
		ID: f.GetId(), Path: f.GetPath(), Line: f.GetLine(), Agent: f.GetAgent(), Severity: severityName(f),
		Title: f.GetTitle(), Body: f.GetBody(), Evidence: f.GetEvidence(), FailingPath: f.GetFailingPath(),
	}
	if s := f.GetSuggestion(); s != nil {
		out.Suggestion = &suggestionJSON{s.GetStartLine(), s.GetEndLine(), s.GetText(), s.GetCommittable()}
	}
	return out
}

func toVerdict(v *pb.Verdict) *verdictJSON {
	return &verdictJSON{
		Outcome: outcomeName(v),
		Detail:  v.GetDetail(),
		Failures: each(v.GetFailures(), func(f *pb.TestFailure) failureJSON {
			return failureJSON{f.GetName(), blameName(f), f.GetPath(), f.GetLine(), f.GetMessage()}
		}),
		LogTail:         v.GetLogTail(),
		Notes:           append([]string{}, v.GetNotes()...),
		DurationSeconds: v.GetDuration().AsDuration().Seconds(),
	}
}

// each never returns nil, which would be written as null.
func each[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func writeJSON(w io.Writer, value any) error {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder leaves some controls raw, and people read JSON on terminals too.
	for _, r := range encoded.String() {
		if r != '\n' && unsafeRune(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

const (
	done    = "done"
	failed  = "failed"
	skipped = "skipped"
)

// stateName counts a specialist that is still waiting as failed: a one-shot command will not try again.
func stateName(agent *pb.AgentStatus) string {
	return cmp.Or(map[pb.AgentState]string{
		pb.AgentState_AGENT_STATE_DONE:    done,
		pb.AgentState_AGENT_STATE_SKIPPED: skipped,
	}[agent.GetState()], failed)
}

func cause(agent *pb.AgentStatus) string {
	return cmp.Or(agent.GetCause(), "no cause was recorded")
}

func severityName(f *pb.Finding) string {
	return cmp.Or(map[pb.Severity]string{
		pb.Severity_SEVERITY_CRITICAL: "critical",
		pb.Severity_SEVERITY_MAJOR:    "major",
	}[f.GetSeverity()], "minor")
}

func outcomeName(v *pb.Verdict) string {
	return cmp.Or(map[pb.Outcome]string{
		pb.Outcome_OUTCOME_PASSED:    "passed",
		pb.Outcome_OUTCOME_FAILED:    "failed",
		pb.Outcome_OUTCOME_NO_TESTS:  "no_tests",
		pb.Outcome_OUTCOME_TIMED_OUT: "timed_out",
	}[v.GetOutcome()], "error")
}

func blameName(f *pb.TestFailure) string {
	return cmp.Or(map[pb.Blame]string{
		pb.Blame_BLAME_NEW:         "new",
		pb.Blame_BLAME_PREEXISTING: "preexisting",
		pb.Blame_BLAME_FLAKY:       "flaky",
	}[f.GetBlame()], "unknown")
}
