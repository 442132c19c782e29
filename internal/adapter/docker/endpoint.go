package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"
)

// endpoint returns the client options for the engine at host, or else for the
// one that the docker command would use. That is why it reads the environment,
// unlike other adapters.
func endpoint(host string) ([]client.Opt, error) {
	options := []client.Opt{client.WithTLSClientConfigFromEnv(), client.WithVersionFromEnv()}
	host = cmp.Or(host, os.Getenv(client.EnvOverrideHost))
	if host == "" {
		var certificates string
		var err error
		host, certificates, err = currentContext()
		if err != nil {
			return nil, err
		}
		if ca := existing(certificates, "ca.pem"); ca != "" {
			options = append(options, client.WithTLSClientConfig(ca,
				existing(certificates, "cert.pem"), existing(certificates, "key.pem")))
		}
	}
	if strings.HasPrefix(host, "ssh://") {
		return nil, fmt.Errorf(
			"the Docker engine at %s needs SSH; forward its socket and set DOCKER_HOST to that", host,
		)
	}
	return append(options, client.WithHost(cmp.Or(host, client.DefaultDockerHost))), nil
}

// currentContext returns the address of the chosen Docker context and the folder
// of its certificates. Both are empty for the default context.
func currentContext() (host, certificates string, err error) {
	home, _ := os.UserHomeDir() // Without a home there is no configuration to find.
	dir := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	name := os.Getenv("DOCKER_CONTEXT")
	if name == "" {
		var config struct{ CurrentContext string }
		err := readJSON(filepath.Join(dir, "config.json"), &config)
		unreadable := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
		if err != nil && !unreadable {
			return "", "", fmt.Errorf("read Docker's config.json: %w", err)
		}
		name = config.CurrentContext
	}
	if name == "" || name == "default" {
		return "", "", nil
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dir, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return "", "", fmt.Errorf("read the Docker context %q: %w", name, err)
	}
	return meta.Endpoints.Docker.Host, filepath.Join(dir, "contexts", "tls", id, "docker"), nil
}

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// existing returns the path of a file in dir, or nothing if there is no such file.
func existing(dir, name string) string {
	if dir == "" {
		return ""
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}
