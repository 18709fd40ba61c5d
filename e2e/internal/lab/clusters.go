package lab

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// The component definitions: pods start together, or one after another.
const (
	ParallelDatabase = "db"
	OrderedDatabase  = "ordered"
)

// Component is the name of a Database's component. Its pods are <cluster>-db-0, and their claims data-<cluster>-db-0.
const Component = "db"

// Database describes a Cluster of one component, with one volume of a storage class for each replica.
// The policy may be nil. Edit the result for anything more.
func Database(key string, replicas int32, class string, policy *kb.SchedulingPolicy) *kb.Cluster {
	return &kb.Cluster{ObjectMeta: Meta(key), Spec: kb.ClusterSpec{
		TerminationPolicy: "Delete",
		ComponentSpecs: []kb.ClusterComponent{{Name: Component, ComponentDef: ParallelDatabase, Workload: kb.Workload{
			Replicas:         replicas,
			SchedulingPolicy: policy,
			VolumeClaimTemplates: []kb.ClaimTemplate{{Name: "data", Spec: corev1.PersistentVolumeClaimSpec{
				StorageClassName: &class,
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			}}},
		}}},
	}}
}

// Sharded turns a Database's component into a sharding of the same name.
func Sharded(cluster *kb.Cluster, shards int32) *kb.Cluster {
	cluster.Spec.Shardings = []kb.Sharding{{Name: Component, Shards: shards, Template: cluster.Spec.ComponentSpecs[0]}}
	cluster.Spec.ComponentSpecs = nil
	return cluster
}

// Repel requires a node with no pod that has these labels.
func Repel(labels map[string]string) *kb.SchedulingPolicy {
	return &kb.SchedulingPolicy{Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{LabelSelector: &metav1.LabelSelector{MatchLabels: labels}, TopologyKey: corev1.LabelHostname},
		},
	}}}
}

// OneReplicaPerNode is the usual rule of a database, which names its cluster.
func OneReplicaPerNode(cluster string) *kb.SchedulingPolicy {
	return Repel(map[string]string{kb.LabelInstance: cluster, kb.LabelComponent: Component})
}

// RunCluster creates a Cluster and waits until it is Running.
func (l *Lab) RunCluster(cluster *kb.Cluster) *kb.Cluster {
	l.t.Helper()
	return l.Clusters.WaitPhase(Key(l.Clusters.Create(cluster)), kb.Running)
}

// DatabasePods lists a Cluster's own pods, without helpers.
func (l *Lab) DatabasePods(cluster string) []*corev1.Pod {
	l.t.Helper()
	meta := Meta(cluster)
	pods, err := l.Pods.client.List(
		l.ctx(),
		meta.Namespace,
		fmt.Sprintf("%s=%s,%s=kubeblocks", kb.LabelInstance, meta.Name, kb.LabelManagedBy),
	)
	l.must(err)
	return pods
}

// NodeOf is where a pod is bound.
func (l *Lab) NodeOf(pod string) string {
	l.t.Helper()
	return l.Pods.Get(pod).Spec.NodeName
}

// RestoredOn names the Backups written onto the volumes that a pod mounts, one entry for each write.
func (l *Lab) RestoredOn(pod *corev1.Pod) []string {
	l.t.Helper()
	var backups []string
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			backups = append(backups, l.Machines.RestoredOn(l.Claims.Get(pod.Namespace+"/"+source.ClaimName).Spec.VolumeName)...)
		}
	}
	return backups
}

// Pins is an InstanceSet's node-selector-once annotation, from pod to node.
func (l *Lab) Pins(instanceSet string) map[string]string {
	l.t.Helper()
	var pins map[string]string
	if value, has := l.InstanceSets.Get(instanceSet).Annotations[kb.AnnotationPins]; has {
		l.must(json.Unmarshal([]byte(value), &pins))
	}
	return pins
}

// InPlace describes a forced request to rebuild a Database's pod under its own name, on a node. Edit it for anything more.
func InPlace(key, cluster, pod, node string) *kb.OpsRequest {
	return &kb.OpsRequest{ObjectMeta: Meta(key), Spec: kb.OpsSpec{
		Type: kb.OpsRebuild, ClusterName: cluster, Force: true,
		RebuildFrom: []kb.RebuildFrom{{ComponentName: Component, InPlace: true, Instances: []kb.Instance{{Name: pod, TargetNodeName: node}}}},
	}}
}

// Rebuild describes a request, named after a crashed pod of any component, to rebuild it in place on its own node. It is not forced.
func Rebuild(pod *corev1.Pod) *kb.OpsRequest {
	ops := InPlace(Key(pod), pod.Labels[kb.LabelInstance], pod.Name, pod.Spec.NodeName)
	ops.Spec.Force = false
	ops.Spec.RebuildFrom[0].ComponentName = pod.Labels[kb.LabelComponent]
	return ops
}

// ScaleOut is InPlace, but a new pod takes the old one's place.
func ScaleOut(key, cluster, pod, node string) *kb.OpsRequest {
	ops := InPlace(key, cluster, pod, node)
	ops.Spec.RebuildFrom[0].InPlace = false
	return ops
}

// RunOps creates a request and waits until it succeeds.
func (l *Lab) RunOps(ops *kb.OpsRequest) {
	l.t.Helper()
	l.WaitSucceed(Key(l.Ops.Create(ops)))
}

// WaitSucceed fails as soon as a request ends in any other way.
func (l *Lab) WaitSucceed(ops string) {
	l.t.Helper()
	if ended := l.Ops.Wait(ops, "ends", (*kb.OpsRequest).Ended); ended.Status.Phase != kb.Succeed {
		l.t.Fatalf("OpsRequest %s is %s: %+v", ops, ended.Status.Phase, ended.Status.Components)
	}
}

// Occupy runs an unrelated pod that takes CPUs on a node.
func (l *Lab) Occupy(node, cpus string) {
	l.t.Helper()
	l.Pods.Create(&corev1.Pod{ObjectMeta: Meta("tenant-" + node), Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
		Name: "tenant", Image: "tenant",
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpus)}},
	}}}})
	l.Pods.Wait("tenant-"+node, "is Ready", kube.Ready)
}
