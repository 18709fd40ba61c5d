package kubeblocks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// ReplacementName is the name that a rebuilt instance's new pod has, once that is known.
func ReplacementName(item store.RebuildItem) string {
	if item.InPlace {
		return item.Instance
	}
	return item.NewPod
}

// Unfinished reports whether KubeBlocks is still at work on one instance of a rebuild request.
func Unfinished(request *store.Request, item store.RebuildItem) bool {
	return !request.Ended() && item.Stage != store.StageSucceeded && item.Stage != store.StageFailed
}

// RebuildOf returns the request that is at work on the pod of a name, old or new.
func RebuildOf(snap *store.Snapshot, namespace, cluster, pod string) *store.Request {
	return lists.Find(store.OfCluster[*store.Request](snap, namespace, cluster), func(request *store.Request) bool {
		return slices.ContainsFunc(request.Rebuilds, func(item store.RebuildItem) bool {
			return Unfinished(request, item) && (item.Instance == pod || item.NewPod == pod)
		})
	})
}

// Rebuilds reports whether a request has not ended and names the component of a workload.
func Rebuilds(request *store.Request, workload *store.Workload) bool {
	if request.Ended() || request.Cluster != workload.Labels.Get(store.LabelCluster) {
		return false
	}
	return slices.ContainsFunc(request.Rebuilds, func(item store.RebuildItem) bool {
		return item.Part == workload.Labels.Get(store.LabelComponent) || strings.HasPrefix(item.Instance, workload.Name+"-")
	})
}

// NoSuchInstance reports whether a rebuild names a pod that does not exist, and that no InstanceSet is yet to make.
func NoSuchInstance(snap *store.Snapshot, request *store.Request, item store.RebuildItem) bool {
	wants := func(workload *store.Workload) bool {
		if len(workload.Revisions) > 0 {
			return workload.Revisions[item.Instance] != ""
		}
		ordinal := Ordinal(item.Instance)
		return item.Instance == fmt.Sprintf("%s-%d", workload.Name, ordinal) && ordinal < int(workload.Replicas)
	}
	return store.Get[*store.Pod](snap, request.Namespace, item.Instance) == nil &&
		!slices.ContainsFunc(store.OfCluster[*store.Workload](snap, request.Namespace, request.Cluster), wants)
}

// OwnedByRebuild reports whether an owner is a rebuild request.
func OwnedByRebuild(snap *store.Snapshot, namespace string, owner *store.Owner) bool {
	if !OwnedByKind(owner, store.KindRequest) {
		return false
	}
	request := store.Get[*store.Request](snap, namespace, owner.Name)
	return request != nil && len(request.Rebuilds) > 0
}

// Cancellable reports whether KubeBlocks takes spec.cancel for a request, and then undoes its change.
func Cancellable(request *store.Request) bool {
	return request.Type == "VerticalScaling" || request.Type == "HorizontalScaling"
}

// Stop returns the command that KubeBlocks accepts for ending an unfinished request. Deleting a Running one does not:
// KubeBlocks holds it by a finalizer and carries on. Its timeout can be changed, though.
func Stop(request *store.Request) model.Command {
	switch {
	case request.Phase != Running:
		return kubectl.Delete(request)
	case Cancellable(request):
		return kubectl.PatchSpec(request, `{"cancel":true}`)
	}
	return kubectl.PatchSpec(request, `{"timeoutSeconds":1}`)
}
