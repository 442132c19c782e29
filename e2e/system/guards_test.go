package system

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/config"
)

func TestAMistypedVariableIsNamedAtStartAndByTheDoctor(t *testing.T) {
	t.Parallel()
	const warning = "ASSAY_BINDING_NONE is not a setting, and is ignored. Did you mean ASSAY_BIND_NONE?"
	s := stack.New(t)
	s.Dir = t.TempDir()
	file := filepath.Join(s.Dir, ".env")
	require.NoError(t, os.WriteFile(file, []byte("ASSAY_BINDING_NONE=acme/vault\nASSAY_BUDGET_PULL=5000\n"), 0o600))
	assert.Contains(t, s.Start("up").Log(), warning)

	_, checks := doctor(t, s, "settings", "--env-file", file)
	assert.Equal(t, "warning", checks["settings"].State)
	assert.Contains(t, checks["settings"].Detail, warning+" Bound to no model: none.")
	assert.Contains(t, checks["settings"].Detail, "5000 tokens for a pull request")

	s.Env["ASSAY_BINDING_NONE"], s.Env["ASSAY_LOG_LEVEL"] = "acme/vault", "error"
	assert.Contains(t, s.Run(checkout(t, baseFiles, addsAverage), "review", "--no-verify").Stderr, warning)
}

func TestSetupKeepsWhatGuardsPrivacyAndMoney(t *testing.T) {
	for format, name := range map[string]string{"env": ".env", "kubernetes": "assay-secret.yaml"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s, dir := stack.New(t), t.TempDir()
			guards := map[string]string{
				"ASSAY_BIND_NONE":        "acme/vault,42",
				"ASSAY_ROLLOUT_ALLOW":    "acme/shop",
				"ASSAY_ROLLOUT_DEFAULT":  "shadow",
				"ASSAY_BUDGET_ORG_MONTH": "50000000", "ASSAY_LOCKED_SETTINGS_FILE": "/etc/assay/locked.yml",
				"ASSAY_LLM_TASK_MODELS": "logic=large,style=small", "GEMINI_API_KEY": "key",
			}
			maps.Copy(s.Env, guards)
			createApp(t, s, dir, "--format", format)
			again := slices.Concat(setupArgs, []string{"--format", format})

			guards["ASSAY_ROLLOUT_DENY"], s.Env["ASSAY_ROLLOUT_DENY"] = "acme/legacy-*", "acme/legacy-*"
			assert.Contains(t, s.Run(dir, again...).Stdout, "only these were added: ASSAY_ROLLOUT_DENY.")
			s.Env["ASSAY_BIND_NONE"] = "acme/other"
			refused := s.Run(dir, again...)
			assert.Equal(t, 2, refused.Status)
			assert.Contains(t, refused.Stderr, "ASSAY_BIND_NONE has one value here and another in "+name)

			written, err := config.OpenSecrets(filepath.Join(dir, name), format == "kubernetes")
			require.NoError(t, err)
			for variable, value := range guards {
				assert.Equal(t, value, written.Get(variable), variable)
			}
		})
	}
}
