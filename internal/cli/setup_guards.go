package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/assaybot/assay/internal/config"
)

// carryGuards copies the settings that guard privacy or money into the file, which is all that the server will read.
// It gives the names that it added.
func (s *setup) carryGuards(loaded *config.Config) (added []string, err error) {
	settings := *loaded
	if settings.LockedSettingsFile != "" {
		// The server may start in another folder.
		if settings.LockedSettingsFile, err = filepath.Abs(settings.LockedSettingsFile); err != nil {
			return nil, usagef("ASSAY_LOCKED_SETTINGS_FILE: %w", err)
		}
	}
	if settings.Embedder == "gemini" && settings.Embedding.APIKey == "" {
		// Compose and the chart keep the model's key from the indexer.
		settings.Embedding.APIKey = settings.LLM.GeminiAPIKey
	}
	for _, guard := range settings.Guards() {
		switch written := s.file.Get(guard.Variable); {
		case written == "":
			s.file.Set(guard.Variable, guard.Value)
			added = append(added, guard.Variable)
		case written != guard.Value && !guard.Secret:
			return nil, usagef("%s has one value here and another in %s; change it there, or unset it here",
				guard.Variable, s.output)
		}
	}
	return added, nil
}

// warnOfUnknown looks through the file, since the chart passes on only the keys of a Secret that it knows.
func (s *setup) warnOfUnknown() {
	for _, unknown := range config.FindUnknown(s.file.Variables()) {
		fmt.Fprintf(os.Stderr, "assay: %s: %s\n", s.output, unknown)
	}
}
