package recovery

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	cluster *store.Cluster
	// loss has no volume unless the replica is Pending for want of its node.
	loss diagnose.Loss
	// rebuild has no request unless berth's own is under way or has just succeeded.
	rebuild kubeblocks.Rebuild
	// moving is whether the Cluster, while it opts in, records a move of this lost replica, whoever began it.
	moving bool
	// spent is berth's request for this loss, if that has ended and left the replica as it was.
	spent *store.Request
}

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	var ids []model.ID
	open := func(cluster, pod string) {
		ids = append(ids, model.ID{Key: store.Key{Kind: store.KindCluster, Namespace: f.Metadata().Namespace, Name: cluster}, Part: pod})
	}
	switch f := f.(type) {
	case *store.Pod:
		if f.Stuck() && kubeblocks.IsDatabasePod(f) {
			open(f.Cluster(), f.Name)
		}
	case *store.Request:
		if f.MadeFor == store.ForRecovery && len(f.Rebuilds) > 0 {
			open(f.Cluster, f.Rebuilds[0].Instance)
		}
	case *store.Cluster:
		if !f.Recover {
			return nil
		}
		for _, pod := range store.OfCluster[*store.Pod](snap, f.Namespace, f.Name) {
			ids = append(ids, opens(snap, pod)...)
		}
	}
	return ids
}

func observe(v *view.View) observation {
	if v.ID.Part == "" || v.ID == model.MoveOf(v.ID.Key) || v.Settings.RecoverAfter == 0 {
		return observation{}
	}
	o := observation{cluster: store.Get[*store.Cluster](v.Snap, v.ID.Namespace, v.ID.Name)}
	if o.cluster == nil {
		return observation{}
	}
	o.Interest, o.Pod = machine.Followed, store.Get[*store.Pod](v.Snap, v.ID.Namespace, v.ID.Part)
	o.Link(store.KindCluster, v.ID.Namespace, v.ID.Name)
	if o.Pod != nil && kubeblocks.IsDatabasePod(o.Pod) {
		o.loss = diagnose.LossToRecover(v, o.Pod)
	}
	o.moving = o.cluster.Recover && o.cluster.Move != nil && o.cluster.Move.Pod == v.ID.Part && (o.cluster.Move.Lost || nodeGone(o))
	switch request := o.ownRequest(v); {
	case o.moving && (request == nil || request.Ended() && nodeGone(o)):
		o.loss, o.Wait = diagnose.Loss{}, model.WaitFor(o.cluster.Move.Began, wording.MoveAwaits{Step: wording.ToEndMove, Pod: v.ID.Part})
		return o
	case request != nil && request.Ended() && nodeGone(o) && !o.mayLag(v, request):
		o.spent = request
	case request != nil:
		o.rebuild, o.loss = kubeblocks.GatherRebuild(v, request, request.Rebuilds[0]), diagnose.Loss{}
		o.Pod, o.Wait = o.rebuild.Replacement, model.WaitFor(request.Created, wording.MoveAwaits{Step: wording.ToRebuild, Name: request.Name})
		return o
	case !nodeGone(o) && o.Pod != nil && o.Pod.Stuck():
		o.Interest = machine.Dormant // its node may yet be deleted
		return o
	case !nodeGone(o):
		return o
	}
	// No object records when a Node was deleted, so the wait counts from when this process first saw it gone.
	// It begins again with a new pod, which may follow one that ran on the node, during a return that the watch missed.
	o.Notes.NodeGone, o.Notes.WaitingPod = v.Now, o.Pod.UID
	if v.History.WaitingPod == o.Pod.UID {
		o.Notes.NodeGone = v.History.NodeGone
	}
	o.LedgerOn, o.Entry.Request = o.cluster, o.loss.Volume.UID
	o.Affects = kubeblocks.ComponentKeys(o.Pod.Namespace, o.Pod.Owner.Name)
	o.Wait = model.WaitFor(o.Pod.Created, wording.MoveAwaits{Step: wording.ToReturnOrRebuild, Name: o.loss.Node, Pod: o.Pod.Name})
	return o
}

// ownRequest returns berth's request for the present loss or, once the lost volume has been replaced, the one that did that.
func (o observation) ownRequest(v *view.View) *store.Request {
	var newest *store.Request
	for _, request := range store.OfCluster[*store.Request](v.Snap, v.ID.Namespace, v.ID.Name) {
		switch {
		case request.MadeFor != store.ForRecovery || len(request.Rebuilds) == 0 || request.Rebuilds[0].Instance != v.ID.Part:
		case nodeGone(o) && request.Name != kubeblocks.RecoveryName(o.Pod, o.loss.Volume):
		case !nodeGone(o) && request.Ended() && (request.Phase != kubeblocks.Succeed || !v.History.Shown):
		case newest == nil || request.Created > newest.Created:
			newest = request
		}
	}
	return newest
}

// mayLag holds while a request's success may have been seen ahead of its new claim and pod.
func (o observation) mayLag(v *view.View, request *store.Request) bool {
	return request.Phase == kubeblocks.Succeed && !v.Elapsed(request.Completed, model.LongPatience)
}
