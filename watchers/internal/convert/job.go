package convert

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

func (*Converter) job(job *batchv1.Job) *store.Job {
	fact := &store.Job{
		Meta:      metaOf(&job.ObjectMeta),
		Labels:    store.LabelsOf(job.Labels),
		Owner:     ownerOf(&job.ObjectMeta),
		Ended:     job.Status.Succeeded + job.Status.Failed,
		Active:    job.Status.Active,
		Suspended: ptr.Deref(job.Spec.Suspend, false),
	}
	fact.StartsBackups = hasContainer(&job.Spec.Template.Spec, scheduleContainer)
	if uncounted := job.Status.UncountedTerminatedPods; uncounted != nil {
		fact.Ended += int32(len(uncounted.Succeeded) + len(uncounted.Failed))
	}
	for _, condition := range job.Status.Conditions {
		failed := condition.Type == batchv1.JobFailed
		if condition.Status != corev1.ConditionTrue || (!failed && condition.Type != batchv1.JobComplete) {
			continue
		}
		fact.Finished = true
		fact.FinishedAt = secondsOf(ptr.Deref(job.Status.CompletionTime, condition.LastTransitionTime))
		if failed {
			fact.Failed, fact.Reason = true, message.Code(condition.Reason)
		}
	}
	return fact
}
