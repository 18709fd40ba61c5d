package request

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

func (o observation) waitingToBegin(v *view.View) observation {
	request := o.request
	if ahead := requestAhead(v, request); ahead != nil {
		o.ahead = workOf(v, ahead)
		o.Wait = model.WaitFor(request.Created, "OpsRequest %s to end", ahead.Name)
		if o.ahead.stuck(v) {
			o.obstacle = queued
		}
		return o
	}
	o.Wait = model.WaitFor(request.Created, "KubeBlocks to start on it")
	if !namesMissingInstance(v, request) && doesNotBegin(v, request) {
		o.obstacle = notBegun
	}
	return o
}

// namesMissingInstance holds for a request whose trouble the rebuild machine tells of.
func namesMissingInstance(v *view.View, request *store.Request) bool {
	return slices.ContainsFunc(request.Rebuilds, func(item store.Rebuild) bool {
		return store.Get[*store.Pod](v.Snap, request.Namespace, item.Instance) == nil
	})
}

// doesNotBegin counts from the end of the cluster's last request, since this one may have been queued until then.
func doesNotBegin(v *view.View, request *store.Request) bool {
	since := request.Created
	for _, other := range store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster) {
		since = max(since, other.Completed)
	}
	return v.Elapsed(since, model.StallAfter) || diagnose.Warning(v, request) != nil && v.Elapsed(since, diagnose.FailingFor)
}

// requestAhead returns the first unfinished request in the Cluster's queue, or else the oldest that has begun.
func requestAhead(v *view.View, request *store.Request) *store.Request {
	if request.Phase == kubeblocks.Creating {
		return nil
	}
	others := lists.Filter(store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster), func(other *store.Request) bool {
		return other != request && !other.Ended() && (begun(other) || other.Phase == kubeblocks.Creating)
	})
	var queue []string
	if cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster); cluster != nil {
		queue = cluster.Queue
	}
	if len(queue) > 0 {
		others = lists.Filter(others, func(other *store.Request) bool { return slices.Contains(queue, other.Name) })
	}
	if len(others) == 0 {
		return nil
	}
	return slices.MinFunc(others, func(a, b *store.Request) int { return cmp.Compare(a.Created, b.Created) })
}
