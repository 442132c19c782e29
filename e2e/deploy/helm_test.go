package deploy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/assaybot/assay/e2e/stack"
	"github.com/assaybot/assay/internal/testkit/githubtest"
)

func TestHelm(t *testing.T) {
	c := newCluster(t)
	c.prepare()
	c.upgrade(chart)
	shop, other := c.repo("acme/shop", time.Second), c.repo("acme/other", time.Second)
	c.expect(c.open(shop), c.open(other))
	c.kubectl("", "exec", "deploy/assay-responder", "--", "assay", "doctor", "queue", "index", "model", "embedder")
	c.kubectl("", "exec", "deploy/assay-sandbox", "--", "assay", "doctor", "sandbox")

	t.Log("The stores want credentials, and ingress's own let it read nothing.")
	for _, refused := range [][]string{
		{"deploy/assay-dispatcher", "--", "env", "ASSAY_NATS_PASSWORD=wrong", "assay", "doctor", "queue"},
		{"deploy/assay-responder", "--", "env", "ASSAY_QDRANT_API_KEY=wrong", "assay", "doctor", "index"},
		{"deploy/assay-ingress", "--", "timeout", "10", "assay", "backup", "-"},
	} {
		_, err := c.try("", append([]string{"exec"}, refused...)...)
		require.Error(t, err, refused)
		assert.Regexp(t, "(?i)authorization|key is wrong|permissions violation", err.Error())
	}

	t.Log("A rolling upgrade of every role and of NATS, under load.")
	stop := c.openPulls(shop, other)
	c.settings["ASSAY_LOG_LEVEL"] = "warn"
	c.upgrade(chart)
	c.kubectl("", "rollout", "restart", "statefulset/assay-nats")
	c.kubectl("", "rollout", "status", "statefulset/assay-nats")
	pulls := stop()
	require.Greater(t, len(pulls), 2)
	c.expect(pulls...)
	t.Logf("%d pull requests came during the upgrade, and each has one review and one verdict.", len(pulls))
	c.expectNoDeadLetters()

	one, four := c.drain(1), c.drain(4)
	t.Logf("One worker took %s and four took %s: %.2f times as fast.", one, four, one.Seconds()/four.Seconds())
	assert.GreaterOrEqual(t, one.Seconds()/four.Seconds(), 3.5)
}

// drain times one repository's backlog, from the order to scale until the last verdict.
func (c *cluster) drain(workers int) time.Duration {
	c.kubectl("", "scale", "deploy/assay-sandbox", "--replicas", "0")
	c.kubectl(
		"", "wait", "--for", "delete", "pods", "--selector", "app.kubernetes.io/component=sandbox", "--timeout", "2m",
	)
	repo := c.repo(fmt.Sprint("acme/backlog-", workers), 45*time.Second)
	var pulls []*githubtest.Pull
	for range 8 {
		pulls = append(pulls, c.open(repo))
	}
	c.Await(c.t, "the reviews, so that only the tests are left", func() bool {
		return !slices.ContainsFunc(pulls, func(pull *githubtest.Pull) bool { return len(pull.Reviews()) == 0 })
	})
	started := time.Now()
	c.kubectl("", "scale", "deploy/assay-sandbox", "--replicas", fmt.Sprint(workers))
	// The backlog is served in any order, and takes one worker seven minutes.
	c.expectWithin(10*time.Minute, pulls...)
	return time.Since(started).Round(100 * time.Millisecond)
}

func TestManifestsFitTheSchemasOfKubernetesAndKEDA(t *testing.T) {
	c := newCluster(t)
	crd := moduleFile(t, "github.com/kedacore/keda/v2@v2.17.2", "config/crd/bases/keda.sh_scaledobjects.yaml")
	c.kubectl("", "apply", "--server-side", "-f", crd)
	c.kubectl("", "wait", "--for", "condition=Established", "-f", crd)
	for _, name := range []string{"assay", "assay-sandbox"} {
		c.create("Namespace", name, object{})
		t.Cleanup(func() { c.kubectl("", "delete", "namespace", name) })
	}
	validate := func(manifests string) error {
		_, err := c.try(manifests, "apply", "--namespace", "", "--dry-run=server", "--validate=strict", "-f", "-")
		return err
	}
	everything := strings.Join(
		stack.Render(t, "--set", "keda.enabled=true,nats.replicas=3,nats.tlsSecret=a,qdrant.tlsSecret=b,"+
			"ingress.host=assay.example.com,ingress.tlsSecret=c,monitoring.grafanaDashboard=true,"+
			"sandbox.installAllow={10.1.0.0/16}"),
		"\n---\n",
	)
	assert.NoError(t, validate(everything))
	assert.ErrorContains(t, validate(strings.ReplaceAll(everything, "cooldownPeriod", "coolDown")), "coolDown")
	assert.NoError(t, validate(c.kubectl("", "kustomize", "deploy/k8s")))

	c.kubectl(cloudKinds(t), "apply", "-f", "-")
	c.kubectl(cloudKinds(t), "wait", "--for", "condition=Established", "-f", "-")
	for _, cloud := range clouds {
		assert.NoError(t, validate(strings.Join(renderCloud(t, cloud, "--set", "keda.enabled=true"), "\n---\n")), cloud)
	}
}

func TestUpgradeFromTheReleasedChart(t *testing.T) {
	released := os.Getenv("ASSAY_TEST_RELEASED_CHART")
	if released == "" {
		t.Skip("set ASSAY_TEST_RELEASED_CHART to the folder of the last release's chart")
	}
	c := newCluster(t)
	c.prepare()
	c.upgrade(released)
	shop := c.repo("acme/shop", time.Second)
	c.expect(c.open(shop))

	stop := c.openPulls(shop)
	c.upgrade(chart)
	c.kubectl("", "rollout", "status", "statefulset/assay-nats")
	pulls := stop()
	require.NotEmpty(t, pulls)
	c.expect(pulls...)
	t.Logf("%d pull requests came during the upgrade, and each has one review and one verdict.", len(pulls))
	c.expectNoDeadLetters()
}
