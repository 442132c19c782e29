package command

import (
	"fmt"
	"strings"
)

// helpText lists the table. It is the same in every thread.
func helpText() string {
	var text strings.Builder
	text.WriteString("| Command | Does | Where | Who |\n|---|---|---|---|\n")
	for _, row := range table() {
		usage := strings.TrimSpace(row.name + " " + row.argument)
		fmt.Fprintf(&text, "| `/assay %s` | %s | %s | %s |\n", usage, row.help, row.where.name, row.who)
	}
	text.WriteString("\nMaintainers are those with write permission.")
	return text.String()
}
