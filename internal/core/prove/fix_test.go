package prove

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
)

func TestAFixMayTouchCodeAndNoTest(t *testing.T) {
	for _, c := range []struct {
		path, above string
		allowed     bool
	}{
		{"src/cart.js", "", true},
		{"src/latest.js", "", true},
		{"test/unit/cart.js", "", false},
		{"shop/tests.py", "", false},
		{"src/test/java/Fixtures.java", "", false},
		{"src/lib.rs", "#[cfg(test)]\nmod tests;\n#[cfg(test)] use std::fs;\n", true},
		{"src/lib.rs", "#[cfg(test)]\nmod tests {\n", false},
	} {
		line := int32(strings.Count(c.above, "\n") + 1)
		_, allowed := applyFix(
			&pb.Proof{Path: c.path, Fix: &pb.Suggestion{StartLine: line, EndLine: line, Text: "right"}},
			c.above+"wrong\n",
		)
		assert.Equal(t, c.allowed, allowed, c)
	}
}
