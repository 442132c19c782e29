package system

import (
	"encoding/json"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/modeltest"
)

func TestAnEditorListsAndCallsEveryTool(t *testing.T) {
	t.Parallel()
	s := stack.New(t)
	s.UseModel(func(call modeltest.Call) modeltest.Response {
		if call.Task == "answer" {
			return answersFromGuide(call)
		}
		return finds(division)(call)
	})
	repo := gittest.New(t)
	repo.Commit(with(baseFiles, map[string]string{"docs/timeout.md": timeoutGuide}))
	editor, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(
		t.Context(), &mcp.CommandTransport{Command: s.Command(repo.Dir, "mcp")}, nil,
	)
	require.NoError(t, err)
	defer editor.Close()
	call := func(name string, arguments fields) (text string, failed bool) {
		result, err := editor.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		require.NoError(t, err)
		encoded, err := json.Marshal([]any{result.StructuredContent, result.Content})
		require.NoError(t, err)
		return string(encoded), result.IsError
	}
	text, failed := call("search", fields{"query": "timeout"})
	assert.True(t, failed)
	assert.Contains(t, text, "assay index")

	require.Zero(t, s.Run(repo.Dir, "index", ".").Status)
	repo.Write(addsAverage)
	calls := map[string]struct {
		arguments fields
		want      string
	}{
		"search": {fields{"query": "timeout", "kind": "docs"}, `"path":"docs/timeout.md"`},
		"ask":    {fields{"question": "How do I change the timeout?"}, `"answer":"Set the timeout in the settings [1]`},
		"review": {fields{}, `"title":"Division by zero`},
	}
	listed, err := editor.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.Len(t, listed.Tools, len(calls))
	for _, tool := range listed.Tools {
		require.Contains(t, calls, tool.Name)
		assert.Equal(t, tool.Name != "review", tool.Annotations.ReadOnlyHint, tool.Name)
		text, failed := call(tool.Name, calls[tool.Name].arguments)
		assert.False(t, failed, text)
		assert.Contains(t, text, calls[tool.Name].want)
	}

	repo.Write(map[string]string{settingsFile: "privacy: {never_send: [docs/]}"})
	text, failed = call("search", fields{"query": "timeout total"})
	assert.False(t, failed, text)
	assert.Contains(t, text, "shop.py")
	assert.NotContains(t, text, "docs/timeout.md", "the index is older than the rule")
}
