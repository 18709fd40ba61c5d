package request

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func (o observation) waitingToBegin(v *view.View) observation {
	request := o.request
	if ahead := kubeblocks.RequestAhead(v, request); ahead != nil {
		o.ahead = workOf(v, ahead)
		o.Wait = model.WaitFor(request.Created, wording.WorkAwaited{Step: wording.ForRequestAhead, Name: ahead.Name})
		if o.ahead.stuck(v) {
			o.obstacle = queued
		}
		return o
	}
	o.Wait = model.WaitFor(request.Created, wording.UntilStarted)
	if !namesMissingInstance(v, request) && doesNotBegin(v, request) {
		o.obstacle = notBegun
	}
	return o
}

// namesMissingInstance holds for a request whose trouble the rebuild machine tells of.
func namesMissingInstance(v *view.View, request *store.Request) bool {
	return slices.ContainsFunc(request.Rebuilds, func(item store.RebuildItem) bool {
		return kubeblocks.NoSuchInstance(v.Snap, request, item)
	})
}

// doesNotBegin counts from the end of the cluster's last request, since this one may have been queued until then.
func doesNotBegin(v *view.View, request *store.Request) bool {
	since := request.Created
	for _, other := range store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster) {
		since = max(since, other.Completed)
	}
	if lacksBackup(v, request) || misfit(v, request) != nil {
		return v.Elapsed(since, model.LongPatience)
	}
	return v.Elapsed(since, model.StallAfter) || diagnose.Warning(v, request) != nil && v.Elapsed(since, diagnose.FailingFor)
}

// lacksBackup holds for a restore that names a Backup from which KubeBlocks cannot begin.
func lacksBackup(v *view.View, request *store.Request) bool {
	key := request.Backup
	return key != nil && !kubeblocks.Usable(store.Get[*store.Backup](v.Snap, key.Namespace, key.Name))
}
