package request

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// failureShownFor is how long a failed request counts as blocked. After that it is history.
const failureShownFor = time.Hour

// obstacle is what is seen to be in a request's way.
type obstacle int

const (
	none obstacle = iota
	failed
	// queued: the request ahead is itself not getting on.
	queued
	// notBegun: nothing is ahead of it, and KubeBlocks does not start on it.
	notBegun
	expansionFailed
	// heldUp: a pod or Job that another object owns does not get on, such as that of the Backup which the request made.
	heldUp
	standingStill
)

type observation struct {
	machine.Scope
	work
	obstacle obstacle
	// ahead is the request that this one is queued behind.
	ahead work
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if request, is := f.(*store.Request); is && (!request.Ended() || request.Phase == kubeblocks.Failed) {
		return []model.ID{{Key: store.KeyOf(request)}}
	}
	return nil
}

// expectedToFail holds for berth's own rebuild of a replica that cannot start by itself. Its move tells how things stand.
func expectedToFail(v *view.View, request *store.Request) bool {
	if request.MadeFor == "" || len(request.Rebuilds) == 0 {
		return false
	}
	pod := store.Get[*store.Pod](v.Snap, request.Namespace, request.Rebuilds[0].Instance)
	return pod != nil && pod.Owner != nil && pod.Created >= request.Created &&
		copies.GroupOf(v, pod.Namespace, pod.Owner.Name).Engine.FailsAtFirst
}

func observe(v *view.View) observation {
	request := store.Get[*store.Request](v.Snap, v.ID.Namespace, v.ID.Name)
	if request == nil || v.ID.Part != "" {
		return observation{}
	}
	o := observation{Scope: machine.Scope{Interest: machine.Followed}, work: workOf(v, request)}
	o.Link(store.KindRequest, request.Namespace, request.Name)
	o.Link(store.KindCluster, request.Namespace, request.Cluster)
	switch {
	case request.Phase == kubeblocks.Failed && failedLately(v, request) && !expectedToFail(v, request):
		o.obstacle, o.Wait = failed, model.WaitFor(request.Completed, wording.UntilPersonMends)
	case request.Ended():
	case !kubeblocks.Begun(request):
		o = o.waitingToBegin(v)
	default:
		o = o.underWay(v)
	}
	if o.obstacle == none && (o.spokenFor || hasOwnMachine(v, request)) && !request.Ended() {
		o.Interest = machine.Dormant
	}
	return o
}

func hasOwnMachine(v *view.View, request *store.Request) bool {
	restoring := request.Type == "Restore" && kubeblocks.GatherRestore(v.Snap, request.Namespace, request.Cluster) != nil
	return restoring || len(request.Rebuilds) > 0
}

// failedLately holds until the failure is old, or somebody has tried again.
func failedLately(v *view.View, request *store.Request) bool {
	requests := store.OfCluster[*store.Request](v.Snap, request.Namespace, request.Cluster)
	retried := slices.ContainsFunc(requests, func(other *store.Request) bool {
		return other.Type == request.Type && other.Created > request.Created
	})
	return !retried && !request.Deleting && !v.Elapsed(cmp.Or(request.Completed, request.Created), failureShownFor)
}

func (o observation) underWay(v *view.View) observation {
	o.Wait = o.awaited()
	switch {
	case hasOwnMachine(v, o.request):
	case o.cannotExpand(v):
		o.obstacle = expansionFailed
	case o.spokenFor:
	case o.held():
		o.obstacle, o.Pod = heldUp, o.troubled
	case o.standsStill(v):
		o.obstacle = standingStill
	}
	return o
}
