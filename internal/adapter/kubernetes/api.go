package kubernetes

import (
	"context"
	"fmt"
	"net/url"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// api makes the backend's requests to the API server, all in one namespace. It uses client-go's REST client
// with three API groups, because each of client-go's typed clients compiles all fifty.
type api struct {
	namespace               string
	core, batch, networking *rest.RESTClient
	parameters              runtime.ParameterCodec
}

func newAPI(connection *rest.Config, namespace string) (*api, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, networkingv1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("register the API groups: %w", err)
	}
	clientFor := func(path string, group schema.GroupVersion) (*rest.RESTClient, error) {
		config := rest.CopyConfig(connection)
		config.APIPath = path
		config.GroupVersion = &group
		config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		config.Timeout = requestTimeout
		return rest.RESTClientFor(config)
	}
	core, err := clientFor("/api", corev1.SchemeGroupVersion)
	if err != nil {
		return nil, fmt.Errorf("make the client for pods: %w", err)
	}
	batch, err := clientFor("/apis", batchv1.SchemeGroupVersion)
	if err != nil {
		return nil, fmt.Errorf("make the client for Jobs: %w", err)
	}
	networking, err := clientFor("/apis", networkingv1.SchemeGroupVersion)
	if err != nil {
		return nil, fmt.Errorf("make the client for NetworkPolicies: %w", err)
	}
	return &api{
		namespace: namespace, core: core, batch: batch, networking: networking,
		parameters: runtime.NewParameterCodec(scheme),
	}, nil
}

func (a *api) listJobs(ctx context.Context, options metav1.ListOptions) ([]batchv1.Job, error) {
	var list batchv1.JobList
	err := a.list(ctx, a.batch, "jobs", options, &list)
	return list.Items, err
}

func (a *api) listPods(ctx context.Context, options metav1.ListOptions) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := a.list(ctx, a.core, "pods", options, &list)
	return list.Items, err
}

func (a *api) listEvents(ctx context.Context, options metav1.ListOptions) ([]corev1.Event, error) {
	var list corev1.EventList
	err := a.list(ctx, a.core, "events", options, &list)
	return list.Items, err
}

func (a *api) listQuotas(ctx context.Context) ([]corev1.ResourceQuota, error) {
	var list corev1.ResourceQuotaList
	err := a.list(ctx, a.core, "resourcequotas", metav1.ListOptions{}, &list)
	return list.Items, err
}

func (a *api) listPolicies(ctx context.Context) ([]networkingv1.NetworkPolicy, error) {
	var list networkingv1.NetworkPolicyList
	err := a.list(ctx, a.networking, "networkpolicies", metav1.ListOptions{}, &list)
	return list.Items, err
}

func (a *api) list(
	ctx context.Context, client *rest.RESTClient, resource string, options metav1.ListOptions, into runtime.Object,
) error {
	request := client.Get().Namespace(a.namespace).Resource(resource)
	return request.VersionedParams(&options, a.parameters).Do(ctx).Into(into)
}

func (a *api) createJob(ctx context.Context, job *batchv1.Job) error {
	return a.batch.Post().Namespace(a.namespace).Resource("jobs").Body(job).Do(ctx).Error()
}

// patchJob applies a JSON merge patch, and returns the Job as it then is.
func (a *api) patchJob(ctx context.Context, name string, patch []byte) (*batchv1.Job, error) {
	var job batchv1.Job
	request := a.batch.Patch(types.MergePatchType).Namespace(a.namespace).Resource("jobs").Name(name)
	err := request.Body(patch).Do(ctx).Into(&job)
	return &job, err
}

// deleteJob starts a Job's removal. The Job stays in sight until its pod has gone.
func (a *api) deleteJob(ctx context.Context, name string) error {
	options := &metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}
	return a.batch.Delete().Namespace(a.namespace).Resource("jobs").Name(name).Body(options).Do(ctx).Error()
}

func (a *api) getPod(ctx context.Context, name string) (*corev1.Pod, error) {
	var pod corev1.Pod
	err := a.aboutPod(a.core.Get(), name).Do(ctx).Into(&pod)
	return &pod, err
}

// patchPod applies a JSON merge patch.
func (a *api) patchPod(ctx context.Context, name string, patch []byte) error {
	return a.aboutPod(a.core.Patch(types.MergePatchType), name).Body(patch).Do(ctx).Error()
}

func (a *api) podLog(ctx context.Context, name string, options *corev1.PodLogOptions) ([]byte, error) {
	return a.aboutPod(a.core.Get(), name).SubResource("log").VersionedParams(options, a.parameters).DoRaw(ctx)
}

// execURL is where a command is started in a pod. It names no time-out, since tests run for long.
func (a *api) execURL(name string, options *corev1.PodExecOptions) *url.URL {
	return a.aboutPod(a.core.Post(), name).SubResource("exec").VersionedParams(options, a.parameters).Timeout(0).URL()
}

func (a *api) aboutPod(request *rest.Request, name string) *rest.Request {
	return request.Namespace(a.namespace).Resource("pods").Name(name)
}
