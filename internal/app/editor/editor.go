// Package editor offers search, ask and review to an editor, over the Model Context Protocol.
package editor

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/app/oneshot"
)

// Serve answers on standard input and output until the editor or the context ends it.
// Each call gets its own command from newCommand, so that its token budget and its open files end with it.
func Serve(ctx context.Context, version string, newCommand func() (*app.Command, error)) error {
	tools := mcp.NewServer(&mcp.Implementation{Name: "assay", Version: version}, nil)
	mcp.AddTool(tools, searchTool, handler(newCommand, search))
	mcp.AddTool(tools, askTool, handler(newCommand, ask))
	mcp.AddTool(tools, reviewTool, handler(newCommand, reviewChanges))
	err := tools.Run(ctx, &mcp.StdioTransport{})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func handler[In, Out any](
	newCommand func() (*app.Command, error), run func(context.Context, *oneshot.Runner, In) (Out, error),
) mcp.ToolHandlerFor[In, Out] {
	return func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		c, err := newCommand()
		if err != nil {
			var nothing Out
			return nil, nothing, err
		}
		defer c.Close()
		out, err := run(ctx, oneshot.New(c), in)
		return nil, out, err
	}
}
