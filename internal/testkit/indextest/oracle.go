package indextest

import (
	"bufio"
	_ "embed" // for the oracle
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/testkit/need"
)

//go:embed oracle.py
var oracle string

// QdrantURL gives the server that ASSAY_QDRANT_URL names, or else starts an oracle for the test:
// the local mode of Qdrant's own Python client, behind gRPC.
func QdrantURL(t testing.TB) string {
	t.Helper()
	if url := os.Getenv("ASSAY_QDRANT_URL"); url != "" {
		return url
	}
	server := exec.CommandContext(t.Context(), Python(t, "qdrant-client==1.21.0"), "-c", oracle)
	server.Stderr = os.Stderr
	// Closing its input stops it, even if the test is killed. That comes after the test's own clean-ups.
	server.Cancel = nil
	input, err := server.StdinPipe()
	require.NoError(t, err)
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})
	port, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err, "the oracle did not start")
	return "http://127.0.0.1:" + strings.TrimSpace(port)
}

// Python gives an interpreter that has one pinned package, installed once into the user's cache.
func Python(t testing.TB, requirement string) string {
	t.Helper()
	folder := filepath.Join(CacheDir(t), "test-python", strings.ReplaceAll(requirement, "==", "-"))
	require.NoError(t, os.MkdirAll(filepath.Dir(folder), 0o755))
	lock := flock.New(folder + ".lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()
	python, ready := filepath.Join(folder, "bin", "python"), filepath.Join(folder, "ready")
	if _, err := os.Stat(ready); err == nil {
		return python
	}
	for _, step := range [][]string{
		{"python3", "-m", "venv", "--clear", folder}, {python, "-m", "pip", "install", "--quiet", requirement},
	} {
		if output, err := exec.CommandContext(t.Context(), step[0], step[1:]...).CombinedOutput(); err != nil {
			need.Missing(t, fmt.Sprintf("Python 3.10 or later with %s (%v: %s)", requirement, err, output))
		}
	}
	require.NoError(t, os.WriteFile(ready, nil, 0o644))
	return python
}

// CacheDir is where the product keeps its downloads.
func CacheDir(t testing.TB) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	return filepath.Join(cache, "assay")
}
