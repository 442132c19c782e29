package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/assaybot/assay/internal/core/pull"
	"github.com/assaybot/assay/internal/pb"
)

// order is the effect of a command that changes what runs on a pull request.
func order(kind pull.OrderKind) effect {
	return func(ctx context.Context, call Call) (*pb.Reply, error) {
		refusal, err := call.Order(ctx, kind, call.Argument)
		if err != nil {
			return nil, err
		}
		if refusal != "" {
			return refused(refusal), nil
		}
		return done(""), nil
	}
}

func ask(ctx context.Context, call Call) (*pb.Reply, error) { return nil, call.Ask(ctx) }

func help(context.Context, Call) (*pb.Reply, error) { return done(helpText()), nil }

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
