package fsm

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// operationsShownBy names the operations that a fact may belong to. It errs towards too many: an operation that
// turns out to be nothing is forgotten at its first evaluation, without a word.
func operationsShownBy(snap *store.Snapshot, f store.Fact) []ID {
	var ids []ID
	switch f := f.(type) {
	case *store.Pod:
		return operationsOfPod(snap, f)
	case *store.Job:
		if !f.Finished && ofKubeBlocks(f.Labels, f.Owner) {
			ids = append(ids, ID{Key: store.KeyOf(f)})
		}
	case *store.Cluster:
		if len(f.Restoring) > 0 || f.RestoreUnreadable || f.Populates != nil ||
			len(store.OfCluster[*store.Restore](snap, f.Namespace, f.Name)) > 0 {
			ids = append(ids, ID{Key: store.KeyOf(f)})
		}
	case *store.Restore:
		if cluster := f.Labels.Get(store.LabelCluster); cluster != "" {
			ids = append(ids, idOf(store.KindCluster, f.Namespace, cluster, ""))
		}
	case *store.Request:
		for _, item := range f.Rebuilds {
			ids = append(ids, ID{Key: store.KeyOf(f), Part: item.Instance})
		}
	case *store.Workload:
		for pod := range f.Pins {
			ids = append(ids, ID{Key: store.KeyOf(f), Part: pod})
		}
		if f.PinsUnreadable {
			ids = append(ids, ID{Key: store.KeyOf(f)})
		}
	}
	return ids
}

func operationsOfPod(snap *store.Snapshot, pod *store.Pod) []ID {
	var ids []ID
	if pod.Stuck() || isDatabasePod(pod) && !pod.Started {
		ids = append(ids, ID{Key: store.KeyOf(pod)})
	}
	if pod.Stuck() && ownedByKind(pod.Owner, store.KindJob) {
		ids = append(ids, idOf(store.KindJob, pod.Namespace, pod.Owner.Name, ""))
	}
	if !isDatabasePod(pod) {
		return ids
	}
	if pod.Stuck() {
		ids = append(ids, idOf(store.KindCluster, pod.Namespace, pod.Cluster(), ""))
		if pod.Spec.NodeSelector[corev1.LabelHostname] != "" {
			ids = append(ids, idOf(store.KindWorkload, pod.Namespace, pod.Owner.Name, pod.Name))
		}
	}
	// The request may have been seen to end before its pod was seen at all.
	for _, request := range store.OfCluster[*store.Request](snap, pod.Namespace, pod.Cluster()) {
		for _, item := range request.Rebuilds {
			if replacementName(item) == pod.Name {
				ids = append(ids, ID{Key: store.KeyOf(request), Part: item.Instance})
			}
		}
	}
	return ids
}

func idOf(kind store.Kind, namespace, name, part string) ID {
	return ID{Key: store.Key{Kind: kind, Namespace: namespace, Name: name}, Part: part}
}

func ownedByKind(owner *store.Owner, kind store.Kind) bool { return owner != nil && owner.Kind == kind }

// isDatabasePod holds for the pod of an InstanceSet or, on KubeBlocks 0.8, of a StatefulSet.
func isDatabasePod(pod *store.Pod) bool {
	return pod.Cluster() != "" && (ownedByKind(pod.Owner, store.KindWorkload) || ownedByKind(pod.Owner, "StatefulSet"))
}

// ofKubeBlocks reports whether the labels or the owner of a Job or pod show that KubeBlocks made it.
func ofKubeBlocks(labels store.Labels, owner *store.Owner) bool {
	if labels.ManagedByKubeBlocks() || labels.Has(store.LabelAddon) {
		return true
	}
	return ownedByKind(owner, store.KindBackupRepo) || ownedByKind(owner, store.KindRequest)
}
