package kubernetes

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/assaybot/assay/internal/adapter/kubernetes"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestContractWithPolicies(t *testing.T) {
	t.Parallel()
	if !enforcesPolicy() {
		t.Skip("ASSAY_TEST_KUBE_ENFORCES_POLICY does not say that this cluster enforces NetworkPolicy")
	}
	sandboxtest.Contract(t, func(t *testing.T) sandboxtest.Subject {
		s := newSite(t, kubernetes.NetworkPolicy, "baseline")
		subject := s.subject(t)
		// Here it is the operator who allows a private address, for every install phase.
		subject.FencesInstall = false
		subject.Listen = func(t testing.TB) net.Listener {
			s.allow(t, "install")
			return listen(t)
		}
		return subject
	})
}

// allow lets the pods with a network label reach this machine.
func (s *site) allow(t testing.TB, network string) {
	own := &networkingv1.IPBlock{CIDR: need(t, "ASSAY_TEST_KUBE_HOST_ADDRESS") + "/32"}
	_, err := s.policies.Create(t.Context(), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "mirror"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"assay.network": network}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{{IPBlock: own}}}},
		},
	}, plainly)
	require.NoError(t, err)
}

func TestPolicyThatLeavesAWayOutIsAnError(t *testing.T) {
	t.Parallel()
	s := newSite(t, kubernetes.NetworkPolicy, "restricted")
	s.allow(t, "none")
	assertPermanent(t, s.refused(t, nil), "NetworkPolicy mirror allows Egress")
}

// The test plays the network plugin, so that the check's good ending is covered on a node that has none.
func TestNothingUntrustedStartsUntilThePolicyBites(t *testing.T) {
	t.Parallel()
	if enforcesPolicy() {
		t.Skip("this cluster has a real plugin")
	}
	s := newSite(t, kubernetes.NetworkPolicy, "privileged")
	var plugin sync.WaitGroup
	defer plugin.Wait()
	plugin.Go(func() {
		assert.Eventually(t, func() bool { return s.cutLabelledPod(t) }, patience, 250*time.Millisecond)
	})
	subject := s.subject(t)
	status, output := sandboxtest.Shell(t, subject.Open(t, subject.Spec()), "cat /sys/class/net/eth0/operstate")
	assert.Zero(t, status)
	assert.Equal(t, "down", output)
	eventually(t, "the witness goes", func() bool { return len(s.leftovers(t)) == 2 })
}

func (s *site) cutLabelledPod(t *testing.T) bool {
	for _, pod := range s.allPods(t) {
		if pod.Labels["assay.network"] != "none" {
			continue
		}
		assert.NotNil(t, pod.Status.ContainerStatuses[0].State.Waiting, "the sandbox started with its network open")
		pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{
			{EphemeralContainerCommon: corev1.EphemeralContainerCommon{
				Name: "plugin", Image: s.config.GuardImage, Command: []string{"ip", "link", "set", "eth0", "down"},
				SecurityContext: &corev1.SecurityContext{
					Capabilities: &corev1.Capabilities{Add: []corev1.Capability{"NET_ADMIN"}},
				},
			}},
		}
		_, err := s.pods.UpdateEphemeralContainers(t.Context(), pod.Name, &pod, metav1.UpdateOptions{})
		return err == nil
	}
	return false
}
