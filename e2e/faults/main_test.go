// Package faults breaks everything around and inside a running installation, and then checks what GitHub shows.
package faults

import (
	"os"
	"testing"

	"github.com/assaybot/assay/e2e/stack"
)

func TestMain(m *testing.M) {
	if config := os.Getenv(nodeVariable); config != "" {
		runNode(config)
	}
	stack.Main(m)
}
