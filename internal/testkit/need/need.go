// Package need lets a test ask for something that a user's machine may lack.
package need

import (
	"os"
	"path/filepath"
	"testing"
)

// Missing skips the test, or fails it in CI, where nothing may be missing.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("needs %s", what)
}

// FullRun skips a slow test under -short. Its package must be in the Makefile's SLOW, so that `make e2e` runs it.
func FullRun(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is slow; make e2e runs it")
	}
}

// Data returns the path of a public data set under ASSAY_TEST_DATA, and skips the test if no folder is named.
func Data(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("ASSAY_TEST_DATA") == "" {
		t.Skip("needs the public data sets in ASSAY_TEST_DATA")
	}
	path := filepath.Join(os.Getenv("ASSAY_TEST_DATA"), name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the data set "+name+" under ASSAY_TEST_DATA")
	}
	return path
}
