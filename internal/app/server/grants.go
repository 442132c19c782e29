package server

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybot/assay/internal/app"
	"github.com/assaybot/assay/internal/config"
	"github.com/assaybot/assay/internal/pb"
)

var grantee = regexp.MustCompile(`^(?:[\w.-]+/[\w.-]+|\d+)$`)

// grants holds each repository's credentials for the install phase, by its lower-case name or its id.
type grants map[string]map[string]string

// parseGrants reads ASSAY_SANDBOX_CREDENTIALS.
func parseGrants(text config.Secret) (grants, error) {
	var typed grants
	if err := yaml.Unmarshal([]byte(text), &typed); err != nil {
		// The parser's own message would quote the secrets.
		return nil, app.Usagef("ASSAY_SANDBOX_CREDENTIALS: want YAML such as {acme/shop: {PIP_INDEX_URL: ...}}")
	}
	byName := grants{}
	for name, variables := range typed {
		if !grantee.MatchString(name) {
			return nil, app.Usagef("ASSAY_SANDBOX_CREDENTIALS: each key must be OWNER/REPO or a repository's id")
		}
		byName[strings.ToLower(name)] = variables
	}
	return byName, nil
}

// of prefers a grant by id, since a name can pass to another repository.
func (g grants) of(repository *pb.Repository) map[string]string {
	if variables, ok := g[strconv.FormatInt(repository.GetId(), 10)]; ok {
		return variables
	}
	return g[strings.ToLower(repository.GetOwner()+"/"+repository.GetName())]
}
