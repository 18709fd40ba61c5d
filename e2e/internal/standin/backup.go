package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const dataProtectionFinalizer = "dataprotection.kubeblocks.io/finalizer"

func (m *Manager) syncPolicy(policy *kb.BackupPolicy) {
	if policy.Status.Phase == "" {
		m.policies.EditStatus(policy, func(p *kb.BackupPolicy) { p.Status.Phase = kb.Available })
	}
}

func (m *Manager) syncRepo(repo *kb.BackupRepo) {
	if repo.Status.Phase == "" {
		m.repos.EditStatus(repo, func(r *kb.BackupRepo) {
			r.Status.Phase, r.Status.BackupPVCName = kb.PreChecking, "pvc-"+r.Name+"-"+shortUID(r)[:6]
		})
	}
	if repo.Status.Phase != kb.PreChecking {
		return
	}
	meta := repoObject(repo, kb.Namespace, "pre-check-"+shortUID(repo)+"-"+repo.Name)
	job := m.jobs.Ensure(newJob(meta, nil, helperPod("pre-check", &m.own, m.mountRepo(repo, meta)...), 2))
	switch outcome(job) {
	case kb.Failed:
		m.repos.EditStatus(repo, func(r *kb.BackupRepo) { r.Status.Phase = kb.Failed })
	case kb.Completed:
		if !m.repos.EditStatus(repo, func(r *kb.BackupRepo) { r.Status.Phase = kb.Ready }) {
			return
		}
		m.jobs.Delete(job)
		if claim := m.claims.Get(meta.Namespace, meta.Name); claim != nil {
			m.claims.Delete(claim)
		}
	}
}

func repoObject(repo *kb.BackupRepo, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name,
		Labels:          map[string]string{kb.LabelRepo: repo.Name},
		OwnerReferences: kb.BackupRepos.Owner(repo),
	}
}

// mountRepo makes a claim on the repository's storage, unless that is reached over the network.
func (m *Manager) mountRepo(repo *kb.BackupRepo, claim metav1.ObjectMeta) []corev1.Volume {
	if repo.Spec.AccessMethod != "Mount" {
		return nil
	}
	size, _ := resource.ParseQuantity(repo.Spec.VolumeCapacity) // The API server refuses a zero size.
	m.claims.Ensure(&corev1.PersistentVolumeClaim{ObjectMeta: claim, Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(repo.Spec.Config["storageClassName"]),
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.PersistentVolumeAccessMode(repo.Spec.Config["accessMode"])},
		Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
	}})
	return []corev1.Volume{kube.ClaimVolume("dp-backup-data", claim.Name)}
}

// backupData is what a pod in a namespace mounts to reach a Backup's files.
func (m *Manager) backupData(backup *kb.Backup, namespace string) []corev1.Volume {
	repo := m.repos.Get("", backup.Status.BackupRepoName)
	if repo == nil {
		return nil
	}
	return m.mountRepo(repo, repoObject(repo, namespace, repo.Status.BackupPVCName))
}

func (m *Manager) syncBackup(backup *kb.Backup) {
	if !hold(m.backups, backup, dataProtectionFinalizer) {
		return
	}
	policy := m.policies.Get(backup.Namespace, backup.Spec.BackupPolicyName)
	switch {
	case backup.DeletionTimestamp != nil:
		m.deleteBackup(backup)
	case policy == nil:
	case backup.Status.Phase == "":
		m.startBackup(backup, policy)
	case backup.Status.Phase == kb.Running:
		m.runBackup(backup, policy)
	}
}

// targetPods picks one pod for each target; none if a target has no pod.
func (m *Manager) targetPods(policy *kb.BackupPolicy) []*corev1.Pod {
	targets := policy.Spec.Targets
	if policy.Spec.Target != nil {
		targets = []kb.BackupTarget{*policy.Spec.Target}
	}
	var picked []*corev1.Pod
	for _, target := range targets {
		selector := labels.SelectorFromSet(target.PodSelector.MatchLabels)
		pods := m.pods.Where(func(p *corev1.Pod) bool {
			return p.Namespace == policy.Namespace && kube.Ready(p) && selector.Matches(labels.Set(p.Labels))
		})
		if len(pods) == 0 {
			return nil
		}
		picked = append(picked, pods[0])
	}
	return picked
}

