package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var binaryDir string

// Main is the TestMain of a package that uses Binary.
func Main(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "assay-binary"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// Binary builds assay once, with the race detector if the tests have it, unless ASSAY_TEST_BINARY names a build.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// Mutant builds assay with one piece of a source file replaced, to show that a check notices.
func Mutant(t testing.TB, file, sound, broken string) string {
	t.Helper()
	original, dir := filepath.Join(Root(), file), t.TempDir()
	source, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), sound), "%s no longer has %q", file, sound)
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	require.NoError(t, os.WriteFile(changed, []byte(strings.Replace(string(source), sound, broken, 1)), 0o600))
	require.NoError(t, os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {%q: %q}}`, original, changed), 0o600))
	path, err := buildInto(dir, "-overlay", overlay)
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("ASSAY_TEST_BINARY"); path != "" {
		return path, nil
	}
	return buildInto(binaryDir)
})

func buildInto(dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "assay")
	args := append([]string{"build", "-ldflags=-w", "-o", path}, flags...)
	if info, ok := debug.ReadBuildInfo(); ok &&
		slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.CommandContext(
		context.Background(),
		"go",
		append(args, "github.com/assaybot/assay")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build assay: %w\n%s", err, output)
	}
	return path, nil
}
