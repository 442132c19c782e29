package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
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

// Binary builds assay once, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

var build = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaryDir, "assay")
	args := []string{"build", "-ldflags=-w", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if output, err := exec.CommandContext(context.Background(), "go", append(args, "github.com/assaybot/assay")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build assay: %w\n%s", err, output)
	}
	return path, nil
})
