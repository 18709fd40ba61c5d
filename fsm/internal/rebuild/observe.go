package rebuild

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// obstacle is the most pressing thing that is seen to be in a rebuild's way.
type obstacle int

const (
	none obstacle = iota
	pinsMalformed
	// pinRejected: the workload has enableInstanceAPI, and halts on a pin.
	pinRejected
	// pinMisnamed: KubeBlocks has foreseen the wrong name for the successor of a templated instance.
	pinMisnamed
	// pinUnclaimed: an unschedulable pod waits on a pin that no known rebuild asked for.
	pinUnclaimed
	helperFailed
	helperUnschedulable
	targetUnfit
	// peersInTheWay: the replacement is pinned, and fits its target once other rebuilt pods have left for theirs.
	peersInTheWay
	oldPodOnDeadNode
	noNewPod
	replacementUnschedulable
	// volumeLost: the claim was made again without the rebuilt volume.
	volumeLost
	oldPodRemains
	// instanceMissing: the request names a pod that does not exist.
	instanceMissing
	// backupMissing: it names a Backup that does not exist.
	backupMissing
	// podStalled: the helper or the replacement does not get on, for another reason than the scheduler's.
	podStalled
	standingStill
)

type observation struct {
	machine.Scope
	// Rebuild has no Request for a pin that has outlived it.
	kubeblocks.Rebuild
	obstacle obstacle
	// ended is whether nothing more is wanted of the operation.
	ended bool
	// misplaced is whether the replacement is not, or will not come, where it should; pinRight is whether the next one would.
	misplaced, pinRight bool
	// pinSpent is whether the replacement is on target, and KubeBlocks will never clear its pin.
	pinSpent bool
	// onTarget is the target's verdict on the pod that is to run there.
	onTarget targetVerdict
	// peers must leave before the replacement fits its target.
	peers   []peer
	stall   diagnose.Stall
	leftPin *leftPin
}

// targetVerdict is a pod with no pin, the world that it will meet, and what the target has against it there.
type targetVerdict struct {
	pod   *store.Pod
	world placement.World
	fit   placement.Fit
}

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	var ids []model.ID
	switch f := f.(type) {
	case *store.Request:
		for _, item := range f.Rebuilds {
			ids = append(ids, model.ID{Key: store.KeyOf(f), Part: item.Instance})
		}
	case *store.Workload:
		for pod := range f.Pins {
			ids = append(ids, model.ID{Key: store.KeyOf(f), Part: pod})
		}
		if f.PinsUnreadable {
			ids = append(ids, model.ID{Key: store.KeyOf(f)})
		}
	case *store.Pod:
		if kubeblocks.IsDatabasePod(f) {
			return opensByPod(snap, f)
		}
	}
	return ids
}

func opensByPod(snap *store.Snapshot, pod *store.Pod) []model.ID {
	var ids []model.ID
	if pod.Stuck() && pod.Spec.NodeSelector[corev1.LabelHostname] != "" {
		ids = append(ids, model.ID{Key: store.Key{Kind: store.KindWorkload, Namespace: pod.Namespace, Name: pod.Owner.Name}, Part: pod.Name})
	}
	// The request may have been seen to end before its pod was seen at all.
	for _, request := range store.OfCluster[*store.Request](snap, pod.Namespace, pod.Cluster()) {
		for _, item := range request.Rebuilds {
			if kubeblocks.ReplacementName(item) == pod.Name {
				ids = append(ids, model.ID{Key: store.KeyOf(request), Part: item.Instance})
			}
		}
	}
	return ids
}

func observe(v *view.View) observation {
	if v.ID.Kind == store.KindWorkload {
		return observePin(v)
	}
	request := store.Get[*store.Request](v.Snap, v.ID.Namespace, v.ID.Name)
	if request == nil {
		return observation{}
	}
	item := lists.Find(request.Rebuilds, func(item store.RebuildItem) bool { return item.Instance == v.ID.Part })
	if item.Instance == "" {
		return observation{}
	}
	o := observation{Rebuild: kubeblocks.GatherRebuild(v, request, item), ended: !kubeblocks.Unfinished(request, item)}
	o.Scope = scopeOf(v, o.Rebuild)
	moving := !v.Passed(moveEnds(v, o.Workload, request, kubeblocks.ReplacementName(item)))
	switch {
	case !o.ended:
		o = o.inProgress(v).orStalled(v)
	case reportedDone(v, o.Rebuild) && !o.OnTarget() && (o.Replacement.Started || moving):
		// KubeBlocks never checks that a rebuild which succeeded went to its target.
		o = o.offTarget(v)
	case o.Succeeded() && !moving && (o.Replacement == nil || !o.Replacement.Started) && !o.OnTarget() &&
		!v.Elapsed(request.Completed, model.LongPatience):
		// The informer of pods may be behind. What has been told is remembered until it has caught up.
		o.Interest = machine.Dormant
	}
	o.Wait = o.awaited(v)
	if landed := o.OnTarget() && o.Replacement.Started; moving && !landed {
		o.ended = false
	}
	return o
}

