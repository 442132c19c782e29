package settings

import (
	"encoding/json"
	"fmt"

	"github.com/assaybot/assay/internal/core/fault"
)

// Decode reads the resolved settings that travel with a record or a job.
func Decode(stored []byte) (Repository, error) {
	resolved := Defaults()
	if err := json.Unmarshal(stored, &resolved); err != nil {
		return resolved, fault.Permanent(fmt.Errorf("decode the stored settings: %w", err))
	}
	return resolved, nil
}
