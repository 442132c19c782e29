package app

import (
	"github.com/assaybot/assay/internal/adapter/git"
)

func (a *App) GitCache() (*git.Cache, error) { return a.gitCache() }
