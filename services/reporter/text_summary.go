package reporter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/markdown"
	"github.com/assaybot/assay/internal/core/phrase"
	"github.com/assaybot/assay/internal/pb"
)

// Each section has its own share of the body, so that a long one cannot push out the others.
const (
	maxFindingsBytes = 12000
	maxFixedBytes    = 2000
	maxChangesBytes  = 5000
	maxSkippedBytes  = 7000
	maxPathsInRow    = 4
)

func (t *thread) summary() string {
	review := t.review.GetReview()
	walkthrough := cmp.Or(review.GetWalkthrough(), t.history.GetWalkthrough())
	return markdown.Cut(markdown.Blocks(
		"### Assay on "+shortSHA(t.pull.GetHeadSha()),
		t.verdictText(),
		folded("The end of the log", t.logText()),
		line(walkthrough.GetText(), 1000),
		unmetText(walkthrough.GetUnmet()),
		changesTable(walkthrough.GetChanges()),
		t.reviewStatus(),
		t.findingsText(),
		folded(phrase.Count(len(review.GetFixed()), "finding")+" fixed", fixedText(review.GetFixed())),
		notesText(review.GetNotes()),
		folded(phrase.Count(len(review.GetSkippedFiles()), "file")+" not reviewed", skippedText(review.GetSkippedFiles())),
		settingsText(t.pull.GetSettingsProblems()),
		folded("Receipt", t.receipt()),
		"<sub>Automated. The model advises, executed tests decide, a person merges. Comment `/assay help` for commands.</sub>",
	), maxBodyBytes)
}

func unmetText(unmet string) string {
	if unmet == "" {
		return ""
	}
	return "⚠️ **This may not do what its issue asks.** " + line(unmet, 600)
}

func changesTable(groups []*pb.ChangeGroup) string {
	if len(groups) == 0 {
		return ""
	}
	rows := []string{"| Files | Change |\n|---|---|"}
	for _, group := range groups {
		var paths []string
		for _, path := range group.GetPaths()[:min(len(group.GetPaths()), maxPathsInRow)] {
			paths = append(paths, markdown.CodeCell(shorten(path, 200)))
		}
		cell := strings.Join(paths, ", ")
		if more := len(group.GetPaths()) - len(paths); more > 0 {
			cell += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, "| "+cell+" | "+line(group.GetSummary(), 300)+" |")
	}
	return fitting(rows, maxChangesBytes)
}

// reviewStatus says "no findings" only for what a specialist really read.
func (t *thread) reviewStatus() string {
	if held := t.pull.GetReview().GetHeldBecause(); held != "" {
		return "**No review:** " + line(held, 300) + "."
	}
	if t.review == nil {
		return "**The review is running.**"
	}
	review := t.review.GetReview()
	states := map[pb.AgentState]int{}
	for _, agent := range review.GetAgents() {
		states[agent.GetState()]++
	}
	done, failed, waiting := states[pb.AgentState_AGENT_STATE_DONE], states[pb.AgentState_AGENT_STATE_FAILED], states[pb.AgentState_AGENT_STATE_WAITING]
	findings := len(review.GetFindings())
	var lead string
	switch {
	case done == 0 && failed > 0:
		lead = "⚠️ **The review could not run.**"
	case done == 0 && waiting > 0:
		lead = "⚠️ **The review could not run yet.** Assay keeps trying, and will update this."
	case done == 0:
		lead = "**Only the rule-based checks ran.**"
	case failed+waiting > 0:
		lead = "⚠️ **The review is incomplete.**"
	case review.GetSinceSha() != "":
		lead = fmt.Sprintf("Read what changed since %s: %s.", shortSHA(review.GetSinceSha()), phrase.Count(int(review.GetFilesReviewed()), "file"))
		if findings == 0 {
			lead = "**No findings stand.** " + lead
		}
	case len(t.feedback.GetSettled()) > 0 && findings == 0:
		lead = "**No findings stand.**"
	case review.GetFilesReviewed() == 0 && findings == 0:
		lead = "**Nothing to review:** no added lines of source."
	case findings == 0:
		lead = fmt.Sprintf("**No findings** in %s.", phrase.Count(int(review.GetFilesReviewed()), "file"))
	}
	return markdown.Blocks(lead, absentText(review.GetAgents()))
}

// absentText names the specialists that are not done, those with one cause on one line.
func absentText(agents []*pb.AgentStatus) string {
	verbs := map[pb.AgentState]string{
		pb.AgentState_AGENT_STATE_FAILED: "failed", pb.AgentState_AGENT_STATE_SKIPPED: "skipped", pb.AgentState_AGENT_STATE_WAITING: "not finished",
	}
	names := map[string][]string{}
	for _, agent := range agents {
		if what, absent := verbs[agent.GetState()]; absent {
			if agent.GetCause() != "" {
				what += ": " + line(agent.GetCause(), 400)
			}
			names[what] = append(names[what], agent.GetName())
		}
	}
	var items []string
	for _, what := range slices.Sorted(maps.Keys(names)) {
		items = append(items, "- "+strings.Join(names[what], ", ")+" "+what)
	}
	return strings.Join(items, "\n")
}

// findingsText lists every finding that stands, and explains those that have no
// comment of their own. Until this head has been read, they are the last review's.
func (t *thread) findingsText() string {
	findings, sha, title := t.review.GetReview().GetFindings(), t.pull.GetHeadSha(), ""
	if t.review.GetReview().GetWalkthrough() == nil {
		findings, sha = t.standing(t.history.GetFindings()), t.history.GetHeadSha()
		title = " from the review of " + shortSHA(sha)
	}
	if len(findings) == 0 {
		return ""
	}
	var items, proofs []string
	for _, finding := range findings {
		place := t.place(sha, finding.GetPath(), finding.GetLine())
		if finding.GetPathQuoted() {
			place = markdown.Code(fmt.Sprintf("%s:%d", finding.GetPath(), finding.GetLine()))
		}
		item := "- " + headline(finding) + " at " + place
		if t.postedFinding(finding.GetId()) == nil {
			item += "\n\n  " + line(finding.GetBody(), 700)
			if proof := proofText(finding); proof != "" {
				proofs = append(proofs, markdown.Blocks("At "+place+":", proof)+"\n")
			}
		}
		items = append(items, item)
	}
	return markdown.Blocks("**"+phrase.Count(len(findings), "finding")+"**"+title, fitting(items, maxFindingsBytes), fitting(proofs, maxFindingsBytes))
}

func fixedText(findings []*pb.Finding) string {
	var items []string
	for _, finding := range findings {
		items = append(items, fmt.Sprintf("- %s in %s, by %s",
			line(finding.GetTitle(), 120), markdown.Code(shorten(finding.GetPath(), 200)), shortSHA(finding.GetFixedIn())))
	}
	return fitting(items, maxFixedBytes)
}

func skippedText(files []*pb.SkippedFile) string {
	var items []string
	for _, file := range files {
		items = append(items, "- "+markdown.Code(shorten(file.GetPath(), 200))+": "+line(file.GetReason(), 100))
	}
	return fitting(items, maxSkippedBytes)
}

func settingsText(problems []string) string {
	if len(problems) == 0 {
		return ""
	}
	return markdown.Blocks("⚠️ **Settings**", notesText(problems))
}
