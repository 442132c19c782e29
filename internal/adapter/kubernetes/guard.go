package kubernetes

import (
	"context"
	_ "embed" // for the scripts
	"net"
	"net/netip"

	"github.com/assaybot/assay/internal/core/fence"
)

var (
	//go:embed cut.sh
	cutScript string
	//go:embed fence.sh
	routesScript string
	fenceScript  = fence.Script(routesScript)
)

// resolve turns names, addresses and ranges into IPv4 ranges. A name that does
// not resolve opens nothing; the package manager then says that it is unreachable.
func resolve(ctx context.Context, allowed []string) (ranges []string) {
	for _, entry := range allowed {
		prefix, err := netip.ParsePrefix(entry)
		if err == nil && prefix.Addr().Is4() {
			ranges = append(ranges, prefix.Masked().String())
		} else if err != nil {
			addresses, _ := net.DefaultResolver.LookupIP(ctx, "ip4", entry)
			for _, address := range addresses {
				if !address.IsLoopback() && !address.IsUnspecified() {
					ranges = append(ranges, address.String())
				}
			}
		}
	}
	return ranges
}
