package cli

import (
	"os"
	"sync"

	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/telemetry"
)

// warnedOfVariables is there for `assay mcp`, which reads its settings again for every call.
var warnedOfVariables sync.Once

// warnOfUnknownVariables has a logger of its own, so that no log level hides a mistyped binding or budget.
func warnOfUnknownVariables(asJSON bool) {
	warnedOfVariables.Do(func() {
		log, err := telemetry.NewLogger(os.Stderr, "warn", asJSON)
		if err != nil {
			return // It fails only for a level that does not exist.
		}
		for _, unknown := range config.FindUnknown(os.Environ()) {
			log.Warn(unknown.String())
		}
	})
}
