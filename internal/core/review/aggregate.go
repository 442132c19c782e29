package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/finding"
)

var aboutSecret = regexp.MustCompile(`(?i)hard[- ]?coded|secret|credential|\bkey\b|token|password`)

// Aggregate joins the parts that have finished, by name, into a review. A missing
// part is WAITING. It alters neither argument, and equal arguments give equal reviews.
func Aggregate(input *pb.ReviewInput, results map[string]*pb.AgentResult) *pb.Review {
	review := &pb.Review{Usage: &pb.Usage{}, Notes: slices.Clone(input.Notes), SinceSha: input.SinceSha}
	addFiles(review, input)
	var findings []*pb.Finding
	for _, name := range Specialists {
		result := proto.CloneOf(results[name])
		review.Agents = append(review.Agents, statusOf(input, name, results))
		findings = append(findings, result.GetFindings()...)
		review.Dropped = append(review.Dropped, result.GetDropped()...)
		model.AddUsage(review.Usage, result.GetUsage())
		addNotes(review, result.GetNotes()...)
		review.PrivateNotes = append(review.PrivateNotes, result.GetPrivateNotes()...)
	}
	addWalkthrough(review, input, results[Walkthrough])
	model.AddUsage(review.Usage, results[Recheck].GetUsage())
	noteFailure(review, "Earlier findings could not be checked again, so they stand", results[Recheck])
	past := newLedger(input, results[Recheck])
	findings = past.withoutRepeats(review, findings)
	for _, found := range input.RuleFindings {
		found = proto.CloneOf(found)
		switch {
		case found.Excused:
			review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: found, Reason: dropExcused})
		case found.LeftHead:
			// Its line is another commit's, so it duplicates nothing.
			review.Findings = append(review.Findings, found)
		default:
			findings = append(findings, found)
		}
	}
	addFindings(review, input, findings)
	past.carryOver(review)
	chooseInline(review, input, past.canAnchor)
	return review
}

// addFiles counts the files that the specialists get, and lists the others.
func addFiles(review *pb.Review, input *pb.ReviewInput) {
	read := map[int32]bool{}
	for _, batch := range input.Batches {
		for _, excerpt := range batch.Excerpts {
			read[excerpt.File] = true
		}
	}
	for i, file := range input.Files {
		if read[int32(i)] {
			review.FilesReviewed++
		}
		if file.SkipReason != "" {
			review.SkippedFiles = append(review.SkippedFiles, &pb.SkippedFile{Path: file.Path, Reason: file.SkipReason})
		}
	}
}

func filesWithLines(input *pb.ReviewInput) (count int) {
	for _, file := range input.Files {
		if len(file.Hunks) > 0 {
			count++
		}
	}
	return count
}

func statusOf(input *pb.ReviewInput, name string, results map[string]*pb.AgentResult) *pb.AgentStatus {
	result := results[name]
	if input.SmallPush && slices.Contains(input.Specialists, name) {
		result = results[readerOfSmallPush(input)]
	}
	switch {
	case input.HeldBecause != "":
		return &pb.AgentStatus{Name: name, State: pb.AgentState_AGENT_STATE_SKIPPED, Cause: input.HeldBecause}
	case result != nil:
		status := result.GetStatus()
		return &pb.AgentStatus{
			Name: name, State: status.GetState(), Cause: status.GetCause(), PublicCause: status.GetPublicCause(),
		}
	case !slices.Contains(input.Specialists, name):
		return &pb.AgentStatus{Name: name, State: pb.AgentState_AGENT_STATE_SKIPPED, Cause: causeOff}
	}
	return &pb.AgentStatus{
		Name: name, State: pb.AgentState_AGENT_STATE_WAITING, Cause: causeSlow, PublicCause: causeSlow,
	}
}

func addNotes(review *pb.Review, notes ...string) {
	for _, note := range notes {
		if !slices.Contains(review.Notes, note) {
			review.Notes = append(review.Notes, note)
		}
	}
}

func addWalkthrough(review *pb.Review, input *pb.ReviewInput, result *pb.AgentResult) {
	model.AddUsage(review.Usage, result.GetUsage())
	if review.Walkthrough = proto.CloneOf(result.GetWalkthrough()); review.Walkthrough == nil {
		review.Walkthrough = &pb.Walkthrough{Changes: plainTable(input.Files)}
	}
	noteFailure(review, "The walkthrough could not be written", result)
}

// noteFailure tells everyone the kind of a part's failure, and the operator its details.
func noteFailure(review *pb.Review, what string, result *pb.AgentResult) {
	status := result.GetStatus()
	if result == nil || status.GetState() != pb.AgentState_AGENT_STATE_FAILED {
		return
	}
	addNotes(review, what+": "+asSentence(PublicCause(status)))
	review.PrivateNotes = append(review.PrivateNotes, what+": "+asSentence(status.GetCause()))
}

