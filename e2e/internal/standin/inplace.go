package standin

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const (
	waitingForInstance = "Waiting for the rebuilding instance to be ready"
	labelTemporaryName = "operations.kubeblocks.io/rebuild-tmp-pvc"
)

// inPlace is the rebuild of one instance: fill new volumes, hand them over, replace the pod.
type inPlace struct {
	*Manager
	ops    *kb.OpsRequest
	backup string
	target string
	index  int
	pod    *corev1.Pod
	set    *kb.InstanceSet
}

func (m *Manager) rebuildInPlace(ops *kb.OpsRequest, from kb.RebuildFrom, details []kb.Progress) []kb.Progress {
	for i, instance := range from.Instances {
		if i == len(details) {
			details = append(details, newProgress(instance, "Start to rebuild pod "+instance.Name))
			continue
		}
		pod := m.pods.Get(ops.Namespace, instance.Name)
		if pod == nil || details[i].Status != kb.Processing {
			continue
		}
		if set := m.sets.Get(ops.Namespace, pod.Labels[kb.LabelWorkload]); set != nil {
			inPlace{m, ops, from.BackupName, instance.TargetNodeName, i, pod, set}.step(&details[i])
		}
	}
	return details
}

func (r inPlace) step(progress *kb.Progress) {
	fill := r.fillByPod
	if r.backup != "" {
		fill = r.fillByRestore
	}
	switch {
	case !fill(progress):
	case progress.Message != waitingForInstance:
		if r.handOverVolumes() && r.replacePod() {
			progress.Message = waitingForInstance
		}
	case r.available(r.pod):
		progress.Status, progress.Message = kb.Succeed, fmt.Sprintf("Rebuild pod %s successfully", r.pod.Name)
	}
}

func (r inPlace) component() string { return r.pod.Labels[kb.LabelComponent] }

func (r inPlace) object(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       r.ops.Namespace,
		Name:            fmt.Sprintf("rebuild-%s-%s-%d", shortUID(r.ops), name, r.index),
		Labels:          map[string]string{kb.LabelOps: r.ops.Name, kb.LabelOpsNamespace: r.ops.Namespace},
		OwnerReferences: kb.OpsRequests.Owner(r.ops),
	}
}

func (r inPlace) temporaryClaim(template corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	meta := r.object(cut(r.component()+"-"+template.Name, 30))
	meta.Labels = merged(componentLabels(r.ops.Spec.ClusterName, r.component()), template.Labels)
	meta.Annotations = map[string]string{kb.AnnotationRebuildFrom: r.ops.Name}
	return &corev1.PersistentVolumeClaim{ObjectMeta: meta, Spec: template.Spec}
}

// scheduling inherits the old pod's rules, so the old pod itself can repel the helper.
func (r inPlace) scheduling() *kb.SchedulingPolicy {
	old := r.pod.Spec
	policy := &kb.SchedulingPolicy{
		Affinity:                  old.Affinity,
		Tolerations:               old.Tolerations,
		TopologySpreadConstraints: old.TopologySpreadConstraints,
	}
	if r.target != "" {
		policy.NodeSelector = map[string]string{corev1.LabelHostname: r.target}
	}
	return policy
}

// helperRemakeLatency stands for the work that KubeBlocks does before it makes a deleted helper again. With none, the
// stand-in, which has no proxy between it and the server, would nearly always beat berth's replacement to the name.
const helperRemakeLatency = time.Second

func (r inPlace) fillByPod(progress *kb.Progress) (filled bool) {
	meta := r.object(cut(r.ops.Name, 20) + "-" + r.component())
	helper := r.pods.Get(meta.Namespace, meta.Name)
	switch {
	case helper == nil:
		if strings.Contains(progress.Message, meta.Name) {
			time.Sleep(helperRemakeLatency)
		}
		var volumes []corev1.Volume
		for _, template := range r.set.Spec.VolumeClaimTemplates {
			claim := r.claims.Ensure(r.temporaryClaim(template))
			if claim == nil {
				return false
			}
			volumes = append(volumes, kube.ClaimVolume(template.Name, claim.Name))
		}
		r.pods.Ensure(&corev1.Pod{ObjectMeta: meta, Spec: helperPod("rebuild", r.scheduling(), volumes...)})
	case helper.Status.Phase == corev1.PodSucceeded:
		return true
	default:
		progress.Message = fmt.Sprintf("Waiting for rebuilding pod %q to be completed", helper.Name)
	}
	return false
}

