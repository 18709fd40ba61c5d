package rebuild

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// leftPin is one entry of an InstanceSet's pins, or the unbound pod that waits on it, that no running rebuild wants.
type leftPin struct {
	hostname string
	// listed is whether the InstanceSet still has the entry, and waiting whether an unschedulable pod was made with it.
	listed, waiting bool
	// claimed is whether it is known to be a rebuild's; from is that request, if it still exists.
	claimed bool
	from    *store.Request
	// running is an unfinished rebuild of another instance of the component.
	running *store.Request
}

func observePin(v *view.View) observation {
	workload := store.Get[*store.Workload](v.Snap, v.ID.Namespace, v.ID.Name)
	if workload == nil || workload.Deleting {
		return observation{}
	}
	cluster, name := workload.Labels.Get(store.LabelCluster), v.ID.Part
	requests := store.OfCluster[*store.Request](v.Snap, v.ID.Namespace, cluster)
	o := observation{Rebuild: kubeblocks.Rebuild{Workload: workload}, ended: true}
	o.Scope = machine.Scope{Interest: machine.Followed, Notes: v.History.Notes}
	o.Link(store.KindCluster, v.ID.Namespace, cluster)
	o.Link(store.KindWorkload, v.ID.Namespace, workload.Name)
	pin := &leftPin{running: lists.Find(requests, func(request *store.Request) bool { return kubeblocks.Rebuilds(request, workload) })}
	if name == "" {
		return o.malformed(pin.running)
	}
	if pod := store.Get[*store.Pod](v.Snap, v.ID.Namespace, name); pod != nil && !pod.Deleting {
		o.Pod = pod
	}
	pin.hostname, pin.listed = workload.Pins[name]
	if pin.waiting = o.Pod != nil && kubeblocks.WaitsOnPin(o.Pod, workload); pin.waiting {
		pin.hostname, o.Replacement = kubeblocks.PinOf(o.Pod, workload), o.Pod
	}
	if !pin.listed && !pin.waiting {
		return o.released(v)
	}
	entry, from := claimant(v, workload, requests, pin.hostname)
	if pin.claimed, pin.from = entry != nil, from; pin.claimed {
		o.Notes.Pin = entry
	}
	rebuilding := kubeblocks.RebuildOf(v.Snap, v.ID.Namespace, cluster, name) != nil || pin.running != nil && !pin.waiting
	switch {
	case workload.PinsUnreadable, rebuilding, isOfMove(v, cluster, name):
		o.Interest = machine.Dormant
	case workload.InstanceAPI:
		o.obstacle, o.Wait = pinRejected, model.WaitFor(0, wording.Awaited{Name: name, Step: wording.ToBeUnpinnedByHand})
	case !pin.waiting && o.stillOfUse(v, pin):
		o.Interest = machine.Dormant
	default:
		return o.left(name, pin)
	}
	return o
}

// isOfMove reports whether a recorded move looks after the pin of a pod.
func isOfMove(v *view.View, name, pod string) bool {
	cluster := store.Get[*store.Cluster](v.Snap, v.ID.Namespace, name)
	return cluster != nil && cluster.Move != nil && (cluster.Move.Pod == pod || cluster.Move.Spare == pod)
}

func (o observation) left(pod string, pin *leftPin) observation {
	if o.leftPin = pin; !pin.waiting {
		o.Wait = model.WaitFor(0, wording.Awaited{Name: pod, Step: wording.ToBeUnpinned})
	}
	if !pin.claimed {
		if pin.waiting {
			o.obstacle = pinUnclaimed
		}
		return o
	}
	if pin.from != nil {
		o.Chain = append([]store.Key{store.KeyOf(pin.from)}, o.Chain...)
	}
	o.LedgerOn, o.Entry = o.Workload, *o.Notes.Pin
	o.misplaced, o.pinRight = pin.waiting, !pin.listed
	return o
}

func (o observation) malformed(running *store.Request) observation {
	switch {
	case !o.Workload.PinsUnreadable:
		o.Interest = machine.Gone
	case running != nil:
		o.Interest = machine.Dormant
	default:
		o.obstacle, o.Wait = pinsMalformed, model.WaitFor(0, wording.UntilPinsCorrected)
	}
	return o
}

// released stays with a pod that berth has freed of its pin, until it is seen on a node.
func (o observation) released(v *view.View) observation {
	if h := v.History; !h.Repairing || h.LastVerb != model.DeletePod || v.Passed(h.LastEnded.Add(model.StallAfter)) {
		return observation{}
	}
	o.LedgerOn, o.Entry = o.Workload, store.Entry{Request: types.UID(v.History.Request)}
	if o.Replacement = o.Pod; o.Pod == nil {
		o.Wait = model.WaitFor(0, wording.Awaited{Name: v.ID.Part, Step: wording.ToBeMadeAgain})
	}
	o.ended = o.Pod == nil && o.Workload.Revisions[v.ID.Part] == "" || o.Pod != nil && o.Pod.Node != ""
	return o
}

