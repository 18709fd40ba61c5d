package main

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
)

const restoreReplicas = 3

const restoreManifest = `
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Backup
metadata:
  name: $OLD
  annotations:
    kubeblocks.io/cluster-snapshot: '{"metadata":{"name":"$OLD"},"spec":$SPEC}'
status: {phase: Completed}
---
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata:
  name: $NEW
  annotations:
    kubeblocks.io/restore-from-backup: '{"db":{"name":"$OLD","namespace":"$NAMESPACE"}}'
spec: $SPEC
status: {phase: Creating}
---
apiVersion: apps.kubeblocks.io/v1
kind: Component
metadata: {name: $NEW-db, labels: $LABELS}
spec: {replicas: 3, schedulingPolicy: $POLICY}
---
apiVersion: dataprotection.kubeblocks.io/v1alpha1
kind: Restore
metadata: {name: $NEW-preparedata, labels: $LABELS}
spec:
  backup: {name: $OLD}
  prepareDataConfig:
    schedulingSpec: $POLICY
    volumeClaimsTemplate: {replicas: 3, templates: [{metadata: {name: data-$NEW-db}}]}
status: {phase: Running}
`

// stuckRestore is a restore of three replicas onto zonal volumes. It inherited the rule that keeps them in different
// zones, which still names its source, and the source has a replica in each. To prove the repair, berth forecasts it.
func stuckRestore(namespace string, number int) (objects []runtime.Object) {
	source, restored := fmt.Sprint("old-", number), fmt.Sprint("new-", number)
	policy := lab.OneReplicaPerNode(source)
	policy.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey = corev1.LabelTopologyZone
	labelsOf := func(cluster, manager string) map[string]string {
		return map[string]string{kb.LabelInstance: cluster, kb.LabelComponent: lab.Component, kb.LabelManagedBy: manager}
	}
	spec := fmt.Sprintf(`{"componentSpecs":[{"name":"db","replicas":3,"schedulingPolicy":%s}]}`, asJSON(policy))
	custom := must(controlplane.Decode([]byte(strings.NewReplacer(
		"$OLD", source, "$NEW", restored, "$NAMESPACE", namespace, "$SPEC", spec,
		"$POLICY", asJSON(policy), "$LABELS", asJSON(labelsOf(restored, "kubeblocks")),
	).Replace(restoreManifest))))
	for _, object := range custom {
		object.SetNamespace(namespace)
		object.SetUID(uidOf(object.GetKind(), object.GetName()))
		object.SetCreationTimestamp(metav1.Now())
		objects = append(objects, object)
	}
	component, restore := custom[2], custom[3]
	restore.SetOwnerReferences(ownedBy(component))

	helpers := labelsOf(restored, "kubeblocks-dataprotection")
	helpers[kb.LabelRestore] = restore.GetName()
	for i := range restoreReplicas {
		replica := &corev1.Pod{ObjectMeta: metaOf(namespace, fmt.Sprint(source, "-db-", i), labelsOf(source, "kubeblocks"))}
		replica.Spec = corev1.PodSpec{NodeName: nodeName(number%4*restoreReplicas + i), Affinity: policy.Affinity}
		replica.Status.Phase = corev1.PodRunning
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: metaOf(namespace, fmt.Sprint("data-", component.GetName(), "-", i), nil)}
		claim.Spec.StorageClassName = new(sim.Zonal)
		job := newJob(metaOf(namespace, fmt.Sprint("restore-", restored, "-", i), helpers))
		job.OwnerReferences = ownedBy(restore)
		pod := stuckPod(metaOf(namespace, job.Name+"-x7k2p", helpers), corev1.PodSpec{
			Containers: []corev1.Container{{Name: "restore"}, {Name: "restore-manager"}},
			Volumes:    []corev1.Volume{kube.ClaimVolume("data", claim.Name)},
			Affinity:   policy.Affinity,
		})
		pod.OwnerReferences = kube.Jobs.Owner(job)
		objects = append(objects, replica, claim, job, pod)
	}
	return objects
}

func ownedBy(owner *unstructured.Unstructured) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
}

// zonalStorage is a StorageClass, and a volume which shows that those of the class reach a zone.
func zonalStorage() []runtime.Object {
	volume := &corev1.PersistentVolume{ObjectMeta: metaOf("", "evidence", map[string]string{corev1.LabelTopologyZone: "zone-0"})}
	volume.Spec.StorageClassName = sim.Zonal
	return []runtime.Object{sim.StorageClass(sim.Zonal), volume}
}
