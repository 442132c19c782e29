package secret

import (
	"path"
	"regexp"
)

var (
	secretName = regexp.MustCompile(`(?i)^(?:\.env(?:\..*)?|\.envrc|\.netrc|\.npmrc|\.pypirc|\.htpasswd|\.pgpass|\.git-credentials|credentials(?:\.json)?|secrets?\.(?:ya?ml|json|toml)|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|tfstate|tfvars))$`)
	sampleName = regexp.MustCompile(`(?i)\.(?:example|sample|template|dist)$`)
)

// IsFile reports whether a file's whole purpose is secret, so that masking alone may not catch what it holds.
func IsFile(file string) bool {
	return secretName.MatchString(path.Base(file)) && !sampleName.MatchString(file)
}
