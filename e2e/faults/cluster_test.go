package faults

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/assaybot/assay/internal/adapter/queue"
)

// nodeVariable makes the test's own binary a NATS server, so that one can be killed.
const nodeVariable = "ASSAY_TEST_NATS_NODE"

func runNode(config string) {
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		panic(err)
	}
	node, err := server.NewServer(options)
	if err != nil {
		panic(err)
	}
	node.ConfigureLogger()
	node.Start()
	// Its input closes when the test ends, however that happens.
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// cluster is three NATS servers, each a process. Assay reaches them over links, and the test directly.
type cluster struct {
	t       *testing.T
	js      jetstream.JetStream
	url     string
	links   []*link
	configs map[string]string
	running map[string]*exec.Cmd
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{t: t, configs: map[string]string{}, running: map[string]*exec.Cmd{}}
	addresses := freeAddresses(t, 6)
	clients, routes := addresses[:3], addresses[3:]
	var linked []string
	for i, client := range clients {
		name, dir := fmt.Sprint("node-", i), t.TempDir()
		c.configs[name] = filepath.Join(dir, "nats.conf")
		require.NoError(t, os.WriteFile(c.configs[name], fmt.Appendf(nil, `server_name: %s, listen: %q, log_file: %q
			jetstream { store_dir: %q, sync_interval: always }
			cluster { name: faults, listen: %q, no_advertise: true, routes: ["nats://%s"] }`,
			name, client, filepath.Join(dir, "log"), dir, routes[i], strings.Join(routes, `", "nats://`)), 0o600))
		c.start(name)
		c.links = append(c.links, newLink(t, "tcp", client))
		linked = append(linked, c.links[i].address)
	}
	connection, err := queue.Connect(queue.Remote{URL: strings.Join(clients, ",")}, zap.NewNop())
	require.NoError(t, err)
	t.Cleanup(connection.Close)
	c.js, c.url = connection.JetStream, strings.Join(linked, ",")
	return c
}

// freeAddresses are below the range that the kernel hands out, so a port is still free when its server comes back.
func freeAddresses(t *testing.T, count int) (addresses []string) {
	for port := 20000 + os.Getpid()%10000; len(addresses) < count; port++ {
		require.Less(t, port, 32768, "no port is free")
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			addresses = append(addresses, listener.Addr().String())
			require.NoError(t, listener.Close())
		}
	}
	return addresses
}

func (c *cluster) start(name string) {
	node := exec.CommandContext(context.Background(), os.Args[0])
	node.Env = append(os.Environ(), nodeVariable+"="+c.configs[name])
	_, err := node.StdinPipe()
	require.NoError(c.t, err)
	require.NoError(c.t, node.Start())
	c.running[name] = node
	c.t.Cleanup(func() { kill(node) })
}

func kill(node *exec.Cmd) {
	_, _ = node.Process.Kill(), node.Wait() // It may have ended already.
}

// killLeader kills the server that leads a stream.
func (c *cluster) killLeader(stream string) (restart func()) {
	var leader string
	require.Eventually(c.t, func() bool {
		if found, err := c.js.Stream(c.t.Context(), stream); err == nil {
			leader = found.CachedInfo().Cluster.Leader
		}
		return leader != ""
	}, 2*time.Minute, 100*time.Millisecond, "%s has no leader", stream)
	kill(c.running[leader])
	return func() { c.start(leader) }
}
