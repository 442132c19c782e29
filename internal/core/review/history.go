package review

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/pb"
)

// A history is one record that never expires, so each part of it is bounded.
// Past a bound, the next push is reviewed in full.
const (
	maxTraceLines         = 20_000
	maxTraceBytes         = 250 << 10
	maxRememberedFindings = 150
	maxRememberedDigests  = 200
	maxRememberedBody     = 1500
	maxRememberedTable    = 60 << 10
	maxRememberedProofs   = 120 << 10
)

// Remember returns what the next review of the pull request needs of this one.
func Remember(input *pb.ReviewInput, review *pb.Review) *pb.History {
	history := &pb.History{HeadSha: input.HeadSha, Read: true}
	for _, agent := range review.Agents {
		history.Read = history.Read && (agent.State == pb.AgentState_AGENT_STATE_DONE || agent.Cause == causeOff)
		if agent.Cause == causeOff {
			history.TurnedOff = append(history.TurnedOff, agent.Name)
		}
	}
	lines := 0
	for _, file := range input.Files {
		if trace, _ := traceOf(file); len(trace.Hashes) > 0 {
			history.Files, lines = append(history.Files, trace), lines+len(trace.Hashes)
		}
	}
	if lines > maxTraceLines || proto.Size(history) > maxTraceBytes {
		history.Files, history.Read = nil, false
	}
	if proto.Size(review.Walkthrough) <= maxRememberedTable {
		history.Walkthrough = review.Walkthrough
	}
	history.Findings = remembered(findingsToRemember(review))
	return history
}

func findingsToRemember(review *pb.Review) []*pb.Finding {
	return slices.Concat(review.Findings, Excused(review), review.Fixed)
}

// WithSecrets gives the findings with their secrets replaced by those of a newer scan. The rest stay as they
// are, so a review that is held, or never ends, can add to a history without disturbing it.
func WithSecrets(findings []*pb.Finding, scanned *pb.Review) []*pb.Finding {
	secrets := slices.DeleteFunc(slices.Clone(scanned.GetFindings()), func(f *pb.Finding) bool { return !IsSecret(f) })
	return slices.Concat(secrets, Excused(scanned), slices.DeleteFunc(slices.Clone(findings), IsSecret))
}

// RememberSecrets is WithSecrets within the bounds of a history.
func RememberSecrets(history *pb.History, scanned *pb.Review) []*pb.Finding {
	return remembered(WithSecrets(history.GetFindings(), scanned))
}

func remembered(all []*pb.Finding) (findings []*pb.Finding) {
	room := maxRememberedProofs
	for _, found := range all[:min(len(all), maxRememberedFindings)] {
		kept := proto.CloneOf(found)
		// A suggestion is for one head's lines.
		kept.Suggestion, kept.Body, kept.FailingPath = nil, clip(
			kept.Body,
			maxRememberedBody,
		), clip(
			kept.FailingPath,
			maxCauseBytes,
		)
		if room -= proto.Size(kept.Proof); room < 0 {
			kept.Proof = nil
		}
		kept.SecretDigests = kept.SecretDigests[:min(len(kept.SecretDigests), maxRememberedDigests)]
		findings = append(findings, kept)
	}
	return findings
}

// Recall returns the finding with this id, or nil.
func Recall(history *pb.History, id string) *pb.Finding {
	for _, found := range history.GetFindings() {
		if found.Id == id {
			return found
		}
	}
	return nil
}
