package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/assaybot/assay/internal/core/fault"
)

var (
	one      = resource.MustParse("1")
	jobUsage = corev1.ResourceList{"count/jobs.batch": one}
)

// podUsage is what a quota charges for a pod. The guard has ended before the rest start, and is no larger.
func podUsage(pod *corev1.PodSpec) corev1.ResourceList {
	usage := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	add := func(prefix corev1.ResourceName, amounts corev1.ResourceList) {
		for name, amount := range amounts {
			sum := usage[prefix+name]
			sum.Add(amount)
			usage[prefix+name] = sum
		}
	}
	for _, container := range pod.Containers {
		add("", container.Resources.Requests)
		add("requests.", container.Resources.Requests)
		add("limits.", container.Resources.Limits)
	}
	return usage
}

// room is what the namespace's quotas say of something that was refused. The
// refusal itself has the same code for a full quota as for a broken rule.
type room struct {
	// shortage is an Outage if others hold what is needed, and Permanent if it could never fit.
	shortage error
	// contested means that others hold some of what is needed.
	contested bool
}

func (b *Backend) room(ctx context.Context, need corev1.ResourceList) (room, error) {
	quotas, err := b.api.listQuotas(ctx)
	if err != nil {
		return room{}, b.explain(ctx, "list ResourceQuotas", err)
	}
	return roomIn(quotas, need), nil
}

func roomIn(quotas []corev1.ResourceQuota, need corev1.ResourceList) (found room) {
	for _, quota := range quotas {
		// A quota with scopes may not cover the sandbox at all.
		certain := len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil
		for _, name := range slices.Sorted(maps.Keys(need)) {
			hard, limited := quota.Spec.Hard[name]
			if !limited {
				continue
			}
			amount, total := need[name], quota.Status.Used[name].DeepCopy()
			// Zero is how an operator pauses a namespace.
			if certain && !hard.IsZero() && amount.Cmp(hard) > 0 {
				return room{
					shortage: fault.Permanent(
						fmt.Errorf("a sandbox needs %s of %s, and the ResourceQuota %s allows %s in all; "+
							"raise it, or lower the sandbox's limits", &amount, name, quota.Name, &hard),
					),
				}
			}
			found.contested = found.contested || !total.IsZero()
			total.Add(amount)
			if total.Cmp(hard) > 0 {
				found.shortage = fault.Outage(
					fmt.Errorf("waiting for room in the ResourceQuota %s, which is short of %s", quota.Name, name),
					roomDelay,
				)
			}
		}
	}
	return found
}