func addFindings(review *pb.Review, input *pb.ReviewInput, all []*pb.Finding) {
	var findings []*pb.Finding
	for _, found := range all {
		if found.Severity < input.MinSeverity && found.Rule == "" {
			review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: found, Reason: dropBelow})
		} else {
			findings = append(findings, found)
		}
	}
	// A claim that a passing build will withdraw must not take a true finding with it.
	slices.SortStableFunc(findings, func(a, b *pb.Finding) int {
		return cmp.Or(
			falseFirst(a.Rule == "", b.Rule == ""), falseFirst(a.ClaimsBuildFailure, b.ClaimsBuildFailure),
			byImportance(a, b),
		)
	})
	plain := make([]finding.Finding, len(findings))
	for i, f := range findings {
		plain[i] = finding.Finding{Path: f.Path, Line: int(f.Line), Source: f.Agent, Title: f.Title}
	}
	for _, group := range finding.Duplicates(plain) {
		lead := findings[group[0]]
		titles := []string{lead.Title}
		for _, i := range group[1:] {
			other := findings[i]
			if addsSomething(lead, titles, other) {
				titles = append(titles, other.Title)
				lead.Body += "\n\n" + asSentence(other.Title) + " " + other.Body
				if other.Severity > lead.Severity {
					lead.Severity, lead.FailingPath = other.Severity, other.FailingPath
				}
			}
			reason := fmt.Sprintf("merged into the %s finding on line %d", lead.Agent, lead.Line)
			review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: other, Reason: reason})
		}
		review.Findings = append(review.Findings, lead)
	}
}

// chooseInline applies the cap to the whole pull request, so that pushes do not multiply it.
func chooseInline(review *pb.Review, input *pb.ReviewInput, canAnchor func(*pb.Finding) bool) {
	slices.SortStableFunc(review.Findings, byImportance)
	wasInline := map[string]bool{}
	for _, earlier := range input.Earlier {
		wasInline[earlier.Finding.Id] = earlier.Finding.Inline
	}
	for _, found := range input.RuleFindings {
		wasInline[found.Id] = found.Inline
	}
	hadPlace := func(found *pb.Finding) bool {
		return wasInline[found.Id] && !slices.Contains(input.Settled, found.Id)
	}
	room := int(input.MaxComments) - len(
		slices.DeleteFunc(slices.Clone(review.Findings), func(found *pb.Finding) bool { return !hadPlace(found) }),
	)
	for _, found := range review.Findings {
		wanted := !found.PathQuoted && canAnchor(found) && !slices.Contains(input.Settled, found.Id)
		if found.Inline = wanted && (hadPlace(found) || room > 0); found.Inline && !hadPlace(found) {
			room--
		}
		if found.Unchecked {
			addNotes(
				review,
				fmt.Sprintf(
					"Some %s findings did not get the second pass that tries to refute them, and are more likely to be wrong.",
					found.Agent,
				),
			)
		}
	}
}

// addsSomething is true of a second serious problem on the lead's line, which one comment must then tell as well.
func addsSomething(lead *pb.Finding, titles []string, other *pb.Finding) bool {
	return other.Line == lead.Line && other.Severity >= pb.Severity_SEVERITY_MAJOR && !other.ClaimsBuildFailure &&
		!strings.Contains(lead.Body, asSentence(other.Title)+" "+other.Body) &&
		(!other.Unchecked || lead.Unchecked) && (lead.Rule == "" || !aboutSecret.MatchString(other.Title)) &&
		!slices.ContainsFunc(titles, func(title string) bool { return finding.Similar(title, other.Title) })
}

func byImportance(a, b *pb.Finding) int {
	return cmp.Or(
		cmp.Compare(b.Severity, a.Severity),
		falseFirst(a.Unchecked, b.Unchecked),
		cmp.Compare(slices.Index(Specialists, a.Agent), slices.Index(Specialists, b.Agent)),
		strings.Compare(a.Path, b.Path),
		cmp.Compare(a.Line, b.Line),
	)
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// ApplyVerdict returns a copy of review. If the tests passed, the copy has
// dropped the findings that say the code does not build. Either may be nil.
func ApplyVerdict(review *pb.Review, verdict *pb.Verdict) *pb.Review {
	review = proto.CloneOf(review)
	if review == nil || verdict.GetOutcome() != pb.Outcome_OUTCOME_PASSED {
		return review
	}
	review.Findings = slices.DeleteFunc(review.Findings, func(found *pb.Finding) bool {
		if found.ClaimsBuildFailure {
			review.Dropped = append(review.Dropped, &pb.DroppedFinding{Finding: found, Reason: dropBuilds})
		}
		return found.ClaimsBuildFailure
	})
	return review
}
