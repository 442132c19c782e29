package app

import (
	"github.com/assaybot/assay/internal/adapter/webpage"
	"github.com/assaybot/assay/internal/adapter/websearch"
	"github.com/assaybot/assay/internal/core/answer"
)

// WebSearch returns the search engine, or nil if none is set. A key in the environment alone does not turn it on.
func (a *App) WebSearch() (answer.Web, error) { return a.webSearch() }

func (a *App) newWebSearch() (answer.Web, error) {
	c := a.Config.WebSearch
	if c.Provider == "" {
		return nil, nil
	}
	client, err := websearch.New(websearch.Config{Provider: c.Provider, URL: c.URL, APIKey: string(c.APIKey)})
	if err != nil {
		return nil, Usage(err)
	}
	return client, nil
}

// WebPages returns the fetcher of the pages that people add to an assistant's knowledge.
func (a *App) WebPages() (*webpage.Fetcher, error) { return a.webPages() }

func (a *App) newWebPages() (*webpage.Fetcher, error) {
	fetcher, err := webpage.New(a.Config.Portal.PageAllow)
	if err != nil {
		return nil, Usagef("ASSAY_PORTAL_PAGE_ALLOW: %w", err)
	}
	return fetcher, nil
}
