package kubeblocks

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// WaitOf says what must happen next to a pod, and since when.
func WaitOf(pod *store.Pod) model.Wait {
	switch {
	case pod.Deleting:
		return model.WaitFor(pod.DeletedAt, wording.PodAwaited{Pod: pod.Name, Step: wording.ToTerminate})
	case pod.Node == "":
		return model.WaitFor(pod.Created, wording.PodAwaited{Pod: pod.Name, Step: wording.ToGetNode})
	case pod.Finished():
		return model.WaitFor(BoundAt(pod), wording.PodAwaited{Pod: pod.Name, Step: wording.ToBeSeenEnded})
	case !HasRun(pod):
		return model.WaitFor(BoundAt(pod), wording.PodAwaited{Pod: pod.Name, Step: wording.ToStart})
	case OwnedByKind(pod.Owner, store.KindJob) || OwnedByKind(pod.Owner, store.KindRequest):
		return model.WaitFor(BoundAt(pod), wording.PodAwaited{Pod: pod.Name, Step: wording.ToFinish})
	case !pod.Ready:
		return model.WaitFor(NotReadySince(pod), wording.PodAwaited{Pod: pod.Name, Step: wording.ToBecomeReady})
	}
	return model.WaitFor(max(pod.ReadySince, pod.Created), wording.PodAwaited{Pod: pod.Name, Step: wording.ToBeSeenReady})
}

// BoundAt is when a pod got its node or, if it does not say, when it was made.
func BoundAt(pod *store.Pod) store.Seconds {
	if pod.Status == nil {
		return pod.Created
	}
	return max(pod.Created, pod.Status.Scheduled)
}

// NotReadySince is when a bound pod last ceased to be Ready, or else when it got its node.
func NotReadySince(pod *store.Pod) store.Seconds {
	if pod.Status == nil {
		return pod.Created
	}
	return max(BoundAt(pod), pod.Status.NotReadySince)
}

// LastChange is the latest sign of life among some pods.
func LastChange(pods []*store.Pod) store.Seconds {
	var last store.Seconds
	for _, pod := range pods {
		last = max(last, NotReadySince(pod), pod.ReadySince, pod.DeletedAt)
	}
	return last
}

// leavePodsAlone are the types of request that wait for no database pod, or that have a machine of their own.
var leavePodsAlone = []string{"Backup", "Restore", "Expose", "RebuildInstance"}

// Concerns reports whether a request that is under way waits for the pods of a component or sharding.
func Concerns(request *store.Request, part string) bool {
	underWay := request.Phase == Running || request.Phase == "Cancelling"
	return underWay && !slices.Contains(leavePodsAlone, request.Type) && (len(request.Parts) == 0 || slices.Contains(request.Parts, part))
}

// RequestHeldBy returns the request that waits for the pods of a component or sharding, or nil.
func RequestHeldBy(snap *store.Snapshot, namespace, cluster, part string) *store.Request {
	var first *store.Request
	for _, request := range store.OfCluster[*store.Request](snap, namespace, cluster) {
		if Concerns(request, part) && (first == nil || request.Created < first.Created) {
			first = request
		}
	}
	return first
}

// Unsettled holds for a pod that has yet to become Ready, or to go.
func Unsettled(pod *store.Pod) bool {
	return pod.Stuck() || pod.Status != nil && pod.Phase != corev1.PodSucceeded && (!pod.Ready || pod.Deleting)
}
