package portal

import (
	"context"
	"errors"

	"github.com/assaybot/assay/internal/core/review"
	"github.com/assaybot/assay/internal/core/view"
)

// Each listed run costs three reads.
const maxListedRuns = 100

type runList struct {
	Runs []view.Run `json:"runs"`
	// Outcomes count each specialist's inline findings on closed pull requests.
	Outcomes []tally `json:"outcomes"`
}

type tally struct {
	Specialist string `json:"agent"`
	Fixed      int32  `json:"fixed"`
	Dismissed  int32  `json:"dismissed"`
	Ignored    int32  `json:"ignored"`
}

func (c *call) listRuns(ctx context.Context, _ nothing) (runList, error) {
	out := runList{Runs: []view.Run{}}
	runs, runsErr := c.Runs.List(ctx, c.id(), 0, maxListedRuns)
	outcomes, outcomesErr := c.Findings.Outcomes(ctx, c.id())
	for _, run := range runs {
		if !c.maySee(run) {
			continue
		}
		results, err := c.results(ctx, run, false)
		if err != nil {
			return out, err
		}
		out.Runs = append(out.Runs, view.OfRun(results))
	}
	for _, specialist := range review.Specialists {
		sum := tally{Specialist: specialist}
		for _, pull := range outcomes.GetPulls() {
			one := pull.GetByAgent()[specialist]
			sum.Fixed += one.GetFixed()
			sum.Dismissed += one.GetDismissed()
			sum.Ignored += one.GetIgnored()
		}
		out.Outcomes = append(out.Outcomes, sum)
	}
	return out, errors.Join(runsErr, outcomesErr)
}

type runView struct {
	Run        view.RunDetail `json:"run"`
	Repository repositoryView `json:"repository"`
	// ReplyHTML is a question's reply, sanitised.
	ReplyHTML string `json:"reply_html"`
}

func (c *call) showRun(ctx context.Context, _ nothing) (runView, error) {
	run, err := c.Runs.Load(ctx, c.r.PathValue("run"))
	if err != nil {
		return runView{}, err
	}
	if run.GetRepository().GetId() != c.id() || !c.maySee(run) {
		return runView{}, errNotFound
	}
	results, err := c.results(ctx, run, true)
	if err != nil {
		return runView{}, err
	}
	// A reply may have been held back because what it drew on turned private.
	for _, drawn := range results.Reply.GetDrawnOn() {
		if _, _, err := c.demand(ctx, drawn.GetRepository().GetId(), reader); err != nil {
			results.Reply.Body = "This reply drew on a repository that you may not read."
		}
	}
	repository, err := c.viewRepository(ctx, c.record, c.right)
	return runView{view.OfRunDetail(results), repository, render(results.Reply.GetBody())}, err
}
