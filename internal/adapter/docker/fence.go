package docker

import (
	"context"
	_ "embed" // for the script
	"fmt"
	"net"
	"net/netip"

	"github.com/docker/docker/api/types/container"

	"github.com/assaybot/assay/internal/core/fault"
	"github.com/assaybot/assay/internal/core/fence"
)

//go:embed fence.sh
var routesScript string

// fence cuts an online sandbox off from the engine's host, other containers,
// and private and link-local addresses. It must run before any untrusted
// command.
func (s *sandbox) fence(ctx context.Context) error {
	config, host := s.confined(roleGuard, s.backend.config.GuardImage)
	config.User = "0:0"
	config.Entrypoint = []string{"sh"}
	config.Cmd = append([]string{"-c", fence.Script(routesScript), "fence"}, resolve(ctx, s.spec.Allow)...)
	host.NetworkMode = container.NetworkMode("container:" + s.keeper)
	host.CapAdd = []string{"NET_ADMIN"}
	id, err := s.create(ctx, config, host)
	if err != nil {
		return err
	}
	if err := s.run(ctx, id); err != nil {
		return s.orEnded(ctx, err)
	}
	exited, failed := s.backend.engine.ContainerWait(ctx, id, container.WaitConditionNotRunning)
	select {
	case err := <-failed:
		return s.backend.explain(ctx, "fence in the sandbox's network", err)
	case exit := <-exited:
		if exit.StatusCode != 0 || exit.Error != nil {
			return fault.Permanent(fmt.Errorf("the guard image %s could not fence in the install phase's network: %s",
				config.Image, s.lastOutput(ctx, id)))
		}
		return nil
	}
}

// resolve turns names, addresses and ranges into IPv4 ranges. A name that does
// not resolve opens nothing; the package manager then says that it is unreachable.
func resolve(ctx context.Context, allowed []string) []string {
	var ranges []string
	for _, entry := range allowed {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			if prefix.Addr().Is4() {
				ranges = append(ranges, prefix.Masked().String())
			}
			continue
		}
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", entry)
		for _, address := range addresses {
			if !address.IsLoopback() && !address.IsUnspecified() {
				ranges = append(ranges, address.Unmap().String())
			}
		}
	}
	return ranges
}
