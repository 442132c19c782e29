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

// Data returns the path of a public data set under ASSAY_TEST_DATA.
func Data(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(os.Getenv("ASSAY_TEST_DATA"), name)
	if _, err := os.Stat(path); err != nil || os.Getenv("ASSAY_TEST_DATA") == "" {
		Missing(t, "the data set "+name+" under ASSAY_TEST_DATA")
	}
	return path
}
