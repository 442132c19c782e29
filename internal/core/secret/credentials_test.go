package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSettingsProseAndReferencesAreNotCredentials(t *testing.T) {
	const external = "apiVersion: external-secrets.io/v1\nkind: ExternalSecret\nspec:\n"
	for _, c := range [][2]string{
		{".env", "ACCESS_TOKEN_EXPIRES_IN=3600\nPORT=8080\n"},
		{".env", "TOKEN_REFRESH=15m\nPASSWORD_RESET_TIMEOUT=86400\nSECRET_ROTATION=7d\nTOKEN_ALGORITHM=HS256\n"},
		{".env", "# The password: see the wiki\nPORT=1 # token: optional\n# Get a token: https://a.internal/new\n"},
		{".env", "DB_PASSWORD=/run/secrets/db\nCREDENTIALS=./key.json\nA_TOKEN=$CI_TOKEN2\nB_TOKEN=$ci_token\n"},
		{".github/workflows/secrets.yml", "permissions:\n  id-token: write\n"},
		{"k8s/secrets.yaml", external + "  data:\n  - secretKey: database\n  secretName: postgres-tls\n"},
		{"k8s/secrets.yaml", "kind: SealedSecret\nspec:\n  encryptedData:\n    password: AgBsealed\n"},
		{"secrets.yaml", "existingSecret: postgres\nsecrets: [database]\npassword: |\n  {{ .Values.password }}\n"},
		{"secrets.yaml", "password: |\nhost: db.internal\n"},
		{"locales/en/credentials.json", `{"forgotPassword": "Forgot your password?", "password": "Passwort"}`},
		{"ui/credentials.json", `{"forgotPassword": "Forgot your password?", "newPassword": "New password"}`},
	} {
		_, found := new(Known).Redact(c[0], c[1])
		assert.Empty(t, found, c[1])
	}
	assert.False(t, IsFile(".github/workflows/secrets.yml"))
	assert.True(t, IsFile("locales/.env"))
}

func TestOddlyWrittenPasswordsAreFoundAndMasked(t *testing.T) {
	for _, c := range [][3]string{
		{".env", "DB_PASSWORD=/x7hunter2\n", "x7hunter2"},
		{".env", "DB_PASSWORD={x7hunter2\n", "x7hunter2"},
		{".env", "DB_PASSWORD=|x7hunter2 # ours\r\n", "x7hunter2"},
		{".env", "DB_PASSWORD=$ecretPass\n", "ecretPass"},
		{".env", "DB_PASSWORD=48151623\n", "48151623"},
		{".env", "# DB_PASSWORD=swordfish\n", "swordfish"},
		{".env", "# The old password: hunter2 until May\n", "hunter2"},
		{".env", "PASSPHRASE=\"correct horse battery\"\n", "horse"},
		{"secrets.yaml", "db:\n  password: |\n    hunter2\n  host: a\n", "hunter2"},
		{"secrets.yaml", "- password: >-\r\n    hunter2", "hunter2"},
		{"secrets.yaml", "kind: ExternalSecret\n---\nkind: Secret\nstringData:\n  secretKey: swordfish\n", "swordfish"},
		{"prod.tfvars", "password = <<-EOT\n  hunter2\n  EOT\nregion = \"eu\"\n", "hunter2"},
		{"prod.tfvars", "db = {password = \"hunter2\"}\n", "hunter2"},
	} {
		masked, found := new(Known).Redact(c[0], c[1])
		assert.Len(t, found, 1, c[1])
		assert.NotContains(t, masked, c[2])
	}
}
