package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybot/assay/internal/core/model"
	"github.com/assaybot/assay/internal/pb"
)

const (
	// pushContext is how many lines are shown on each side of what a push touched.
	pushContext = 4
	// Up to smallPushLines, four sets of instructions would cost many times what they are applied to.
	smallPushLines = 12
	// These bound, in bytes, the description and the references that go with a small push.
	smallPushBackground = 600
	smallPushReferences = 3000
)

// follow compares the change with the last review's, and places that review's findings in it.
// It returns nil when the whole change is to be read.
func (p *preparation) follow(ctx context.Context) ([]*comparison, error) {
	if p.History.GetHeadSha() == "" {
		return nil, nil
	}
	pairs, reverted := pairFiles(p.History.Files, p.input.Files)
	if err := p.placeEarlier(ctx, pairs); err != nil {
		return nil, err
	}
	isOn := func(name string) bool { return slices.Contains(p.input.Specialists, name) }
	// A reverted file leaves no line to show, and any of the others may have relied on it.
	if p.Full || reverted || !p.History.Read || slices.ContainsFunc(p.History.TurnedOff, isOn) {
		return nil, nil
	}
	touched := 0
	for _, c := range pairs {
		touched += len(c.touched)
	}
	p.input.SinceSha, p.input.SmallPush = p.History.HeadSha, touched <= smallPushLines
	if p.input.SmallPush {
		p.shares.references = min(p.shares.references, smallPushReferences)
	}
	last := p.History.Walkthrough
	// Any push may supply what an issue was said to lack.
	stillTrue := touched == 0 || p.input.SmallPush && last.GetUnmet() == ""
	if stillTrue && !p.Redescribe && last.GetText() != "" && describesFiles(last, p.input.Files) {
		p.input.Walkthrough = last
	}
	return pairs, nil
}

func describesFiles(walkthrough *pb.Walkthrough, files []*pb.ReviewFile) bool {
	listed := map[string]bool{}
	for _, group := range walkthrough.Changes {
		for _, path := range group.Paths {
			listed[path] = true
		}
	}
	return len(listed) == len(files) &&
		!slices.ContainsFunc(files, func(file *pb.ReviewFile) bool { return !listed[file.Path] })
}

// batches packs the whole change, or with pairs only the windows around what the push touched.
func (p *preparation) batches(order []int, pairs []*comparison) []*pb.ReviewBatch {
	if pairs == nil {
		return pack(p.input.Files, order, p.shares.change)
	}
	cut := make([]*pb.ReviewFile, len(pairs))
	origins := make([][]*pb.ReviewExcerpt, len(pairs))
	for i, c := range pairs {
		cut[i] = &pb.ReviewFile{Path: c.file.Path, OldPath: c.file.OldPath, Status: c.file.Status}
		origins[i] = c.windows()
		for _, window := range origins[i] {
			cut[i].Hunks = append(
				cut[i].Hunks, &pb.ReviewHunk{Lines: c.file.Hunks[window.Hunk].Lines[window.From:window.To]},
			)
		}
	}
	batches := pack(cut, order, p.shares.change)
	for _, batch := range batches {
		for _, excerpt := range batch.Excerpts {
			window := origins[excerpt.File][excerpt.Hunk]
			excerpt.Hunk, excerpt.From, excerpt.To = window.Hunk, window.From+excerpt.From, window.From+excerpt.To
		}
	}
	return batches
}

func (c *comparison) windows() (windows []*pb.ReviewExcerpt) {
	for h, hunk := range c.file.Hunks {
		var open *pb.ReviewExcerpt
		for i, line := range hunk.Lines {
			if !c.touched[line] {
				continue
			}
			if from := int32(max(0, i-pushContext)); open == nil || from > open.To {
				open = &pb.ReviewExcerpt{Hunk: int32(h), From: from}
				windows = append(windows, open)
			}
			open.To = int32(min(len(hunk.Lines), i+1+pushContext))
		}
	}
	return windows
}

// readerOfSmallPush is the one specialist that makes the call for all.
func readerOfSmallPush(input *pb.ReviewInput) string {
	return Specialists[slices.IndexFunc(Specialists, func(name string) bool { return slices.Contains(input.Specialists, name) })]
}

// smallPushTask leaves out the fields that the settings turn off.
func smallPushTask(input *pb.ReviewInput) string {
	var task strings.Builder
	for line := range strings.Lines(prompt("push")) {
		field, _, _ := strings.Cut(strings.TrimPrefix(line, "- "), ":")
		if !slices.Contains(Specialists, field) || slices.Contains(input.Specialists, field) {
			task.WriteString(line)
		}
	}
	return task.String()
}

func withAgent(findings *model.Schema, input *pb.ReviewInput) *model.Schema {
	agent := model.Property{
		Name: "agent", Schema: &model.Schema{Type: model.String, Enum: input.Specialists}, Optional: true,
	}
	return listSchema("findings", append(slices.Clone(findings.Properties[0].Schema.Items.Properties), agent)...)
}

// alreadyReported lists the earlier findings in a batch's files, dismissed ones too.
func alreadyReported(input *pb.ReviewInput, batch *pb.ReviewBatch) string {
	const most = 30
	var list []string
	for _, earlier := range input.Earlier {
		found := earlier.Finding
		inBatch := slices.ContainsFunc(
			batch.Excerpts, func(e *pb.ReviewExcerpt) bool { return input.Files[e.File].Path == found.Path },
		)
		stands := found.FixedIn == "" && earlier.Fate != pb.Fate_FATE_GONE
		if inBatch && stands && !earlier.Withheld && len(list) < most {
			list = append(list, fmt.Sprintf("%s, line %d: %s", label(found.Path), found.Line, found.Title))
		}
	}
	if len(list) == 0 {
		return ""
	}
	return "The author has been told of these problems. Do not report them again.\n\n" + model.Wall(
		"REPORTED", strings.Join(list, "\n"),
	)
}
