package lab

import (
	"cmp"
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const (
	// Repo is the name of the lab's BackupRepo.
	Repo = "repo"
	// ObjectStorage, in place of a storage class, gives a repository that needs no volume.
	ObjectStorage = ""
	// Password is in every restore annotation, and must reach none of berth's outputs.
	Password = "never-to-be-printed"
)

// The backup methods: the Job runs on the database pod's node, or wherever the controllers' rules allow.
const (
	BackupBeside   = "beside"
	BackupAnywhere = "anywhere"
	// BackupLogical, which DefineReplicated adds, is loaded into a running database. No Job fills its volumes.
	BackupLogical = "logical"
)

const actionSet = `
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: ActionSet
metadata: {name: %s}
spec:
  backupType: Full
  backup:
    backupData: {image: tool, command: [backup], runOnTargetPodNode: %t}
  restore:
    prepareData: {image: tool, command: [restore]}
`

const storageProviders = `
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: StorageProvider
metadata: {name: volume}
spec:
  persistentVolumeClaimTemplate: |
    spec:
      storageClassName: {{ .Parameters.storageClassName }}
      accessModes: [{{ .Parameters.accessMode }}]
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: StorageProvider
metadata: {name: bucket}
spec:
  datasafedConfigTemplate: "[storage]"
`

// BackupRepo describes Repo on a volume of a storage class, or on ObjectStorage.
func BackupRepo(class string) *kb.BackupRepo {
	spec := kb.BackupRepoSpec{StorageProviderRef: "bucket", AccessMethod: "Tool", PVReclaimPolicy: "Retain"}
	if class != ObjectStorage {
		spec.StorageProviderRef, spec.AccessMethod, spec.VolumeCapacity = "volume", "Mount", "10Gi"
		spec.Config = map[string]string{"storageClassName": class, "accessMode": string(corev1.ReadWriteOnce)}
	}
	return &kb.BackupRepo{ObjectMeta: metav1.ObjectMeta{Name: Repo}, Spec: spec}
}

// RunRepo creates Repo and waits until it is Ready.
func (l *Lab) RunRepo(class string) {
	l.t.Helper()
	l.Repos.Create(BackupRepo(class))
	l.Repos.WaitPhase(Repo, kb.Ready)
}

// StartBackup backs a Running Database up to Repo, in the Database's namespace.
func (l *Lab) StartBackup(name string, cluster *kb.Cluster, method string) *kb.Backup {
	l.t.Helper()
	return l.StartBackupTo(Repo, name, cluster, method)
}

// StartBackupTo is StartBackup for any BackupRepo.
func (l *Lab) StartBackupTo(repo, name string, cluster *kb.Cluster, method string) *kb.Backup {
	l.t.Helper()
	meta := metav1.ObjectMeta{Namespace: cluster.Namespace, Name: name}
	policy := &kb.BackupPolicy{ObjectMeta: meta, Spec: kb.BackupPolicySpec{
		BackupRepoName: repo,
		BackupMethods:  []kb.BackupMethod{{Name: method, ActionSetName: method}},
	}}
	policy.Spec.BackupMethods[0].TargetVolumes.VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	target := func(component string) metav1.LabelSelector {
		return metav1.LabelSelector{MatchLabels: map[string]string{kb.LabelInstance: cluster.Name, kb.LabelComponent: component}}
	}
	if len(cluster.Spec.Shardings) == 0 {
		policy.Spec.Target = &kb.BackupTarget{PodSelector: target(Component)}
	}
	for _, shard := range l.Components.List(kb.LabelSharding + "," + kb.LabelInstance + "=" + cluster.Name) {
		component := shard.Labels[kb.LabelComponent]
		policy.Spec.Targets = append(policy.Spec.Targets, kb.BackupTarget{Name: component, PodSelector: target(component)})
	}
	policies := Of(l, kb.BackupPolicies, cluster.Namespace)
	policies.WaitPhase(Key(policies.Create(policy)), kb.Available)
	return l.Backups.Create(
		&kb.Backup{ObjectMeta: meta, Spec: kb.BackupSpec{BackupPolicyName: name, BackupMethod: method, DeletionPolicy: "Delete"}},
	)
}

// RunBackup returns a Completed Backup. Its Job ran beside a database pod, so a node-local
// repository's volume is now on that pod's node.
func (l *Lab) RunBackup(name string, cluster *kb.Cluster) *kb.Backup {
	l.t.Helper()
	return l.Backups.WaitPhase(Key(l.StartBackup(name, cluster, BackupBeside)), kb.Completed)
}

// RestoredCluster describes a copy of the Cluster in a Backup's snapshot, annotated to restore
// from it, as kbcli makes one. Its rules still name the source. order is kb.Parallel or kb.Serial.
func (l *Lab) RestoredCluster(key string, backup *kb.Backup, order string) *kb.Cluster {
	l.t.Helper()
	var source kb.Cluster
	l.must(json.Unmarshal([]byte(backup.Annotations[kb.AnnotationSnapshot]), &source))
	part := cmp.Or(backup.Labels[kb.LabelSharding], backup.Labels[kb.LabelComponent], Component)
	sources, err := json.Marshal(map[string]kb.RestoreSource{
		part: {Namespace: backup.Namespace, Name: backup.Name, VolumeRestorePolicy: order, ConnectionPassword: Password},
	})
	l.must(err)
	cluster := &kb.Cluster{ObjectMeta: Meta(key), Spec: source.Spec}
	cluster.Annotations = map[string]string{kb.AnnotationRestore: string(sources)}
	return cluster
}

// PopulatedCluster is RestoredCluster as 1.2 has it: by spec.restore, with no annotation.
func (l *Lab) PopulatedCluster(key string, backup *kb.Backup) *kb.Cluster {
	l.t.Helper()
	cluster := l.RestoredCluster(key, backup, kb.Parallel)
	cluster.Annotations = nil
	cluster.Spec.Restore = &kb.ClusterRestore{Source: corev1.TypedObjectReference{
		APIGroup: new(kb.Backups.Resource.Group), Kind: kb.Backups.Name, Namespace: &backup.Namespace, Name: backup.Name,
	}}
	return cluster
}

// RestoreRequest describes an OpsRequest that restores a Backup as a new Cluster.
func RestoreRequest(key, cluster string, backup *kb.Backup) *kb.OpsRequest {
	return &kb.OpsRequest{ObjectMeta: Meta(key), Spec: kb.OpsSpec{
		Type: kb.OpsRestore, ClusterName: cluster,
		Restore: &kb.RestoreFrom{BackupName: backup.Name, BackupNamespace: backup.Namespace},
	}}
}

// RestorePods selects the pods that fill a Cluster's volumes.
func RestorePods(cluster string) string {
	return kb.LabelRestore + "," + kb.LabelInstance + "=" + cluster
}

// WaitStuckJob returns an Unschedulable pod of the Job that owner controls.
func (l *Lab) WaitStuckJob(owner metav1.Object) *corev1.Pod {
	l.t.Helper()
	return l.Pods.WaitAny(batchv1.JobNameLabel, "is Unschedulable and serves "+owner.GetName(), func(pod *corev1.Pod) bool {
		if !kube.Unschedulable(pod) {
			return false
		}
		job := l.Jobs.Find(pod.Namespace + "/" + pod.Labels[batchv1.JobNameLabel])
		return job != nil && metav1.IsControlledBy(job, owner)
	})
}
