// Package kubernetes tests the Kubernetes backend on the real cluster that scripts/kube provides.
package kubernetes

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingclient "k8s.io/client-go/kubernetes/typed/networking/v1"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/adapter/kubernetes"
	"github.com/assaybot/assay/internal/testkit/sandboxtest"
)

func TestMain(m *testing.M) { stack.Main(m) }

// patience bounds waits for what is sure to happen, generously for a loaded machine.
const patience = 3 * time.Minute

var (
	everything = metav1.ListOptions{}
	plainly    = metav1.CreateOptions{}
)

func need(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		require.NotEqual(t, "true", os.Getenv("CI"), "%s is unset", variable)
		t.Skipf(`%s needs a cluster: %s is unset; run eval "$(scripts/kube up)"`, t.Name(), variable)
	}
	return value
}

func enforcesPolicy() bool { return os.Getenv("ASSAY_TEST_KUBE_ENFORCES_POLICY") == "true" }

// site is a namespace that is set up by the chart. Its clients are the
// administrator's; config signs in with only the chart's Role.
type site struct {
	name     string
	config   kubernetes.Config
	core     coreclient.CoreV1Interface
	pods     coreclient.PodInterface
	jobs     batchclient.JobInterface
	policies networkingclient.NetworkPolicyInterface
}

// guardSite has neither the policies nor the rights that the chart keeps for the other way.
func guardSite(t *testing.T) *site { return newSite(t, kubernetes.NetworkGuard, "privileged") }

func newSite(t *testing.T, network kubernetes.Network, podSecurity string) *site {
	t.Helper()
	admin, err := clientcmd.BuildConfigFromFlags("", need(t, "ASSAY_TEST_KUBECONFIG"))
	require.NoError(t, err)
	admin.QPS = -1
	s := &site{name: "assay-test-" + uuid.NewString()[:8], core: coreclient.NewForConfigOrDie(admin)}
	s.pods, s.jobs = s.core.Pods(s.name), batchclient.NewForConfigOrDie(admin).Jobs(s.name)
	s.policies = networkingclient.NewForConfigOrDie(admin).NetworkPolicies(s.name)
	rbac := rbacclient.NewForConfigOrDie(admin)
	for _, object := range s.manifests(t, network) {
		switch object := object.(type) {
		case *corev1.Namespace:
			object.Labels["pod-security.kubernetes.io/enforce"] = podSecurity
			_, err = s.core.Namespaces().Create(t.Context(), object, plainly)
			t.Cleanup(func() {
				assert.NoError(t, s.core.Namespaces().Delete(context.Background(), s.name, metav1.DeleteOptions{}))
			})
		case *rbacv1.Role:
			_, err = rbac.Roles(s.name).Create(t.Context(), object, plainly)
		case *rbacv1.RoleBinding:
			object.Subjects[0].Namespace = s.name
			_, err = rbac.RoleBindings(s.name).Create(t.Context(), object, plainly)
		case *networkingv1.NetworkPolicy:
			_, err = s.policies.Create(t.Context(), object, plainly)
		default:
			// The quota has tests of its own, and signIn makes the account.
		}
		require.NoError(t, err)
	}
	s.config = kubernetes.Config{
		Kubeconfig: s.signIn(t, admin), Namespace: s.name, Network: network,
		GuardImage: sandboxtest.Need(t, "ASSAY_SANDBOX_GUARD_IMAGE"), CPURequest: 0.05,
	}
	backend := s.backend(t)
	eventually(t, "the namespace is ready", func() bool {
		_, err := s.core.ServiceAccounts(s.name).Get(t.Context(), "default", metav1.GetOptions{})
		return err == nil && backend.Ping(t.Context()) == nil
	})
	return s
}

func (s *site) manifests(t *testing.T, network kubernetes.Network) (objects []runtime.Object) {
	values := fmt.Sprintf("sandbox.namespace=%s,sandbox.network=%s", s.name, network)
	for _, document := range stack.Render(t, "--show-only", "templates/sandbox.yaml", "--set", values) {
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
		require.NoError(t, err)
		objects = append(objects, object)
	}
	return objects
}

// signIn writes a kubeconfig for the worker's service account.
func (s *site) signIn(t *testing.T, admin *rest.Config) string {
	accounts := s.core.ServiceAccounts(s.name)
	account, err := accounts.Create(
		t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "assay-sandbox"}}, plainly,
	)
	require.NoError(t, err)
	token, err := accounts.CreateToken(t.Context(), account.Name, &authenticationv1.TokenRequest{}, plainly)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token.Status.Token}},
		Clusters: map[string]*clientcmdapi.Cluster{"test": {
			Server: admin.Host, CertificateAuthority: admin.CAFile, CertificateAuthorityData: admin.CAData,
		}},
	}, file))
	return file
}

func (s *site) backend(t testing.TB) *kubernetes.Backend {
	backend, err := kubernetes.New(s.config)
	require.NoError(t, err)
	return backend
}

func (s *site) subject(t testing.TB) sandboxtest.Subject {
	return sandboxtest.Subject{
		Backend:      s.backend(t),
		Image:        sandboxtest.Image(t, "python"),
		ServiceImage: sandboxtest.Need(t, "ASSAY_TEST_IMAGE_SERVICE"),
		Listen:       listen, Leftovers: s.leftovers, FencesInstall: true,
		Destroy: func(t testing.TB) {
			assert.NoError(t, s.pods.DeleteCollection(context.Background(), metav1.DeleteOptions{}, everything))
		},
	}
}

func (s *site) allPods(t testing.TB) []corev1.Pod {
	pods, err := s.pods.List(context.Background(), everything)
	require.NoError(t, err)
	return pods.Items
}

func (s *site) leftovers(t testing.TB) (names []string) {
	jobs, err := s.jobs.List(context.Background(), everything)
	require.NoError(t, err)
	for _, job := range jobs.Items {
		names = append(names, "job/"+job.Name)
	}
	for _, pod := range s.allPods(t) {
		names = append(names, "pod/"+pod.Name)
	}
	return names
}

// listen listens on this machine's own address on the way to the cluster.
func listen(t testing.TB) net.Listener {
	address := net.JoinHostPort(need(t, "ASSAY_TEST_KUBE_HOST_ADDRESS"), "0")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 250*time.Millisecond, what)
}
