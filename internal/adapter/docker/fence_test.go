package docker_test

import (
	"bufio"
	"context"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/internal/adapter/docker"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestAnInstallReachesOnlyPort53OfItsNameServer(t *testing.T) {
	t.Parallel()
	engine := sandboxtest.Docker(t)
	subject, address := engine.Subject(t), startNameServer(t, engine)
	config := engine.Config
	config.DNS = []string{address}
	backend, err := docker.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, backend.Close()) })
	subject.Backend = backend

	spec := subject.Spec()
	spec.Online = true
	sandboxtest.CheckNameServer(t, subject.Open(t, spec), address)
}

// startNameServer gives the address of a container on the engine's bridge.
func startNameServer(t *testing.T, engine *sandboxtest.Engine) string {
	t.Helper()
	server, err := engine.Client.ContainerCreate(t.Context(), &container.Config{
		Image: sandboxtest.Image(t, "python"), Cmd: []string{"python", "-c", sandboxtest.NameServer}, Tty: true,
	}, nil, nil, nil, "")
	require.NoError(t, err)
	t.Cleanup(func() {
		err := engine.Client.ContainerRemove(context.Background(), server.ID, container.RemoveOptions{Force: true})
		assert.NoError(t, err)
	})
	require.NoError(t, engine.Client.ContainerStart(t.Context(), server.ID, container.StartOptions{}))
	following := container.LogsOptions{ShowStdout: true, Follow: true}
	log, err := engine.Client.ContainerLogs(t.Context(), server.ID, following)
	require.NoError(t, err)
	defer log.Close()
	line, err := bufio.NewReader(log).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, line, "ready")
	found, err := engine.Client.ContainerInspect(t.Context(), server.ID)
	require.NoError(t, err)
	return found.NetworkSettings.Networks["bridge"].IPAddress
}
