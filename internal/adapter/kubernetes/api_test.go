package kubernetes

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type received struct{ line, contentType, body string }

// answering is an API server that gives one answer, and passes on the request that it got.
func answering(t *testing.T, status int, answer string) (*api, <-chan received) {
	requests := make(chan received, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		requests <- received{r.Method + " " + r.RequestURI, r.Header.Get("Content-Type"), string(body)}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return backendOn(t, server).api, requests
}

const (
	corePath  = "/api/v1/namespaces/assay-sandbox/"
	batchPath = "/apis/batch/v1/namespaces/assay-sandbox/"
)

func TestListsAskForTheirResource(t *testing.T) {
	ctx := t.Context()
	for _, test := range []struct {
		kind, version, path string
		list                func(*api) (any, error)
	}{
		{"JobList", "batch/v1", batchPath + "jobs?limit=1&", func(a *api) (any, error) {
			return a.listJobs(ctx, metav1.ListOptions{Limit: 1})
		}},
		{"PodList", "v1", corePath + "pods?labelSelector=a%3Db&", func(a *api) (any, error) {
			return a.listPods(ctx, metav1.ListOptions{LabelSelector: "a=b"})
		}},
		{"EventList", "v1", corePath + "events?fieldSelector=type%3DWarning&", func(a *api) (any, error) {
			return a.listEvents(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
		}},
		{"ResourceQuotaList", "v1", corePath + "resourcequotas?", func(a *api) (any, error) {
			return a.listQuotas(ctx)
		}},
		{
			"NetworkPolicyList", "networking.k8s.io/v1",
			"/apis/networking.k8s.io/v1/namespaces/assay-sandbox/networkpolicies?",
			func(a *api) (any, error) { return a.listPolicies(ctx) },
		},
	} {
		answer := `{"kind":"` + test.kind + `","apiVersion":"` + test.version + `","items":[{},{}]}`
		client, requests := answering(t, http.StatusOK, answer)
		items, err := test.list(client)
		require.NoError(t, err, test.kind)
		assert.Len(t, items, 2, test.kind)
		assert.Equal(t, "GET "+test.path+"timeout=30s", (<-requests).line)
	}
}

func TestAJobIsCreatedPatchedAndDeleted(t *testing.T) {
	client, requests := answering(t, http.StatusOK, `{"kind":"Job","apiVersion":"batch/v1","metadata":{"name":"a"}}`)

	require.NoError(t, client.createJob(t.Context(), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "a"}}))
	created := <-requests
	assert.Equal(t, "POST "+batchPath+"jobs?timeout=30s", created.line)
	assert.Equal(t, "application/json", created.contentType)
	assert.Contains(t, created.body, `"kind":"Job","apiVersion":"batch/v1","metadata":{"name":"a"`)

	job, err := client.patchJob(t.Context(), "a", []byte("{}"))
	require.NoError(t, err)
	assert.Equal(t, "a", job.Name)
	assert.Equal(t, received{"PATCH " + batchPath + "jobs/a?timeout=30s", mergePatch, "{}"}, <-requests)

	require.NoError(t, client.deleteJob(t.Context(), "a"))
	deleted := <-requests
	assert.Equal(t, "DELETE "+batchPath+"jobs/a?timeout=30s", deleted.line)
	assert.JSONEq(t, `{"kind":"DeleteOptions","apiVersion":"batch/v1","propagationPolicy":"Foreground"}`, deleted.body)
}

const mergePatch = "application/merge-patch+json"

func TestRequestsAboutAPod(t *testing.T) {
	const answer = `{"kind":"Pod","apiVersion":"v1","status":{"podIP":"192.0.2.1"}}`
	client, requests := answering(t, http.StatusOK, answer)

	pod, err := client.getPod(t.Context(), "a")
	require.NoError(t, err)
	assert.Equal(t, "192.0.2.1", pod.Status.PodIP)
	assert.Equal(t, "GET "+corePath+"pods/a?timeout=30s", (<-requests).line)

	require.NoError(t, client.patchPod(t.Context(), "a", []byte("{}")))
	assert.Equal(t, received{"PATCH " + corePath + "pods/a?timeout=30s", mergePatch, "{}"}, <-requests)

	log, err := client.podLog(t.Context(), "a", &corev1.PodLogOptions{Container: "guard"})
	require.NoError(t, err)
	assert.JSONEq(t, answer, string(log))
	assert.Equal(t, "GET "+corePath+"pods/a/log?container=guard&timeout=30s", (<-requests).line)

	address := client.execURL("a", &corev1.PodExecOptions{Command: []string{"ls", "-l"}, Stdout: true})
	assert.Equal(t, corePath+"pods/a/exec?command=ls&command=-l&stdout=true", address.RequestURI())
}

func TestARefusalKeepsItsReasonAndWords(t *testing.T) {
	client, _ := answering(t, http.StatusForbidden,
		`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Forbidden","code":403,"message":"over quota"}`)
	err := client.createJob(t.Context(), &batchv1.Job{})
	assert.True(t, apierrors.IsForbidden(err))
	assert.EqualError(t, err, "over quota")
}
