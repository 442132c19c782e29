package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// renewals is how many tries a lease has, so that a few may fail.
const renewals = 6

// renew keeps a Job's active deadline one lease ahead while the sandbox is held.
// When a worker dies, the cluster itself then ends its pods, with no other
// worker's help. Both sides measure only elapsed time, so no clocks have to agree.
func (s *sandbox) renew(name string, born time.Time) {
	lease := s.backend.config.Lease
	for beat := time.Tick(lease / renewals); ; {
		select {
		case <-s.held.Done():
			return
		case <-beat:
		}
		ctx, cancel := context.WithTimeout(s.held, lease/3)
		job, err := s.backend.extend(ctx, name, born)
		cancel()
		ended := apierrors.IsNotFound(err)
		if err == nil {
			ended = failure(job) != nil
		}
		if ended {
			if name == s.job.Name {
				s.release() // A node that has died closes no stream, so Exec has to be told.
			}
			return
		}
	}
}

func (b *Backend) extend(ctx context.Context, name string, born time.Time) (*batchv1.Job, error) {
	patch := fmt.Appendf(nil, `{"spec":{"activeDeadlineSeconds":%d}}`, seconds(time.Since(born)+b.config.Lease))
	return b.api.patchJob(ctx, name, patch)
}

func failure(job *batchv1.Job) *batchv1.JobCondition {
	index := slices.IndexFunc(job.Status.Conditions, func(condition batchv1.JobCondition) bool {
		return condition.Status == corev1.ConditionTrue &&
			(condition.Type == batchv1.JobFailed || condition.Type == batchv1.JobFailureTarget)
	})
	if index < 0 {
		return nil
	}
	return &job.Status.Conditions[index]
}

// Reap removes the Jobs whose lease has run out, because their worker died or
// their lifetime passed. Any number of workers may call it at once. A Job that
// failed in another way stays for its worker to read, until the cluster removes it.
func (b *Backend) Reap(ctx context.Context) error {
	jobs, err := b.api.listJobs(ctx, metav1.ListOptions{LabelSelector: labelScope + "=" + b.config.Scope})
	if err != nil {
		return b.explain(ctx, "list Jobs", err)
	}
	var failures []error
	for _, job := range jobs {
		if ended := failure(&job); ended != nil && ended.Reason == batchv1.JobReasonDeadlineExceeded {
			failures = append(failures, b.deleteJob(ctx, job.Name))
		}
	}
	return errors.Join(failures...)
}

// deleteJob starts a Job's removal, unless it has gone already.
func (b *Backend) deleteJob(ctx context.Context, name string) error {
	err := b.api.deleteJob(ctx, name)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return b.explain(ctx, "delete a Job", err)
}
