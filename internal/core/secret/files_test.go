package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFilesOfSecretsAreKnownByName(t *testing.T) {
	for file := range strings.FieldsSeq(`.env a/.env.production prod.env .env-local .env.bak .pgpass .netrc _netrc
		prod.tfvars a.auto.tfvars.json terraform.tfstate.backup .my.cnf .dockercfg home/.docker/config.json .kube/config
		kubeconfig prod.kubeconfig .s3cfg .boto .dev.vars config/master.key service-account.json ` +
		`gcp_service_account_key.json
		.aws/credentials .vault-token id_ed25519`) {
		assert.True(t, IsFile(file), file)
	}
	for file := range strings.FieldsSeq(`credentials.py .env.example .env.local.sample ` +
		`prod.tfvars.example .env.ts env.go
		config.json docker/config.json kubeconfig.go serviceaccount.yaml service_account.py ` +
		`id_rsa.pub secrets/load.rb`) {
		assert.False(t, IsFile(file), file)
	}
}

func TestCredentialsAreKnownByTheirFilesFormat(t *testing.T) {
	for _, value := range []string{"hunter2", "correcthorsebattery", "Tr0ub4dor&3"} {
		for file, format := range map[string]string{
			".env":                "DEBUG=1\nexport DB_PASSWORD=VALUE # ours\n",
			".env.local":          "URL=postgres://app:VALUE@localhost/db\n",
			".pgpass":             "db.internal:5432:shop:app:VALUE\n",
			".netrc":              "machine a.internal\n  login app\n  password VALUE\n",
			"prod.tfvars":         "db = { user = \"app\", password = \"VALUE\" }\n",
			"a.tfvars.json":       `{"db":{"adminPassword":"VALUE"}}`,
			".my.cnf":             "[client]\r\npassword=VALUE\r\n",
			".npmrc":              "//registry.internal/:_authToken=VALUE\n",
			".docker/config.json": `{"auths":{"r.internal":{"auth":"VALUE"}}}`,
			"kubeconfig":          "users:\n- user:\n    token: VALUE\n",
			".s3cfg":              "secret_key = VALUE\n",
		} {
			var known Known
			masked, found := known.Redact(file, strings.Replace(format, "VALUE", value, 1))
			assert.Equal(t, strings.Replace(format, "VALUE", Placeholder, 1), masked, file)
			assert.Len(t, found, 1, file)
			assert.Equal(t, "use("+Placeholder+")", Recall(known.Fingerprints()).Scrub("use("+value+")"), file)
		}
	}
}

func TestAFileWithNoCredentialHasNoMatch(t *testing.T) {
	for file, text := range map[string]string{
		".npmrc":      "save-exact=true\nalways-auth=true\n//registry.internal/:_authToken=${NPM_TOKEN}\n",
		"prod.tfvars": "region = \"eu-west-1\"\nkey_name = \"deploy\"\nsecret_arn = \"arn:aws:x\"\ntoken_ttl = 3600\n",
		".env":        "DB_PASSWORD=\nAPI_KEY=changeme\nPG_PASSWORD=postgres\nPUBLIC_KEY=abcdefgh\nMAX_TOKENS=4096\n",
		".pgpass":     "# host:port:db:user:password\n",
	} {
		var known Known
		_, found := known.Redact(file, text)
		assert.Empty(t, found, file)
		assert.Empty(t, known.Fingerprints(), file)
	}
}
