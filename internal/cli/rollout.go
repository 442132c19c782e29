package cli

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybot/assay/internal/adapter/queue"
	"github.com/assaybot/assay/internal/adapter/records"
	"github.com/assaybot/assay/internal/core/rollout"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/terminal"
)

var topicName = regexp.MustCompile(`(?i)^topic:([a-z0-9][a-z0-9-]*)$`)

func newRollout() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "rollout [on|shadow|off|unset  OWNER/REPO|topic:NAME|default ...] | pause | resume",
		Short: "Switch repositories on, off or to shadow, or pause everything",
		Long: "Show or change where Assay works, with no restart. In shadow, runs are recorded and nothing is posted.\n" +
			"A repository's own rule wins over its topics', and those over the default.\n" +
			"While paused, events are stored and no new work starts.",
		Example: "  assay rollout shadow default\n  assay rollout on acme/shop topic:backend\n  assay rollout pause",
		RunE: operate(func(ctx context.Context, s *state, args []string) error {
			if len(args) > 0 {
				if err := s.changeRollout(ctx, args[0], args[1:]); err != nil {
					return err
				}
			}
			return s.showRollout(ctx, asJSON)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "Print the result as JSON.")
	operatorFlags(command)
	return command
}

func (s *state) changeRollout(ctx context.Context, verb string, targets []string) error {
	mode := rollout.ParseMode(verb)
	switch {
	case (verb == "pause" || verb == "resume") && len(targets) == 0:
		return s.queue.SetPaused(ctx, verb == "pause")
	case mode == pb.Mode_MODE_UNSPECIFIED && verb != "unset" || len(targets) == 0:
		return usagef(
			"want pause or resume alone, or on, shadow, off or unset before OWNER/REPO, topic:NAME or default",
		)
	}
	var rules []*pb.RolloutRule
	for _, target := range targets {
		rule := &pb.RolloutRule{Mode: mode}
		if match := topicName.FindStringSubmatch(target); match != nil {
			rule.Topic = match[1]
		} else if target != "default" {
			if !repositoryName.MatchString(target) {
				return usagef("want OWNER/REPO, topic:NAME or default, not %q", target)
			}
			known, err := s.findRepository(ctx, target)
			if err != nil {
				return err
			}
			rule.Repository, rule.RepositoryId = target, known.GetId()
		}
		rules = append(rules, rule)
	}
	return s.setRules(ctx, rules...)
}

// setRules takes a rule for no repository and no topic as the default.
func (s *state) setRules(ctx context.Context, rules ...*pb.RolloutRule) error {
	err := s.records.Rollouts.Update(ctx, func(chosen *pb.Rollout) {
		for _, rule := range rules {
			if rule.GetRepository()+rule.GetTopic() == "" {
				chosen.DefaultMode = rule.GetMode()
			} else {
				rollout.Set(chosen, rule)
			}
		}
	})
	if err != nil {
		return err
	}
	return queue.IndexHints.Publish(ctx, s.queue, &pb.IndexHint{Rollout: true})
}

func (s *state) showRollout(ctx context.Context, asJSON bool) error {
	chosen, err := s.records.Rollouts.Rollout(ctx)
	if err != nil {
		return err
	}
	paused, err := s.queue.Paused(ctx)
	if err != nil {
		return err
	}
	fallback := "as ASSAY_ROLLOUT_DEFAULT says"
	rules := map[string]string{}
	if chosen.GetDefaultMode() != pb.Mode_MODE_UNSPECIFIED {
		rules["default"] = rollout.ModeName(chosen.GetDefaultMode())
	}
	rows := [][]string{{"FOR", "MODE"}, {"default", cmp.Or(rules["default"], fallback)}}
	for _, rule := range chosen.GetRules() {
		name := cmp.Or(rule.GetRepository(), "topic:"+rule.GetTopic())
		if now, _ := s.records.Repositories.Load(ctx, rule.GetRepositoryId()); now != nil {
			name = strings.ToLower(records.FullName(now.GetRepository()))
		}
		rules[name] = rollout.ModeName(rule.GetMode())
		rows = append(rows, []string{name, rules[name]})
	}
	if asJSON {
		return terminal.WriteJSON(os.Stdout, map[string]any{"paused": paused, "rules": rules})
	} else if paused {
		rows = append(rows, []string{"everything", "paused, until: assay rollout resume"})
	}
	return newPrinter().Table(rows...)
}
