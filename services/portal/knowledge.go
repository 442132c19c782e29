package portal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/core/corpus"
	"github.com/assaybot/assay/internal/core/feedback"
	"github.com/assaybot/assay/internal/core/secret"
	"github.com/assaybot/assay/internal/pb"
)

// Together these fit in one record.
const (
	maxNotes      = 20
	maxNoteBytes  = 40 << 10
	maxExclusions = 100
	maxLineBytes  = 300
)

type exclusions struct {
	Exclude []string `json:"exclude"`
}

type note struct {
	Title string `json:"title,omitempty"`
	// A page is given by its URL, and a note by its text.
	URL  string `json:"url,omitempty"`
	Text string `json:"text,omitempty"`
}

type noteView struct {
	note
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	AddedAt time.Time `json:"added_at"`
}

type ruleText struct {
	Text string `json:"text"`
}

type ruleView struct {
	ruleText
	Number    int32  `json:"number"`
	Author    string `json:"author"`
	SourceURL string `json:"source_url"`
}

type knowledgeView struct {
	exclusions
	Notes []noteView `json:"notes"`
	Rules []ruleView `json:"rules"`
}

func (c *call) showKnowledge(ctx context.Context, _ nothing) (knowledgeView, error) {
	curation, curationErr := c.Assistants.Curation(ctx, c.id())
	rules, rulesErr := c.Rules.List(ctx, c.id())
	out := knowledgeView{exclusions{append([]string{}, curation.GetExclude()...)}, []noteView{}, []ruleView{}}
	for _, n := range curation.GetNotes() {
		out.Notes = append(
			out.Notes,
			noteView{note{n.GetTitle(), n.GetUrl(), n.GetText()}, n.GetId(), n.GetAuthor(), n.GetAddedAt().AsTime()},
		)
	}
	for _, rule := range rules {
		out.Rules = append(
			out.Rules, ruleView{ruleText{rule.GetText()}, rule.GetNumber(), rule.GetAuthor(), rule.GetSourceUrl()},
		)
	}
	return out, errors.Join(curationErr, rulesErr)
}

// curate stores a change, and has the indexer follow it.
func (c *call) curate(ctx context.Context, change func(*pb.Curation) error) (nothing, error) {
	if err := c.Assistants.UpdateCuration(ctx, c.id(), change); err != nil {
		return nothing{}, err
	}
	return nothing{}, queue.IndexHints.Publish(
		ctx, c.Queue, &pb.IndexHint{Repository: c.record.GetRepository(), Files: true},
	)
}

func (c *call) saveExclusions(ctx context.Context, in exclusions) (out nothing, err error) {
	var patterns []string
	for _, pattern := range in.Exclude {
		pattern = strings.TrimSpace(pattern)
		if !doublestar.ValidatePattern(pattern) || len(pattern) > maxLineBytes || len(patterns) == maxExclusions {
			return out, invalid(
				fmt.Errorf("want at most %d patterns such as docs/old/**, and not %.60q", maxExclusions, pattern),
			)
		}
		if pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	return c.curate(ctx, func(curation *pb.Curation) error {
		curation.Exclude = patterns
		return nil
	})
}

// addNote replaces an earlier copy of the same page.
func (c *call) addNote(ctx context.Context, in note) (out nothing, err error) {
	in.URL = strings.TrimSpace(in.URL)
	if len(in.URL) > 4*maxLineBytes || in.URL == "" && len(in.Text) > maxNoteBytes {
		return out, invalid(
			fmt.Errorf("a note takes at most %d KB, and an address %d bytes", maxNoteBytes>>10, 4*maxLineBytes),
		)
	}
	if in.URL != "" {
		title, text, err := c.Pages.Fetch(ctx, in.URL)
		if err != nil {
			return out, invalid(fmt.Errorf("the page cannot be added: %w", err))
		}
		// Readers and visitors see the address, and a signed one's query is a key.
		in.URL, _, _ = strings.Cut(in.URL, "?")
		in.Title, in.Text = cmp.Or(in.Title, title, in.URL), text
	}
	if strings.TrimSpace(in.Title) == "" || strings.TrimSpace(in.Text) == "" {
		return out, invalid(errors.New("a note needs a title and some text"))
	}
	added := &pb.Note{
		Id:      rand.Text(),
		Title:   corpus.Clip(secret.Mask(in.Title), maxLineBytes),
		Url:     secret.Mask(in.URL),
		Text:    corpus.Clip(secret.Mask(in.Text), maxNoteBytes),
		Author:  c.who.login,
		AddedAt: timestamppb.Now(),
	}
	return c.curate(ctx, func(curation *pb.Curation) error {
		curation.Notes = append(slices.DeleteFunc(curation.Notes, func(n *pb.Note) bool {
			return in.URL != "" && n.GetUrl() == added.GetUrl() && n.GetTitle() == added.GetTitle()
		}), added)
		if len(curation.GetNotes()) > maxNotes {
			return invalid(fmt.Errorf("a repository takes at most %d notes and pages", maxNotes))
		}
		return nil
	})
}

func (c *call) removeNote(ctx context.Context, _ nothing) (nothing, error) {
	return c.curate(ctx, func(curation *pb.Curation) error {
		curation.Notes = slices.DeleteFunc(
			curation.Notes, func(n *pb.Note) bool { return n.GetId() == c.r.PathValue("note") },
		)
		return nil
	})
}

func (c *call) saveRule(ctx context.Context, in ruleText) (out nothing, err error) {
	if strings.TrimSpace(in.Text) == "" {
		return out, invalid(errors.New("a rule needs some text"))
	}
	lesson := feedback.Lesson{Text: in.Text, Author: c.who.login}
	_, err = c.Rules.Replace(ctx, c.id(), int32(c.number("rule")), lesson)
	if errors.Is(err, feedback.ErrRuleRefused) {
		err = invalid(err)
	}
	return out, err
}

func (c *call) removeRule(ctx context.Context, _ nothing) (nothing, error) {
	_, err := c.Rules.Remove(ctx, c.id(), int32(c.number("rule")))
	return nothing{}, err
}
