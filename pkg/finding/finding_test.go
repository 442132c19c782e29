package finding_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/pkg/finding"
)

func TestSeverityNames(t *testing.T) {
	for _, severity := range []finding.Severity{finding.Minor, finding.Major, finding.Critical} {
		parsed, ok := finding.ParseSeverity(severity.String())
		assert.True(t, ok)
		assert.Equal(t, severity, parsed)
	}
	_, ok := finding.ParseSeverity("")
	assert.False(t, ok)
}

func TestIDs(t *testing.T) {
	ids := finding.IDs("a.go", []string{"x := a / b", "y()", "x := a / b"})
	assert.NotEqual(t, ids[0], ids[1])
	assert.NotEqual(t, ids[0], ids[2], "equal lines differ")
	assert.NotEqual(t, ids[0], finding.IDs("b.go", []string{"x := a / b"})[0])
	assert.Equal(t, ids, finding.IDs("a.go", []string{"new()", "\tx := a/b\r", "y()", "x := a / b"})[1:])
}

func TestDuplicates(t *testing.T) {
	assert.Equal(t, [][]int{{0, 2, 3}, {1}, {4}, {5}, {6}, {7, 8}}, finding.Duplicates([]finding.Finding{
		{"a.go", 10, "logic", "Division by zero"},
		{"a.go", 11, "logic", "Division by zero"},
		{"a.go", 9, "tests", "Possible division by zero when empty"},
		{"a.go", 10, "style", "Something else on the line"},
		{"a.go", 12, "security", "SQL injection"},
		{"a.go", 20, "security", "Division by zero"},
		{"b.go", 10, "security", "Division by zero"},
		{"c.go", 1, "logic", "空のリストでゼロ除算が起きる"},
		{"c.go", 2, "tests", "空のリストでゼロ除算になる"},
	}))
}
