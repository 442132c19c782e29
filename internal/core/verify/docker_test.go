package verify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestSmoke(t *testing.T) {
	r := sandboxtest.NewRig(t, "python")
	v := r.Expect(t, pb.Outcome_OUTCOME_FAILED, sandboxtest.Files{"calc.py": "def add(a,b): return a+b\n", "test_calc.py": "from calc import add\ndef test_add():\n    assert add(1,2)==3\ndef test_old(): assert 0\n"}, sandboxtest.Files{"calc.py": "def add(a,b): return a-b\n"})
	t.Log(v)
	assert.Equal(t, pb.Outcome_OUTCOME_FAILED, v.GetOutcome())
}