func (m *Manager) startBackup(backup *kb.Backup, policy *kb.BackupPolicy) {
	pods, repo := m.targetPods(policy), m.repos.Get("", policy.Spec.BackupRepoName)
	if len(pods) == 0 || repo == nil || repo.Status.Phase != kb.Ready {
		return
	}
	cluster := m.clusters.Get(backup.Namespace, pods[0].Labels[kb.LabelInstance])
	if cluster == nil {
		return
	}
	if backup.Annotations[kb.AnnotationSnapshot] != "" {
		m.backups.EditStatus(backup, func(b *kb.Backup) {
			b.Status = kb.BackupStatus{Phase: kb.Running, BackupRepoName: repo.Name, Targets: policy.Spec.Targets}
			for _, method := range policy.Spec.BackupMethods {
				if method.Name == b.Spec.BackupMethod {
					b.Status.BackupMethod = &method
				}
			}
			if repo.Spec.AccessMethod == "Mount" {
				b.Status.PersistentVolumeClaimName = repo.Status.BackupPVCName
			}
		})
		return
	}
	snapshot, _ := json.Marshal(
		kb.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}, Spec: cluster.Spec},
	)
	m.backups.Edit(backup, func(b *kb.Backup) {
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, kb.AnnotationSnapshot, string(snapshot))
		b.Labels = merged(b.Labels, map[string]string{
			kb.LabelInstance: cluster.Name, kb.LabelManagedBy: managedByDataProtection, kb.LabelRepo: repo.Name,
		})
		if sharding := pods[0].Labels[kb.LabelSharding]; sharding != "" {
			b.Labels[kb.LabelSharding] = sharding
		} else {
			b.Labels[kb.LabelComponent] = pods[0].Labels[kb.LabelComponent]
		}
	})
}

func (m *Manager) runBackup(backup *kb.Backup, policy *kb.BackupPolicy) {
	var outcomes []string
	for i, target := range m.targetPods(policy) {
		scheduling := &m.own
		if m.runsBesideTarget(backup) {
			scheduling = &kb.SchedulingPolicy{
				NodeSelector: map[string]string{corev1.LabelHostname: target.Spec.NodeName},
				Tolerations:  target.Spec.Tolerations,
			}
		}
		meta := metav1.ObjectMeta{
			Namespace:       backup.Namespace,
			Name:            cut(fmt.Sprintf("dp-backup-%d-%s-%s", i, backup.Name, shortUID(backup)), 63),
			Labels:          merged(backup.Labels, map[string]string{kb.LabelBackup: backup.Name}),
			OwnerReferences: kb.Backups.Owner(backup),
		}
		delete(meta.Labels, kb.LabelComponent)
		pod := helperPod("backupdata", scheduling, m.backupData(backup, backup.Namespace)...)
		outcomes = append(outcomes, outcome(m.jobs.Ensure(newJob(meta, meta.Labels, pod, 2))))
	}
	phase := overall(outcomes)
	if len(outcomes) == 0 || phase == kb.Processing || !m.backups.EditStatus(backup, func(b *kb.Backup) { b.Status.Phase = phase }) {
		return
	}
	for _, job := range m.jobs.OwnedBy(backup) {
		m.jobs.Delete(job)
	}
}

func overall(outcomes []string) string {
	for _, worst := range []string{kb.Failed, kb.Processing} {
		if slices.Contains(outcomes, worst) {
			return worst
		}
	}
	return kb.Completed
}

func (m *Manager) runsBesideTarget(backup *kb.Backup) bool {
	return m.actionsOf(backup).Spec.Backup.BackupData.RunOnTargetPodNode
}

// actionsOf is the ActionSet of a Backup's method, or an empty one.
func (m *Manager) actionsOf(backup *kb.Backup) *kb.ActionSet {
	if backup.Status.BackupMethod == nil {
		return &kb.ActionSet{}
	}
	return cmp.Or(m.actionSets.Get("", backup.Status.BackupMethod.ActionSetName), &kb.ActionSet{})
}

func (m *Manager) deleteBackup(backup *kb.Backup) {
	if backup.Status.Phase != kb.Deleting {
		m.backups.EditStatus(backup, func(b *kb.Backup) { b.Status.Phase = kb.Deleting })
		return
	}
	meta := metav1.ObjectMeta{
		Namespace:       backup.Namespace,
		Name:            cut(shortUID(backup)+"-delete-"+backup.Name, 63),
		Labels:          map[string]string{kb.LabelManagedBy: managedByDataProtection},
		OwnerReferences: kb.Backups.Owner(backup),
	}
	pod := helperPod("deleter", &m.own, m.backupData(backup, backup.Namespace)...)
	if outcome(m.jobs.Ensure(newJob(meta, nil, pod, 2))) == kb.Completed {
		release(m.backups, backup, dataProtectionFinalizer)
	}
}

// restoreKey is the name under which the restore annotation lists a Component, or a Backup's source.
func restoreKey(labels map[string]string) string {
	return cmp.Or(labels[kb.LabelSharding], labels[kb.LabelComponent])
}
