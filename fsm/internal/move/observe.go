package move

import (
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// observation has, as the Pod of its scope, whichever pod bears the name of the replica that moves.
type observation struct {
	machine.Scope
	cluster *store.Cluster
	record  *store.Move
	course  model.Course
	// volumesGone is whether KubeBlocks has begun to delete the recorded claims. replacement is the pod, once it has new ones.
	volumesGone bool
	replacement *store.Pod
	spare       *store.Pod
	// request is the record's, if it exists.
	request *store.Request
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if cluster, is := f.(*store.Cluster); is && (cluster.Move != nil || cluster.MoveUnreadable) {
		return []model.ID{model.MoveOf(store.KeyOf(cluster))}
	}
	return nil
}

func observe(v *view.View) observation {
	if v.ID != model.MoveOf(v.ID.Key) {
		return observation{}
	}
	o := observation{cluster: store.Get[*store.Cluster](v.Snap, v.ID.Namespace, v.ID.Name), course: v.History.Course}
	if o.cluster != nil {
		o.record = o.cluster.Move
	}
	order := o.course.Order
	if order == nil && o.record == nil && (o.cluster == nil || !o.cluster.MoveUnreadable) {
		return observation{}
	}
	o.Interest = machine.Followed
	o.Link(store.KindCluster, v.ID.Namespace, v.ID.Name)
	switch {
	case o.record != nil:
		o.observeRecord(v)
	case order != nil:
		o.Pod = store.Get[*store.Pod](v.Snap, v.ID.Namespace, order.Pod)
	}
	if order != nil {
		o.Wait.For = wording.EngineAnswers // the course says more, as soon as there is more to say
	}
	o.Notes.Course = o.course
	return o
}

func (o *observation) observeRecord(v *view.View) {
	m, namespace := o.record, v.ID.Namespace
	o.Pod, o.spare = store.Get[*store.Pod](v.Snap, namespace, m.Pod), store.Get[*store.Pod](v.Snap, namespace, m.Spare)
	o.request = store.Get[*store.Request](v.Snap, namespace, m.Request)
	o.Wait = model.WaitFor(m.Began, wording.MoveAwaits{Step: wording.ToEndMove, Pod: m.Pod})
	kept, renewed := relocate.ClaimsSince(v, m.Claims)
	if o.volumesGone = kept < len(m.Claims); o.volumesGone && renewed == len(m.Claims) && !m.TakenOffline &&
		o.Pod != nil && !o.Pod.Deleting && o.Pod.UID != m.PodUID {
		o.replacement = o.Pod
	}
	o.timeRelease(v)
	if order := o.course.Order; order != nil && order.Pod == m.Pod {
		o.course.Seen = m
	}
	if o.request != nil {
		o.course.Requested = o.request.Name
	}
}

func (o observation) rebuilding() bool {
	return o.request != nil && len(o.request.Rebuilds) > 0 && !o.request.Ended()
}
