package cli

import (
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybot/assay/internal/pb"
)

var grantee = regexp.MustCompile(`^(?:[\w.-]+/[\w.-]+|\d+)$`)

// grants holds each repository's credentials for the install phase, by its lower-case name or its id.
type grants map[string]map[string]string

func (w *wiring) grants() (grants, error) {
	var typed grants
	if err := yaml.Unmarshal([]byte(w.config.Sandbox.Credentials), &typed); err != nil {
		// The parser's own message would quote the secrets.
		return nil, usagef("ASSAY_SANDBOX_CREDENTIALS: want YAML such as {acme/shop: {PIP_INDEX_URL: ...}}")
	}
	byName := grants{}
	for name, variables := range typed {
		if !grantee.MatchString(name) {
			return nil, usagef("ASSAY_SANDBOX_CREDENTIALS: each key must be OWNER/REPO or a repository's id")
		}
		byName[strings.ToLower(name)] = variables
	}
	return byName, nil
}

func (g grants) of(repository *pb.Repository) map[string]string {
	if variables, ok := g[strconv.FormatInt(repository.GetId(), 10)]; ok {
		return variables
	}
	return g[strings.ToLower(repository.GetOwner()+"/"+repository.GetName())]
}