func (r inPlace) fillByRestore(progress *kb.Progress) (filled bool) {
	config := &kb.PrepareDataConfig{SchedulingSpec: *r.scheduling(), VolumeClaimRestorePolicy: kb.Serial}
	for _, template := range r.set.Spec.VolumeClaimTemplates {
		claim := r.temporaryClaim(template)
		claim.OwnerReferences = nil
		config.VolumeClaims = append(
			config.VolumeClaims,
			kb.RestoreClaim{Metadata: claim.ObjectMeta, VolumeClaimSpec: claim.Spec, VolumeSource: template.Name},
		)
	}
	switch restore := r.restores.Ensure(&kb.Restore{
		ObjectMeta: r.object("preparedata-" + cut(r.ops.Name, 10) + "-" + r.component()),
		Spec:       kb.RestoreSpec{Backup: kb.BackupRef{Namespace: r.ops.Namespace, Name: r.backup}, PrepareDataConfig: config},
	}); {
	case restore == nil:
	case restore.Status.Phase == kb.Completed:
		return true
	case restore.Status.Phase == kb.Failed:
		progress.Status, progress.Message = kb.Failed, fmt.Sprintf("the Restore %q is Failed", restore.Name)
	default:
		progress.Message = fmt.Sprintf("Waiting for prepareData Restore %q to be completed", restore.Name)
	}
	return false
}

func (r inPlace) handOverVolumes() bool {
	for _, template := range r.set.Spec.VolumeClaimTemplates {
		if !r.handOver(r.temporaryClaim(template).Name, template) {
			return false
		}
	}
	return true
}

// handOver makes the instance's claim anew on the temporary claim's volume. The old data is lost here.
func (r inPlace) handOver(temporaryName string, template corev1.PersistentVolumeClaim) bool {
	volume := r.retainedVolume(temporaryName)
	if volume == nil || !r.removeClaim(temporaryName) {
		return false
	}
	name := template.Name + "-" + r.pod.Name
	claim := r.claims.Get(r.ops.Namespace, name)
	if claim == nil || claim.Spec.VolumeName != volume.Name {
		if !r.removeClaim(name) {
			return false
		}
		template.Spec.VolumeName = volume.Name
		template.ObjectMeta = instanceObject(r.set, instance{name: r.pod.Name}, name, template.Labels)
		template.Annotations = map[string]string{kb.AnnotationRebuildFrom: r.ops.Name}
		if claim = r.claims.Ensure(&template); claim == nil {
			return false
		}
	}
	return r.volumes.Edit(volume, func(v *corev1.PersistentVolume) {
		v.Spec.ClaimRef.Name, v.Spec.ClaimRef.UID = claim.Name, claim.UID
	})
}

// retainedVolume keeps the temporary claim's volume from going with it, and labels it to be found again.
func (r inPlace) retainedVolume(temporaryName string) *corev1.PersistentVolume {
	if claim := r.claims.Get(r.ops.Namespace, temporaryName); claim != nil {
		if volume := r.volumes.Get("", claim.Spec.VolumeName); volume != nil {
			r.volumes.Edit(volume, func(v *corev1.PersistentVolume) {
				v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
				metav1.SetMetaDataLabel(&v.ObjectMeta, labelTemporaryName, temporaryName)
				metav1.SetMetaDataAnnotation(&v.ObjectMeta, kb.AnnotationRebuildFrom, r.ops.Name)
			})
		}
	}
	if found := r.volumes.Where(
		func(v *corev1.PersistentVolume) bool { return v.Labels[labelTemporaryName] == temporaryName },
	); len(found) > 0 {
		return found[0]
	}
	return nil
}

// removeClaim overrides the protection of a claim that is in use, and reports whether it is gone.
func (r inPlace) removeClaim(name string) bool {
	get := func() *corev1.PersistentVolumeClaim { return r.claims.Get(r.ops.Namespace, name) }
	if claim := get(); claim != nil && !r.claims.Delete(claim) {
		return false
	}
	if claim := get(); claim != nil {
		r.claims.Purge(claim)
	}
	return get() == nil
}

// replacePod pins the pod, then deletes it. In between, the InstanceSet controller gets a turn
// and may see the old pod on the target. In KubeBlocks that is a race; here it always happens.
func (r inPlace) replacePod() bool {
	if r.target != "" {
		if !r.pin(r.set.Namespace, r.set.Name, map[string]string{r.pod.Name: r.target}) {
			return false
		}
		if set := r.sets.Get(r.set.Namespace, r.set.Name); set != nil {
			r.syncInstanceSet(set)
		}
	}
	if r.ops.Spec.Force {
		return r.pods.DeleteNow(r.pod)
	}
	return r.pods.Delete(r.pod)
}
