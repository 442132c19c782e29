package records

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnOlderFolderIsMarkedAsThisReleases(t *testing.T) {
	path := filepath.Join(t.TempDir(), formatName)
	require.NoError(t, os.WriteFile(path, fmt.Appendln(nil, format-1), 0o600))
	require.NoError(t, ClaimFolder(filepath.Dir(path)))
	stored, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintln(format), string(stored))
}

func TestANewerBackupIsRefused(t *testing.T) {
	for version, want := range map[int]error{format - 1: nil, format: nil, format + 1: ErrNewer} {
		var file bytes.Buffer
		out := gzip.NewWriter(&file)
		fmt.Fprintln(out, "assay backup", version)
		require.NoError(t, out.Close())
		require.ErrorIs(t, eachBackedUp(&file, nil), want)
	}
}
