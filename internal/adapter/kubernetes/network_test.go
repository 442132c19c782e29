package kubernetes

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The script gets an ip command that changes nothing and prints a fixed listing.
func TestTheCutIsReadBack(t *testing.T) {
	const loopback = "1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536\n"
	for listing, complaint := range map[string]string{
		loopback + "2: eth0@if7: <BROADCAST,MULTICAST,M-DOWN> mtu 1500":      "",
		loopback + "2: eth0@if7: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500": "lo eth0",
		loopback + "3: net1: <UP> mtu 1500":                                  "lo net1",
		"":                                                                   "none that could be read",
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "listing"), []byte(listing), 0o600))
		command := exec.CommandContext(
			t.Context(), "sh", "-c", `ip() { [ "$1" != -o ] || cat listing; }`+"\n"+cutScript,
		)
		command.Dir = dir
		output, err := command.CombinedOutput()
		assert.Equal(t, complaint != "", err != nil, "%s\n%s", listing, output)
		assert.Contains(t, string(output), complaint)
	}
}

func TestPoliciesMustIsolateThePod(t *testing.T) {
	policy := func(
		name, network string, spec networkingv1.NetworkPolicySpec, types ...networkingv1.PolicyType,
	) networkingv1.NetworkPolicy {
		if spec.PolicyTypes = types; network != "" {
			spec.PodSelector.MatchLabels = map[string]string{labelNetwork: network}
		}
		return networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	}
	type policies = []networkingv1.NetworkPolicy
	var nothing networkingv1.NetworkPolicySpec
	out := networkingv1.NetworkPolicySpec{Egress: []networkingv1.NetworkPolicyEgressRule{{}}}
	in := networkingv1.NetworkPolicySpec{Ingress: []networkingv1.NetworkPolicyIngressRule{{}}}
	deny := policy("deny", "", nothing, "Ingress", "Egress")
	for _, c := range []struct {
		network  string
		policies policies
		want     string
	}{
		{"none", policies{deny, policy("install", "install", out, "Egress")}, ""},
		{"install", policies{deny, policy("install", "install", out, "Egress")}, ""},
		{"none", nil, "no NetworkPolicy limits Egress"},
		{"install", policies{policy("deny", "none", nothing, "Ingress", "Egress")}, "no NetworkPolicy limits Egress"},
		{"none", policies{policy("deny", "", nothing, "Egress")}, "no NetworkPolicy limits Ingress"},
		{"none", policies{deny, policy("dns", "", out, "Egress")}, "dns allows Egress"},
		{"none", policies{deny, policy("metrics", "none", in, "Ingress")}, "metrics allows Ingress"},
	} {
		err := judgePolicies(c.policies, map[string]string{labelNetwork: c.network})
		if c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestAllowedRangesAreIPv4AndNeverLoopback(t *testing.T) {
	assert.Equal(
		t, []string{"10.1.0.0/16", "10.2.3.4"},
		resolve(t.Context(), []string{"10.1.2.3/16", "10.2.3.4", "fd00::/8", "127.0.0.1"}),
	)
}
