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
		return kubeblocks.NoSuchInstance(v.Snap, request, item)
	})
}

// doesNotBegin counts from the end of the cluster's last request, since this one may have been queued until then.
func doesNotBegin(v *view.View, request *store.Request) bool {
	since := request.Created
	for _, other := range store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster) {
		since = max(since, other.Completed)
	}
	if lacksBackup(v, request) {
		return v.Elapsed(since, model.LongPatience)
	}
	return v.Elapsed(since, model.StallAfter) || diagnose.Warning(v, request) != nil && v.Elapsed(since, diagnose.FailingFor)
}

// requestAhead returns the oldest request that this one waits behind and that has begun. If none has, it is the first
// in the Cluster's queue, which may itself be waiting for the Cluster to be Running.
func requestAhead(v *view.View, request *store.Request) *store.Request {
	if request.Phase == kubeblocks.Creating {
		return nil
	}
	var queue []string
	if cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster); cluster != nil {
		queue = cluster.Queue
	}
	others := lists.Filter(store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster), func(other *store.Request) bool {
		listed := len(queue) == 0 || slices.Contains(queue, other.Name)
		return other != request && !other.Ended() && listed && kubeblocks.WaitsBehind(request, other)
	})
	running := lists.Filter(others, func(other *store.Request) bool { return begun(other) || other.Phase == kubeblocks.Creating })
	if len(running) > 0 {
		return slices.MinFunc(running, func(a, b *store.Request) int { return cmp.Compare(a.Created, b.Created) })
	}
	for _, name := range queue[:max(0, slices.Index(queue, request.Name))] {
		if first := lists.Find(others, func(other *store.Request) bool { return other.Name == name }); first != nil {
			return first
		}
	}
	return nil
}

// lacksBackup holds for a restore that names a Backup from which KubeBlocks cannot begin.
func lacksBackup(v *view.View, request *store.Request) bool {
	key := request.Backup
	return key != nil && !kubeblocks.Usable(store.Get[*store.Backup](v.Snap, key.Namespace, key.Name))
}
