package request

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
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

// work is a request with what it waits for.
type work struct {
	request *store.Request
	pods    []*store.Pod
	jobs    []*store.Job
	// troubled is a pod, and stall any other sign, that holds it up. spokenFor is whether another machine tells of that.
	troubled  *store.Pod
	stall     diagnose.Stall
	spokenFor bool
	// expanding is a claim that has yet to grow.
	expanding *store.Claim
}

func opens(_ *store.Snapshot, f store.Fact) []model.ID {
	if request, is := f.(*store.Request); is && (!request.Ended() || request.Phase == kubeblocks.Failed) {
		return []model.ID{{Key: store.KeyOf(request)}}
	}
	return nil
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
	case request.Phase == kubeblocks.Failed && failedLately(v, request):
		o.obstacle, o.Wait = failed, model.WaitFor(request.Completed, "a person, since it has failed")
	case request.Ended():
	case !begun(request):
		o = o.waitingToBegin(v)
	default:
		o = o.underWay(v)
	}
	if o.obstacle == none && (o.spokenFor || hasOwnMachine(v, request)) && !request.Ended() {
		o.Interest = machine.Dormant
	}
	return o
}

func begun(request *store.Request) bool {
	return request.Phase != "" && request.Phase != "Pending" && request.Phase != kubeblocks.Creating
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

func workOf(v *view.View, request *store.Request) work {
	w, namespace := work{request: request}, request.Namespace
	concerned := func(labels store.Labels) bool {
		return len(request.Parts) == 0 || slices.Contains(request.Parts, kubeblocks.PartOf(labels))
	}
	w.pods = lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, request.Cluster), func(pod *store.Pod) bool {
		return kubeblocks.IsDatabasePod(pod) && concerned(pod.Labels)
	})
	if request.Ended() || !begun(request) {
		return w
	}
	// A backup, and the copy of data for a new replica, run as Jobs of the cluster.
	w.jobs = slices.Concat(store.OwnedBy[*store.Job](v.Snap, request.UID), store.OfCluster[*store.Job](v.Snap, namespace, request.Cluster))
	w.jobs = lists.Filter(w.jobs, func(job *store.Job) bool { return !job.Finished && job.Created >= request.Created })
	w.expanding = expanding(v, request)
	for _, job := range w.jobs {
		pods := store.OwnedBy[*store.Pod](v.Snap, job.UID)
		if w.troubled, w.stall = lists.Find(pods, (*store.Pod).Stuck), diagnose.StallOfJob(v, job); w.held() {
			w.spokenFor = job.Owner.Is(request)
			return w
		}
	}
	helpers := lists.Filter(store.OwnedBy[*store.Pod](v.Snap, request.UID), func(pod *store.Pod) bool { return !pod.Finished() })
	awaited := lists.Filter(w.pods, func(pod *store.Pod) bool {
		return kubeblocks.Concerns(request, kubeblocks.PartOf(pod.Labels)) || len(request.Rebuilds) > 0
	})
	w.troubled = diagnose.Troubled(v, slices.Concat(helpers, awaited))
	for _, workload := range store.OfCluster[*store.Workload](v.Snap, namespace, request.Cluster) {
		if !w.held() && kubeblocks.Concerns(request, kubeblocks.PartOf(workload.Labels)) {
			w.stall = diagnose.StallOfWorkload(v, workload)
		}
	}
	w.spokenFor = w.held() && (w.troubled == nil || w.troubled.Stuck() || kubeblocks.IsDatabasePod(w.troubled))
	return w
}

func (w work) held() bool { return w.troubled != nil || w.stall.Found() }

// expanding returns a claim that an expansion waits for, one that reports an error first.
func expanding(v *view.View, request *store.Request) *store.Claim {
	if request.Type != "VolumeExpansion" {
		return nil
	}
	claims := store.OfCluster[*store.Claim](v.Snap, request.Namespace, request.Cluster)
	claims = lists.Filter(claims, func(claim *store.Claim) bool {
		return claim.Resize != "" || claim.Capacity > 0 && claim.Capacity < claim.Bytes
	})
	for _, key := range request.Pending {
		if claim, isClaim := v.Snap.Get(key).(*store.Claim); isClaim {
			claims = append(claims, claim)
		}
	}
	if len(claims) == 0 {
		return nil
	}
	return cmp.Or(lists.Find(claims, func(claim *store.Claim) bool { return refusesToGrow(v, claim) }), claims[0])
}

var resizeFailures = []string{"VolumeResizeFailed", "FileSystemResizeFailed"}

func refusesToGrow(v *view.View, claim *store.Claim) bool {
	says := func(word string) bool {
		return strings.Contains(claim.Resize, word) || strings.Contains(claim.LastWord.Reason, word)
	}
	return says("Error") || says("Infeasible") || says("Failed") || diagnose.Warning(v, claim, resizeFailures...) != nil
}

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

// stuck reports whether a request that others wait for is not getting on.
func (w work) stuck(v *view.View) bool {
	if !begun(w.request) {
		return doesNotBegin(v, w.request)
	}
	return w.held() || w.cannotExpand(v) || w.standsStill(v)
}

func (w work) cannotExpand(v *view.View) bool {
	return w.expanding != nil && refusesToGrow(v, w.expanding) && v.Elapsed(w.startedAt(), diagnose.FailingFor)
}

func (w work) startedAt() store.Seconds { return max(w.request.Created, w.request.Started) }

func (w work) lastProgress() store.Seconds {
	return max(w.startedAt(), w.request.LastWord.At, kubeblocks.LastChange(w.pods))
}

// standsStill holds when nothing has changed for long. A Job or a Backup that is at work may take any time.
func (w work) standsStill(v *view.View) bool {
	request := w.request
	backingUp := slices.ContainsFunc(store.BackupsOf(v.Snap, request.Namespace, request.Cluster), func(backup *store.Backup) bool {
		return backup.Phase == kubeblocks.Running && !backup.Continuous && backup.Created >= request.Created
	})
	helping := slices.ContainsFunc(store.OwnedBy[*store.Pod](v.Snap, request.UID), (*store.Pod).Occupies)
	return len(w.jobs) == 0 && !backingUp && !helping && v.Elapsed(w.lastProgress(), diagnose.SilentFor)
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

// awaited names the first thing that a request under way is seen to wait for.
func (w work) awaited() model.Wait {
	unready := cmp.Or(w.troubled, lists.Find(w.pods, func(pod *store.Pod) bool { return !pod.Ready || pod.Deleting }))
	switch {
	case w.expanding != nil:
		return model.WaitFor(w.startedAt(), "the claim %s to grow", w.expanding.Name)
	case unready != nil:
		return kubeblocks.WaitOf(unready)
	case len(w.jobs) > 0:
		return model.WaitFor(w.jobs[0].Created, "Job %s to finish", w.jobs[0].Name)
	case len(w.request.Pending) > 0:
		return model.WaitFor(w.lastProgress(), "KubeBlocks to finish with %s %s", w.request.Pending[0].Kind, w.request.Pending[0].Name)
	}
	return model.WaitFor(w.lastProgress(), "KubeBlocks to finish")
}
