package app

import (
	"strconv"
	"strings"

	"github.com/assaybot/assay/internal/adapter/github"
)

// HasCredentials reports whether the settings give a token or an App.
func (a *App) HasCredentials() bool {
	return a.Config.GitHub.Token != "" || a.Config.GitHub.AppID != 0
}

// NewGitHub builds a client that shares its rate limits through budgets. With nil it keeps them in memory.
func (a *App) NewGitHub(budgets github.BudgetStore) (*github.Client, error) {
	c := a.Config.GitHub
	if (c.AppID == 0) != (c.AppKey == "") {
		return nil, Usagef("an App needs both ASSAY_GITHUB_APP_ID and ASSAY_GITHUB_APP_KEY_FILE")
	}
	client, err := github.New(github.Config{
		APIURL:  c.APIURL,
		Token:   string(c.Token),
		AppID:   int64(c.AppID),
		AppKey:  []byte(c.AppKey),
		Timeout: c.Timeout,
		Budgets: budgets,
		OnQuota: a.Metrics.QuotaSeen,
		Limits: github.Limits{
			WriteInterval:      c.WriteInterval,
			CreationsPerMinute: c.CreationsPerMinute,
			CreationsPerHour:   c.CreationsPerHour,
			TimeScale:          a.Config.TimeScale,
		},
	})
	if err != nil {
		return nil, Usage(err)
	}
	return client, nil
}

// Hook returns the organisation's webhook. It is zero if none is set, and for an App, which has its own.
func (a *App) Hook() (github.Hook, error) {
	c := a.Config.GitHub
	if c.Hook == "" || c.AppID != 0 {
		return github.Hook{}, nil
	}
	organisation, digits, _ := strings.Cut(c.Hook, "/")
	id, err := strconv.ParseInt(digits, 10, 64)
	valid := err == nil && id > 0 && IsRepositoryName(c.Hook)
	if !valid {
		return github.Hook{}, Usagef("ASSAY_GITHUB_HOOK: want ORGANISATION/ID, not %q", c.Hook)
	}
	return github.Hook{Organisation: organisation, ID: id}, nil
}
