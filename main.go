// Assay is a self-hosted GitHub assistant: the model advises, executed tests decide, a person merges.
package main

import (
	"os"

	"github.com/assaybot/assay/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
