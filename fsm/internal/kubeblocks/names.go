// Package kubeblocks knows what KubeBlocks does: its names, the pods that a spec makes, roles, and copies of the data.
package kubeblocks

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

const (
	// PopulatePrefix begins the name of the volume populator's Restore and of its temporary claim.
	PopulatePrefix = "kb-populate-"
	// DataProtection is the value of store.LabelManagedBy on the Jobs of backups and restores.
	DataProtection = "kubeblocks-dataprotection"
	// addonRelease begins the name of the Helm release that KubeBlocks installs for an Addon.
	addonRelease = "kb-addon-"
)

// The phases that several kinds share.
const (
	Creating  = "Creating"
	Running   = "Running"
	Completed = "Completed"
	Failed    = "Failed"
	Succeed   = "Succeed"
	Aborted   = "Aborted"
)

func OwnedByKind(owner *store.Owner, kind store.Kind) bool { return owner != nil && owner.Kind == kind }

// IsDatabasePod holds for the pod of an InstanceSet or, on KubeBlocks 0.8, of a StatefulSet.
func IsDatabasePod(pod *store.Pod) bool {
	if pod.Labels.Get(store.LabelManagedBy) == DataProtection {
		return false // a continuous backup is a StatefulSet with the cluster's label
	}
	return pod.Cluster() != "" && (OwnedByKind(pod.Owner, store.KindWorkload) || OwnedByKind(pod.Owner, "StatefulSet"))
}

// Made reports whether the labels or the owner of a Job or pod show that KubeBlocks made it.
func Made(labels store.Labels, owner *store.Owner) bool {
	if labels.ManagedByKubeBlocks() || labels.Has(store.LabelAddon) {
		return true
	}
	return OwnedByKind(owner, store.KindBackupRepo) || OwnedByKind(owner, store.KindRequest)
}

// AddonOfChartPod names the Addon whose Helm chart a pod is from, or is "". Charts name their release by either label.
func AddonOfChartPod(pod *store.Pod) string {
	for _, label := range []string{store.LabelCluster, "release"} {
		if addon, isRelease := strings.CutPrefix(pod.Labels.Get(label), addonRelease); isRelease {
			return addon
		}
	}
	return ""
}

// CurrentPod picks the pod that speaks for a Job: an unschedulable one, else the newest still in play, else one that succeeded.
func CurrentPod(pods []*store.Pod) *store.Pod {
	pods = lists.Filter(pods, func(p *store.Pod) bool { return p.Phase != corev1.PodFailed && (!p.Deleting || p.Finished()) })
	slices.SortStableFunc(pods, func(a, b *store.Pod) int { return cmp.Compare(b.Created, a.Created) })
	inPlay := lists.Find(pods, func(p *store.Pod) bool { return !p.Finished() })
	return cmp.Or(lists.Find(pods, (*store.Pod).Stuck), inPlay, lists.Find(pods, (*store.Pod).Finished))
}

// HasRun reports whether a pod is running or has succeeded.
func HasRun(pod *store.Pod) bool {
	return pod.Phase == corev1.PodRunning || pod.Phase == corev1.PodSucceeded
}

// WorkloadOf returns a database pod's InstanceSet, or nil.
func WorkloadOf(snap *store.Snapshot, pod *store.Pod) *store.Workload {
	if pod.Owner == nil {
		return nil
	}
	return store.Get[*store.Workload](snap, pod.Namespace, pod.Owner.Name)
}

// ComponentKeys names a Component and its InstanceSet.
func ComponentKeys(namespace, name string) []store.Key {
	return []store.Key{
		{Kind: store.KindComponent, Namespace: namespace, Name: name},
		{Kind: store.KindWorkload, Namespace: namespace, Name: name},
	}
}

// PartOf names the component or sharding in the Cluster's spec that an object with these labels belongs to.
func PartOf(labels store.Labels) string {
	return cmp.Or(labels.Get(store.LabelSharding), labels.Get(store.LabelComponent))
}
