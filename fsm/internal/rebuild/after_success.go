package rebuild

import (
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// reportedDone holds for a rebuild that KubeBlocks calls a success, while its pod is the one that it made.
func reportedDone(v *view.View, r kubeblocks.Rebuild) bool {
	request := r.Request
	if !r.Succeeded() || request.Deleting || r.Replacement == nil || !madeFor(v, r.Workload, request, r.Replacement) {
		return false
	}
	return !slices.ContainsFunc(store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster), func(other *store.Request) bool {
		later := other != request && other.Created >= request.Created && (other.Completed == 0 || other.Completed >= request.Completed)
		return later && slices.ContainsFunc(other.Rebuilds, func(item store.RebuildItem) bool { return item.Instance == r.Replacement.Name })
	})
}

// madeFor reports whether a pod is from before the end of a request, or from berth's own move after it.
// A later one is none of the request's business.
func madeFor(v *view.View, workload *store.Workload, request *store.Request, pod *store.Pod) bool {
	return request.Completed == 0 || pod.Created <= request.Completed || pod.Created.Time().Before(moveEnds(v, workload, request, pod.Name))
}

// moveEnds returns until when berth follows up on moving a request's pod; zero if it has begun no move.
// The pod may be seen to go before the ledger shows the attempt, so this process's own writes count too.
func moveEnds(v *view.View, workload *store.Workload, request *store.Request, pod string) time.Time {
	succeeded := func(item store.RebuildItem) bool {
		return kubeblocks.ReplacementName(item) == pod && item.Stage == store.StageSucceeded
	}
	if !v.Settings.MoveStarted || workload == nil || request.Phase != kubeblocks.Succeed && !slices.ContainsFunc(request.Rebuilds, succeeded) {
		return time.Time{}
	}
	var began []time.Time
	for name, entry := range workload.Ledger.Operations {
		if entry.Request == request.UID && entry.Pod == pod && strings.HasPrefix(name, string(store.KindRequest)) {
			began = append(began, entry.At.Time())
		}
	}
	switch {
	case v.ID.Key != store.KeyOf(request):
	case v.History.Writing:
		began = append(began, v.Now)
	case v.History.Repairing:
		began = append(began, v.History.LastEnded)
	}
	if len(began) == 0 {
		return time.Time{}
	}
	return slices.MaxFunc(began, time.Time.Compare).Add(model.StallAfter)
}
