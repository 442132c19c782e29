package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/assaybot/assay/internal/core/prove"
	"github.com/assaybot/assay/internal/core/verify"
	"github.com/assaybot/assay/internal/pb"
	"github.com/assaybot/assay/internal/testkit/gittest"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

const nodeProof = "const assert = require('node:assert');\nconst { add } = require('../calc.js');\n" +
	"it('sums (two)', () => assert.ok(add(2, 2) === 4, 'not four'));\n"

var proofs = map[string]*pb.Proof{
	"python": {
		TestPath: "tests/test_proof.py",
		TestName: "test_four",
		TestCode: "from calc import add\ndef test_four():\n    assert add(2, 2) == 4, 'not four'\n",
	},
	"go": {
		TestPath: "sum/proof_test.go",
		TestName: "TestFour",
		TestCode: "package sum\nimport \"testing\"\n" +
			"func TestFour(t *testing.T) { if Add(2, 2) != 4 { panic(\"not four\") } }\n",
	},
	"rust": {TestPath: "src/lib.rs", TestName: "four", Appended: true,
		TestCode: "#[cfg(test)]\nmod proof { #[test] fn four() { assert!(super::add(2, 2) == 4, \"not four\"); } }\n"},
	"java": {
		TestPath: "src/test/java/calc/ProofTest.java",
		TestName: "four",
		TestCode: "package calc;\nimport org.junit.jupiter.api.*;\n" +
			"class ProofTest { @Test void four() { Assertions.assertTrue(Calc.add(2, 2) == 4, \"not four\"); } }\n",
	},
	"npm":   {TestPath: "test/proof.test.js", TestName: "sums (two)", TestCode: nodeImport + nodeProof},
	"jest":  {TestPath: "test/proof.test.js", TestName: "sums (two)", TestCode: nodeProof},
	"mocha": {TestPath: "test/proof.test.js", TestName: "sums (two)", TestCode: nodeProof},
	"vitest": {
		TestPath: "test/proof.test.js", TestName: "sums (two)", TestCode: "import { it } from 'vitest';\n" + nodeProof,
	},
}

func TestProofsInEveryEcosystem(t *testing.T) {
	for name, written := range proofs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := samples[name]
			sound := strings.NewReplacer(
				"=> isNumber(a) && a + b;", "=> { return isNumber(a) && a + b; };", "{ static int", "{\nstatic int",
				"; } }", "; }\n}",
			).Replace(s.files[s.code])
			lines := strings.Split(sound, "\n")
			at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "a + b") })
			rig := sandboxtest.NewRig(t, s.ecosystem)
			run := func(before, after string) *pb.Proof {
				rig.Request.Change = gittest.Change(t, with(s.files, files{s.code: before}), files{s.code: after})
				proof := proto.CloneOf(written)
				proof.Path, proof.Line, proof.HeadSha, proof.Prediction = s.code, int32(
					at+1,
				), rig.Request.Change.Head, "not four"
				proof.Fix = &pb.Suggestion{StartLine: proof.GetLine(), EndLine: proof.GetLine(), Text: lines[at]}
				require.NoError(
					t,
					prove.Runner{
						Verifier: verify.New(rig.Backend, rig.Options), Request: rig.Request,
					}.Run(t.Context(), proof),
				)
				return proof
			}
			wrong := strings.Replace(sound, "a + b", "a - b", 1)
			proof := run(sound, wrong)
			assert.Equal(
				t, []any{pb.ProofStatus_PROOF_STATUS_REPRODUCED, pb.FixStatus_FIX_STATUS_TESTED},
				[]any{proof.GetStatus(), proof.GetFixStatus()}, "%s", proof,
			)
			assert.Contains(t, proof.GetOutput(), "not four")
			proof = run(wrong, sound)
			assert.Equal(t, pb.ProofStatus_PROOF_STATUS_NOT_REPRODUCED, proof.GetStatus(), "%s", proof)
		})
	}
}