func scopeOf(v *view.View, r kubeblocks.Rebuild) machine.Scope {
	namespace := r.Request.Namespace
	s := machine.Scope{Interest: machine.Followed, LedgerOn: r.Request, Entry: store.Entry{Request: r.Request.UID}}
	s.Link(store.KindRequest, namespace, r.Request.Name)
	s.Link(store.KindCluster, namespace, r.Request.Cluster)
	s.Affects = []store.Key{{Kind: store.KindPod, Namespace: namespace, Name: r.Item.Instance}}
	if r.Workload != nil {
		s.LedgerOn, s.Affects = r.Workload, append(kubeblocks.ComponentKeys(namespace, r.Workload.Name), s.Affects...)
	}
	if r.Target != nil {
		s.Entry.Pod, s.Entry.Node = kubeblocks.ReplacementName(r.Item), r.Target.Hostname()
	}
	switch {
	case r.Replacement != nil, r.Item.InPlace && r.HandedOver():
		if s.Pod = r.Replacement; s.Pod == nil && kubeblocks.Unfinished(r.Request, r.Item) {
			s.Pod, s.Notes.HandedOver = r.Old, v.History.HandedOver
		}
		if r.Workload != nil {
			s.Link(store.KindWorkload, namespace, r.Workload.Name)
		}
	case r.HelperRestore != nil:
		s.Link(store.KindRestore, namespace, r.HelperRestore.Name)
		if s.Pod = r.Helper; r.Helper != nil {
			s.Link(store.KindJob, namespace, r.Helper.Owner.Name)
		}
	default:
		s.Pod = r.Helper
	}
	return s
}

// inProgress looks for what is in the way of a rebuild that KubeBlocks is at work on.
func (o observation) inProgress(v *view.View) observation {
	if o.obstacle = o.pinObstacle(); o.obstacle != none {
		return o
	}
	switch {
	case o.OnTarget():
		return o.arrived(v)
	case o.Replacement != nil && o.Item.Target != "":
		return o.offTarget(v)
	case o.Replacement != nil && o.Replacement.Stuck() && !o.onlyAwaitsClaims(v):
		o.obstacle = replacementUnschedulable
	case o.Replacement != nil:
	case o.Item.InPlace && o.HandedOver():
		return o.handingOver(v)
	default:
		return o.preparing(v)
	}
	return o
}

// pinObstacle finds a target that this release or workload cannot honour. berth never writes a pin there.
func (o observation) pinObstacle() obstacle {
	switch {
	case o.Workload != nil && o.Workload.PinsUnreadable:
		return pinsMalformed
	case o.Item.Target == "", o.OnTarget() && (o.Workload == nil || o.Workload.Pins[o.Replacement.Name] == ""):
		return none
	case o.Workload != nil && o.Workload.InstanceAPI:
		return pinRejected
	case o.Item.NewPod == "" || o.Old == nil:
		return none
	}
	if template := kubeblocks.TemplateOf(o.Old); template != "" && !strings.Contains(o.Item.NewPod, "-"+template+"-") {
		return pinMisnamed
	}
	return none
}

func (o observation) preparing(v *view.View) observation {
	if o.Helper != nil && o.Helper.Phase == corev1.PodFailed && o.Helper.Owner.Is(o.Request) {
		o.obstacle = helperFailed
		return o
	}
	// Once the helper has run, KubeBlocks is swapping the claims, and they prove nothing until the new pod exists.
	if o.Item.Target != "" && o.Old != nil && !o.HelperHasRun() {
		pod, world := o.Successor(v)
		fit := o.CheckTarget(v, world, pod)
		fit.Blockers = lists.Filter(fit.Blockers, func(b placement.Blocker) bool { return !view.Everywhere(b) })
		if o.onTarget = (targetVerdict{pod, world, fit}); !fit.OK() {
			o.obstacle = targetUnfit
			return o
		}
	}
	if o.Helper != nil && o.Helper.Stuck() {
		o.obstacle = helperUnschedulable
	}
	return o
}

func (o observation) handingOver(v *view.View) observation {
	if o.Notes.HandedOver.IsZero() {
		o.Notes.HandedOver = v.Now
	}
	switch {
	case o.Old != nil && o.Old.Deleting && o.Old.Node != "" && !v.NodeReady(o.Old.Node):
		o.obstacle = oldPodOnDeadNode
	case v.Passed(o.handedOverAt(v).Add(model.StallAfter)):
		o.obstacle = noNewPod
	}
	return o
}

// handedOverAt dates the wait for a new pod by the objects, so that a fresh look agrees with the daemon:
// by the new claims, the old pod's deletion, or berth's own last attempt. With none of them it is when berth first saw it.
func (o observation) handedOverAt(v *view.View) time.Time {
	var at store.Seconds
	if o.Old != nil {
		at = o.Old.DeletedAt
	}
	for _, claim := range kubeblocks.ClaimsOfInstance(v, o.Request.Namespace, o.Request.Cluster, o.Item.Instance) {
		if claim.Created >= o.Request.Created {
			at = max(at, claim.Created)
		}
	}
	if at == 0 {
		return o.Notes.HandedOver
	}
	return max(at, o.Recorded(v.ID).At).Time()
}
