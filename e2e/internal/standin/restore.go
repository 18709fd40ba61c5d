package standin

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

func (m *Manager) syncRestore(restore *kb.Restore) {
	if !hold(m.restores, restore, dataProtectionFinalizer) {
		return
	}
	backup := m.backups.Get(restore.Spec.Backup.Namespace, restore.Spec.Backup.Name)
	setPhase := func(phase string) { m.restores.EditStatus(restore, func(r *kb.Restore) { r.Status.Phase = phase }) }
	switch phase := restore.Status.Phase; {
	case restore.DeletionTimestamp != nil:
		if m.deleteRestoreJobs(restore) {
			release(m.restores, restore, dataProtectionFinalizer)
		}
	case phase == kb.Completed:
		m.deleteRestoreJobs(restore)
	case phase == kb.Failed:
	case backup == nil:
		setPhase(kb.Failed)
	case phase == "":
		setPhase(kb.Running)
	case restore.Spec.PrepareDataConfig == nil, m.actionsOf(backup).Spec.Restore.PrepareData == nil:
		setPhase(kb.Completed)
	default:
		m.prepareData(restore, backup)
	}
}

// deleteRestoreJobs leaves the claims as they are, for the next Restore to use unwiped.
func (m *Manager) deleteRestoreJobs(restore *kb.Restore) bool {
	done := true
	for _, job := range m.jobs.OwnedBy(restore) {
		done = m.deleteRestoreJob(job) && done
	}
	return done
}

func (m *Manager) deleteRestoreJob(job *batchv1.Job) bool {
	return release(m.jobs, job, dataProtectionFinalizer) && m.jobs.Delete(job)
}

func (m *Manager) prepareData(restore *kb.Restore, backup *kb.Backup) {
	config := restore.Spec.PrepareDataConfig
	count := 1
	if config.VolumeClaimsTemplate != nil {
		count = int(config.VolumeClaimsTemplate.Replicas)
	}
	var (
		actions  []kb.RestoreAction
		outcomes []string
		active   []*batchv1.Job
	)
	for i := range count {
		name := restoreJobName(restore, i)
		action := kb.RestoreAction{Name: "prepareData-0", BackupName: backup.Name, ObjectKey: "Job/" + name, Status: kb.Completed}
		if !slices.Contains(restore.Status.Actions.PrepareData, action) {
			job := m.restoreJob(restore, backup, i)
			if job == nil {
				return
			}
			action.Status, active = outcome(job), append(active, job)
		}
		actions, outcomes = append(actions, action), append(outcomes, action.Status)
		if config.VolumeClaimRestorePolicy == kb.Serial && action.Status != kb.Completed {
			break
		}
	}
	m.stopSidecars(active)

	status := kb.RestoreStatus{Phase: overall(outcomes)}
	if status.Phase == kb.Processing {
		status.Phase = kb.Running
	}
	status.Actions.PrepareData = actions
	if !equality.Semantic.DeepEqual(status, restore.Status) {
		m.restores.EditStatus(restore, func(r *kb.Restore) { r.Status = status })
	}
}

// stopSidecars lets the pods end only once every Job has done its work. Until then each
// finished pod keeps its place, so siblings that repel each other can deadlock.
func (m *Manager) stopSidecars(jobs []*batchv1.Job) {
	var open []*corev1.Pod
	for _, job := range jobs {
		pods := slices.DeleteFunc(m.pods.OwnedBy(job), func(pod *corev1.Pod) bool { return !restoreEnded(pod) })
		if len(pods) == 0 && outcome(job) == kb.Processing {
			return
		}
		open = append(open, pods...)
	}
	for _, pod := range open {
		m.pods.Edit(pod, func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, kb.AnnotationStopSidecar, "true") })
	}
}

func restoreEnded(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == kb.RestoreContainer && c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
	})
}

func restoreJobName(restore *kb.Restore, index int) string {
	name := fmt.Sprintf("restore-preparedata-%s-%s-%d", shortUID(restore), restore.Spec.Backup.Name, index)
	if len(name) > 63 {
		return name[:57] + "-" + name[len(name)-5:]
	}
	return name
}

func (m *Manager) restoreJob(restore *kb.Restore, backup *kb.Backup, index int) *batchv1.Job {
	config := restore.Spec.PrepareDataConfig
	var (
		volumes []corev1.Volume
		labels  map[string]string
	)
	fill := func(volume string, meta metav1.ObjectMeta, spec corev1.PersistentVolumeClaimSpec) {
		meta.Namespace = restore.Namespace
		m.claims.Ensure(&corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: spec})
		volumes = append(volumes, kube.ClaimVolume(cut(volume+"-"+meta.Name, 63), meta.Name))
	}
	for _, claim := range config.VolumeClaims {
		fill(kb.RestoreVolumePrefix, claim.Metadata, claim.VolumeClaimSpec)
	}
	if config.VolumeClaimsTemplate != nil {
		for _, claim := range config.VolumeClaimsTemplate.Templates {
			labels = claim.Metadata.Labels
			set := labels[kb.LabelInstance] + "-" + labels[kb.LabelComponent]
			labels = merged(labels, instanceLabels(set, instanceName(set, labels[kb.LabelInstanceTemplate], index)))
			meta := metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", claim.Metadata.Name, index), Labels: labels}
			fill(kb.RestoreVolumePrefix+"-tpl", meta, claim.VolumeClaimSpec)
		}
	}
	pod := helperPod(kb.RestoreContainer, &config.SchedulingSpec, append(volumes, m.backupData(backup, restore.Namespace)...)...)
	pod.Containers[0].Env = []corev1.EnvVar{{Name: kb.EnvBackupName, Value: backup.Name}}
	pod.Containers = append(pod.Containers, corev1.Container{Name: kb.RestoreSidecar, Image: toolsImage})
	pod.InitContainers = []corev1.Container{{Name: "dp-copy-datasafed", Image: toolsImage}}

	labels = merged(labels, map[string]string{kb.LabelRestore: restore.Name, kb.LabelManagedBy: managedByDataProtection})
	return m.jobs.Ensure(newJob(metav1.ObjectMeta{
		Namespace: restore.Namespace, Name: restoreJobName(restore, index), Labels: labels,
		OwnerReferences: kb.Restores.Owner(restore), Finalizers: []string{dataProtectionFinalizer},
	}, labels, pod, 1))
}