// claimant finds the rebuild that a pin is from: a request that still exists, one that berth saw, or a recent one in the ledger.
func claimant(v *view.View, workload *store.Workload, requests []*store.Request, hostname string) (*store.Entry, *store.Request) {
	pod := v.ID.Part
	newestFirst := func(a, b *store.Request) int { return cmp.Compare(b.Created, a.Created) }
	for _, request := range slices.SortedStableFunc(slices.Values(requests), newestFirst) {
		for _, item := range request.Rebuilds {
			if kubeblocks.ReplacementName(item) != pod || item.Target == "" {
				continue
			}
			if target := v.Node(item.Target); item.Target == hostname || target != nil && target.Hostname() == hostname {
				return &store.Entry{Request: request.UID, Pod: pod, Node: hostname}, request
			}
		}
	}
	if seen := v.History.Pin; seen != nil && seen.Node == hostname {
		return seen, nil
	}
	for _, name := range slices.Sorted(maps.Keys(workload.Ledger.Operations)) {
		entry := workload.Ledger.Operations[name]
		if entry.Pod == pod && entry.Node == hostname && !v.Elapsed(entry.At, v.Settings.StaleAfter) {
			return &store.Entry{Request: entry.Request, Pod: pod, Node: hostname}, nil
		}
	}
	return nil, nil
}

// stillOfUse holds for an entry that KubeBlocks is about to use or to clear, or that a move is counting on.
func (o observation) stillOfUse(v *view.View, pin *leftPin) bool {
	switch pod := o.Pod; {
	case pod == nil:
		return o.Workload.Revisions[v.ID.Part] != "" && !o.Workload.Paused
	case pod.Node == pin.hostname, pod.Node == "" && !pod.Stuck():
		return true
	}
	return v.Settings.MoveStarted && o.leftElsewhere(v, pin) && (pin.from.Approved || !v.Elapsed(pin.from.Created, v.Settings.StaleAfter))
}

// leftElsewhere holds if a request that succeeded has left the pod on another node than the pin's.
func (o observation) leftElsewhere(v *view.View, pin *leftPin) bool {
	if pin.from == nil || pin.from.Phase != kubeblocks.Succeed || o.Pod == nil {
		return false
	}
	node := v.Node(o.Pod.Node)
	return node != nil && node.Hostname() != pin.hostname && madeFor(v, o.Workload, pin.from, o.Pod)
}

// releaseUnusedPin handles Requested, which is where a pin stands that no pod waits on.
func releaseUnusedPin(v *view.View, o observation) model.Plan {
	pin := o.leftPin
	switch {
	case pin == nil:
		return model.Plan{}
	case !pin.claimed:
		return explainUnclaimed(v, o)
	}
	p := model.Warning(model.PinAbandoned, wording.PinAbandoned{Workload: o.Workload, Pod: v.ID.Part, Hostname: pin.hostname, From: pin.from})
	p = release(p, o, repair.ReleasePin(o.Workload, v.ID.Part), wording.ReleasePin)
	if o.leftElsewhere(v, pin) {
		return p.After(repair.ManagerGrace) // a person who moves the pod writes this very pin, just before deleting it
	}
	return p
}

// freeOfPin takes one step in ridding an unschedulable pod of a pin whose request has ended.
func freeOfPin(v *view.View, o observation, next *model.Write) model.Plan {
	pod, pin, u := o.Pod, o.leftPin, diagnose.Examine(v, o.Pod)
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	cause := wording.HeldByLeftPin{Pod: pod, Hostname: pin.hostname, From: pin.from}
	if nodes := v.NodesLabelled(pin.hostname); len(nodes) > 0 {
		cause.Objection = new(diagnose.Objection(pod.Namespace, v.Check(v.World(), pod, nodes[0].Name)))
	}
	p := u.Cause().Because(model.PinAbandoned, cause)
	if fits := v.Fits(v.World(), kubeblocks.Remade(pod, o.Workload)); !fits.Any() {
		return p.Refuse(model.DatabaseWouldNotFit, wording.Obstructed{What: wording.UnfitWithoutPin, By: diagnose.Obstacles(pod.Namespace, fits)})
	}
	if o.Workload.Paused {
		return repair.UpdateHeld(p, pod, o.Workload)
	}
	return release(p, o, next, wording.ReleasePinAndDelete)
}

func release(p model.Plan, o observation, next *model.Write, how model.Phrase) model.Plan {
	if running := o.leftPin.running; running != nil {
		return p.Explain(model.Undecided, wording.PinsKeptDuring{Request: running})
	}
	if o.Pod != nil {
		next.RestsOn(o.Pod)
	}
	return p.Repair(repair.WhileNoRebuild(next, o.Workload), repair.Repin, how)
}

func explainUnclaimed(v *view.View, o observation) model.Plan {
	name, pin := v.ID.Part, o.leftPin
	var commands []model.Command
	if pin.listed {
		commands = append(commands, kubectl.Unpin(o.Workload, name))
	}
	if !pin.waiting {
		return model.Warning(model.PinUnclaimed, wording.PinUnclaimed{Workload: o.Workload, Pod: name, Hostname: pin.hostname}).
			Explain(model.NeedsPerson, wording.PinMayBeWanted).Also(wording.ReleaseIfUnwanted).Run(commands...)
	}
	u := diagnose.Examine(v, o.Pod)
	p := u.Cause().Because(model.PinUnclaimed, wording.HeldByUnclaimedPin{Pod: name, Hostname: pin.hostname, Obstacles: u.Obstacles()}).
		Explain(model.NeedsPerson, wording.PinMayBeWanted)
	if fits := v.Fits(v.World(), kubeblocks.Remade(o.Pod, o.Workload)); !fits.Any() {
		return p.Also(wording.Obstructed{What: wording.UnfitWithoutPin, By: diagnose.Obstacles(o.Pod.Namespace, fits)})
	}
	return p.Also(wording.ReleaseAndDeleteIfUnwanted).Run(append(commands, kubectl.Delete(o.Pod))...)
}
