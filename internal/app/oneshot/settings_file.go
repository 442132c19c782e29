package oneshot

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/adapter/git"
	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/core/settings"
)

// FindSettingsFile looks for a repository's settings in the current folder, and then at its checkout's root.
func FindSettingsFile(ctx context.Context) (string, error) {
	roots := []string{"."}
	if local, err := git.OpenLocal(ctx, "."); err == nil {
		defer local.Close()
		roots = append(roots, local.Root())
	}
	for _, root := range roots {
		for _, name := range settings.FileNames {
			path := filepath.Join(root, name)
			if _, err := os.Stat(path); err == nil {
				return path, nil
			}
		}
	}
	return "", app.Usagef("there is no %s here; name the file to check", settings.FileNames[0])
}

// CheckSettingsFile returns a line for each mistake in a file of repository settings.
func CheckSettingsFile(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, app.Usage(err)
	}
	defer file.Close()
	// One byte more lets the resolver refuse an oversized file in its own words.
	content, err := io.ReadAll(io.LimitReader(file, settings.MaxFileBytes+1))
	if err != nil {
		return nil, app.Usage(err)
	}
	_, problems := settings.Resolve(settings.Defaults(), settings.Layer{Name: path, Content: content})
	var mistakes []string
	for _, problem := range problems {
		mistakes = append(mistakes, fmt.Sprint(problem))
	}
	return mistakes, nil
}
