package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/core/settings"
	"github.com/assaybot/assay/internal/core/source"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/pkg/diff"
	"github.com/assaybot/assay/pkg/finding"
)

const (
	// maxFileBytes bounds memory: a file is read whole, as a secret may begin outside any hunk.
	maxFileBytes = 4 << 20
	// maxKeptBytes bounds the whole files that the stored input carries.
	maxKeptBytes = 8 << 20
	// smallestPart is the least budget, in bytes, that is worth spending on the start of a file.
	smallestPart  = 600
	maxTitleBytes = 300
)

// preparation is the state of one Prepare. Its files and input.Files share their indexes.
type preparation struct {
	Request
	input      *pb.ReviewInput
	files      []diff.File
	known      secret.Known
	attributes attributes
	shares     shares
	// left is the unspent total budget, and kept the size of the whole files held, both in bytes.
	left, kept int
}

// Prepare filters, masks and batches a change, and scans it for secrets. It uses no model.
func Prepare(ctx context.Context, request Request) (*pb.ReviewInput, error) {
	minSeverity, err := check(request.Settings)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	files, err := request.Change.Repository.Diff(ctx, request.Change.Base, request.Change.Head)
	if err != nil {
		return nil, fmt.Errorf("compare the revisions: %w", err)
	}
	budget := request.Budget.withDefaults()
	p := &preparation{
		Request:    request,
		files:      files,
		attributes: attributes{request.Change, map[string][]attributeRule{}},
		shares:     sharesOf(budget.BatchTokens),
		left:       budget.TotalTokens * bytesPerToken,
		input: &pb.ReviewInput{
			Specialists: slices.Clone(request.Settings.Specialists),
			SkipRefute:  !request.Settings.Refute, MinSeverity: pb.Severity(minSeverity),
			MaxComments: int32(min(request.Settings.MaxComments, math.MaxInt32)),
			Language:    oneLine(validUTF8(request.Settings.Language)),
			BatchTokens: int32(budget.BatchTokens),
			HeadSha:     request.Change.Head,
			Settled:     slices.Clone(request.Settled),
		},
	}
	order, err := p.filter(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.readWithinBudget(ctx, order); err != nil {
		return nil, err
	}
	if err := p.scanUnread(ctx); err != nil {
		return nil, err
	}
	p.scrub()
	p.input.Batches = p.batches(order, p.follow())
	if err := p.addContext(ctx); err != nil {
		return nil, err
	}
	p.input.SecretFingerprints = p.known.Fingerprints()
	return p.input, nil
}

func check(s settings.Review) (finding.Severity, error) {
	for _, name := range s.Specialists {
		if !slices.Contains(Specialists, name) {
			return 0, fmt.Errorf("review.specialists: %q is not one of %v", name, Specialists)
		}
	}
	patterns := slices.Concat(s.Include, s.Exclude)
	for _, instruction := range s.Instructions {
		patterns = append(patterns, instruction.Path)
	}
	for _, pattern := range patterns {
		if !doublestar.ValidatePattern(pattern) {
			return 0, fmt.Errorf("the review's settings hold a malformed path pattern: %q", pattern)
		}
	}
	severity, ok := finding.ParseSeverity(cmp.Or(s.MinSeverity, "minor"))
	if !ok {
		return 0, fmt.Errorf("review.min_severity: %q is not minor, major or critical", s.MinSeverity)
	}
	return severity, nil
}

// filter lists every file, and returns those still worth reading, in the order in which to read them.
func (p *preparation) filter(ctx context.Context) (order []int, err error) {
	for i, file := range p.files {
		entry := &pb.ReviewFile{Path: storedPath(file.Path), PathQuoted: !utf8.ValidString(file.Path), Status: string(file.Status)}
		if file.Status == diff.Renamed {
			entry.OldPath = storedPath(file.OldPath)
		}
		for _, hunk := range file.Hunks {
			for _, line := range hunk.Lines {
				if line.Old == 0 {
					entry.AddedLines++
				} else if line.New == 0 {
					entry.RemovedLines++
				}
			}
		}
		if entry.SkipReason, err = p.reasonUnread(ctx, file); err != nil {
			return nil, err
		}
		if entry.SkipReason == "" {
			order = append(order, i)
		}
		p.input.Files = append(p.input.Files, entry)
	}
	slices.SortStableFunc(order, func(a, b int) int { return readingOrder(p.files[a].Path) - readingOrder(p.files[b].Path) })
	return order, nil
}

func (p *preparation) reasonUnread(ctx context.Context, file diff.File) (string, error) {
	if excluded(p.Settings, file.Path) {
		return reasonExcluded, nil
	}
	marks, err := p.attributes.of(ctx, file.Path)
	if err != nil {
		return "", err
	}
	reason := reasonByName(file.Path, marks)
	if reason != "" && file.Status == diff.Renamed {
		// Moving a file to an ignored place does not hide the edits made on the way.
		if marks, err = p.attributes.of(ctx, file.OldPath); err != nil {
			return "", err
		}
		if reasonByName(file.OldPath, marks) == "" {
			reason = ""
		}
	}
	return cmp.Or(reason, reasonByKind(file)), nil
}

// readWithinBudget takes whole files first, so that a huge one does not crowd out the rest.
func (p *preparation) readWithinBudget(ctx context.Context, order []int) error {
	var large []int
	for _, i := range order {
		if estimate(p.files[i], p.lineLimit()) > p.left {
			large = append(large, i)
		} else if err := p.read(ctx, i); err != nil {
			return err
		}
	}
	for _, i := range large {
		if p.left < smallestPart {
			p.input.Files[i].SkipReason = reasonOverBudget
		} else if err := p.read(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (p *preparation) lineLimit() int { return min(maxLineBytes, p.shares.change/2) }

func (p *preparation) read(ctx context.Context, i int) error {
	file, entry := p.files[i], p.input.Files[i]
	base, head, err := p.readSides(ctx, file)
	if errors.Is(err, source.ErrTooLarge) {
		entry.SkipReason = reasonTooLarge
		return nil
	}
	if err != nil {
		return fmt.Errorf("read %q: %w", file.Path, err)
	}
	marks, err := p.attributes.of(ctx, file.Path)
	if err != nil {
		return err
	}
	if marks.generated != unset {
		if entry.SkipReason = reasonByContent(file, base, head); entry.SkipReason != "" {
			return nil
		}
	}
	if entry.RemovedLines == 0 {
		base = ""
	}
	hunks, maskedHead := p.redact(i, base, head)
	p.take(entry, hunks)
	if len(entry.Hunks) > 0 && p.kept+len(maskedHead) <= maxKeptBytes {
		p.kept += len(maskedHead)
		entry.Head = []byte(maskedHead)
	}
	return nil
}

func (p *preparation) readSides(ctx context.Context, file diff.File) (base, head string, err error) {
	var before []byte
	if file.Status != diff.Added && file.OldMode != modeSubmodule {
		if before, err = p.Change.Repository.ReadFile(ctx, p.Change.Base, cmp.Or(file.OldPath, file.Path), maxFileBytes); err != nil {
			return "", "", err
		}
	}
	after, err := p.Change.Repository.ReadFile(ctx, p.Change.Head, file.Path, maxFileBytes)
	return string(before), string(after), err
}

// take gives a file as many of its lines as the budget allows. Its skip reason names any that are missing.
func (p *preparation) take(entry *pb.ReviewFile, hunks []*pb.ReviewHunk) {
	p.left -= len(fileHeading(entry))
	var lastLine int32
	for _, hunk := range hunks {
		p.left -= len(hunkGap)
		for n, line := range hunk.Lines {
			size := min(len(visible(line.Text)), p.lineLimit()) + lineOverhead
			if size <= p.left {
				p.left -= size
				lastLine = max(lastLine, line.New)
				continue
			}
			if n > 0 {
				entry.Hunks = append(entry.Hunks, &pb.ReviewHunk{Lines: slices.Clone(hunk.Lines[:n])})
			}
			p.left, entry.SkipReason = 0, reasonOverBudget
			if lastLine > 0 {
				entry.SkipReason = fmt.Sprintf("read only up to line %d; the rest is %s", lastLine, reasonOverBudget)
			}
			return
		}
		entry.Hunks = append(entry.Hunks, hunk)
	}
}

// estimate is about what take would spend on the whole file.
func estimate(file diff.File, lineLimit int) int {
	const headingOverhead = 40
	size := len(file.Path) + len(file.OldPath) + headingOverhead
	for _, hunk := range file.Hunks {
		size += len(hunkGap)
		for _, line := range hunk.Lines {
			size += min(len(line.Text), lineLimit) + lineOverhead
		}
	}
	return size
}
