// Package standin behaves like the KubeBlocks 1.0 controllers as far as berth can see them,
// faults included, so that the scenarios run without KubeBlocks. Where the two differ, KubeBlocks is right.
package standin

import (
	"log/slog"
	"maps"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const (
	managedByApps           = "kubeblocks"
	managedByDataProtection = "kubeblocks-dataprotection"
	toolsImage              = "kubeblocks-tools"
)

// Manager is all the controllers, on one loop.
type Manager struct {
	loop *kube.Loop
	// own is how the controllers' pods are scheduled, which their helper Jobs inherit.
	own kb.SchedulingPolicy

	pods    *kube.Table[corev1.Pod]
	claims  *kube.Table[corev1.PersistentVolumeClaim]
	volumes *kube.Table[corev1.PersistentVolume]
	jobs    *kube.Table[batchv1.Job]
	events  *kube.Table[corev1.Event]

	definitions *kube.Table[kb.ComponentDefinition]
	topologies  *kube.Table[kb.ClusterDefinition]
	clusters    *kube.Table[kb.Cluster]
	components  *kube.Table[kb.Component]
	sets        *kube.Table[kb.InstanceSet]
	requests    *kube.Table[kb.OpsRequest]
	actionSets  *kube.Table[kb.ActionSet]
	policies    *kube.Table[kb.BackupPolicy]
	repos       *kube.Table[kb.BackupRepo]
	backups     *kube.Table[kb.Backup]
	restores    *kube.Table[kb.Restore]
	addons      *kube.Table[kb.Addon]
}

// Start runs the controllers until Stop. The CRDs must be installed.
func Start(config *rest.Config, own kb.SchedulingPolicy, log *slog.Logger) *Manager {
	loop := kube.NewLoop(config, log)
	m := &Manager{
		loop:        loop,
		own:         own,
		pods:        kube.Watch(loop, kube.Pods),
		claims:      kube.Watch(loop, kube.Claims),
		volumes:     kube.Watch(loop, kube.Volumes),
		jobs:        kube.Watch(loop, kube.Jobs),
		definitions: kube.Watch(loop, kb.ComponentDefinitions),
		events:      kube.Watch(loop, kube.Events),
		topologies:  kube.Watch(loop, kb.ClusterDefinitions),
		clusters:    kube.Watch(loop, kb.Clusters),
		components:  kube.Watch(loop, kb.Components),
		sets:        kube.Watch(loop, kb.InstanceSets),
		requests:    kube.Watch(loop, kb.OpsRequests),
		actionSets:  kube.Watch(loop, kb.ActionSets),
		policies:    kube.Watch(loop, kb.BackupPolicies),
		repos:       kube.Watch(loop, kb.BackupRepos),
		backups:     kube.Watch(loop, kb.Backups),
		restores:    kube.Watch(loop, kb.Restores),
		addons:      kube.Watch(loop, kb.Addons),
	}
	loop.Start(func() {
		each(m.definitions, m.syncDefinition)
		each(m.topologies, m.syncClusterDefinition)
		each(m.policies, m.syncPolicy)
		each(m.addons, m.syncAddon)
		each(m.repos, m.syncRepo)
		each(m.backups, m.syncBackup)
		each(m.requests, m.syncRequest)
		each(m.clusters, m.syncCluster)
		each(m.components, m.syncComponent)
		each(m.restores, m.syncRestore)
		m.labelRoles()
		each(m.sets, m.syncInstanceSet)
	})
	return m
}

func (m *Manager) Stop() { m.loop.Stop() }

func each[T any](table *kube.Table[T], sync func(*T)) {
	for _, object := range table.All() {
		sync(object)
	}
}

func merged(all ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, labels := range all {
		maps.Copy(result, labels)
	}
	return result
}

func shortUID(object metav1.Object) string { return string(object.GetUID())[:8] }

func cut(name string, limit int) string { return name[:min(len(name), limit)] }

// hold adds a finalizer, and reports whether the object had it already.
func hold[T any](table *kube.Table[T], object *T, finalizer string) bool {
	if slices.Contains(kube.Meta(object).GetFinalizers(), finalizer) {
		return true
	}
	if kube.Meta(object).GetDeletionTimestamp() == nil {
		table.Edit(object, func(o *T) { kube.Meta(o).SetFinalizers(append(kube.Meta(o).GetFinalizers(), finalizer)) })
	}
	return false
}

func release[T any](table *kube.Table[T], object *T, finalizer string) bool {
	return table.Edit(object, func(o *T) {
		kube.Meta(o).SetFinalizers(slices.DeleteFunc(kube.Meta(o).GetFinalizers(), func(f string) bool { return f == finalizer }))
	})
}

func helperPod(container string, policy *kb.SchedulingPolicy, volumes ...corev1.Volume) corev1.PodSpec {
	spec := corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever,
		Containers:    []corev1.Container{{Name: container, Image: toolsImage}},
		Volumes:       volumes,
	}
	for _, volume := range volumes {
		mount := corev1.VolumeMount{Name: volume.Name, MountPath: "/" + volume.Name}
		spec.Containers[0].VolumeMounts = append(spec.Containers[0].VolumeMounts, mount)
	}
	policy.ApplyTo(&spec)
	return spec
}

func newJob(meta metav1.ObjectMeta, podLabels map[string]string, pod corev1.PodSpec, retries int32) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: &retries,
		Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: pod},
	}}
}

// outcome is Completed, Failed or Processing.
func outcome(job *batchv1.Job) string {
	if job == nil {
		return kb.Processing
	}
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return kb.Completed
		case c.Type == batchv1.JobFailed:
			return kb.Failed
		}
	}
	return kb.Processing
}
