package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// followPin looks after one entry of an InstanceSet's pins, and the unbound pod that waits on it, once no running
// rebuild does. It shares the rebuild machine.
func followPin(s *scene) (*rebuild, interest) {
	r := &rebuild{scene: s, workload: store.Get[*store.Workload](s.snap, s.id.Namespace, s.id.Name), ended: true}
	if r.workload == nil || r.workload.Deleting {
		return nil, gone
	}
	cluster := r.workload.Labels.Get(store.LabelCluster)
	requests := store.OfCluster[*store.Request](s.snap, s.id.Namespace, cluster)
	running := find(requests, func(request *store.Request) bool { return rebuilds(request, r.workload) })
	s.link(store.KindCluster, s.id.Namespace, cluster)
	r.linkWorkload()
	if s.id.Part == "" {
		return r, r.followMalformed(running)
	}

	pod := store.Get[*store.Pod](s.snap, s.id.Namespace, s.id.Part)
	if pod != nil && !pod.Deleting {
		r.pod = pod
	}
	hostname, listed := r.workload.Pins[s.id.Part]
	waiting := r.pod != nil && waitsOnPin(r.pod, r.workload)
	if waiting {
		hostname, r.replacement = pinOf(r.pod, r.workload), r.pod
	}
	if !listed && !waiting {
		return r, r.followRelease()
	}
	tie, request := r.tie(requests, hostname)
	if tie != nil {
		s.memory.Pin = tie
	}
	switch {
	case r.workload.PinsUnreadable, s.rebuildOf(cluster, s.id.Part) != nil, running != nil && !waiting:
		return r, dormant
	case r.workload.InstanceAPI:
		s.plan = pinRejected(r.workload, s.id.Part)
	case !waiting && r.stillOfUse(request, hostname):
		return r, dormant
	case tie == nil:
		s.plan = r.planUnclaimed(hostname, waiting)
	default:
		if request != nil {
			s.chain = append([]store.Key{store.KeyOf(request)}, s.chain...)
		}
		s.ledgerOn, s.entry = r.workload, *tie
		s.plan = r.planAbandoned(request, running, hostname, waiting)
	}
	return r, followed
}

// waitsOnPin holds for an unschedulable pod that was pinned, unless another pin has since been written for its name.
func waitsOnPin(pod *store.Pod, workload *store.Workload) bool {
	hostname := pinOf(pod, workload)
	return pod.Stuck() && hostname != "" && cmp.Or(workload.Pins[pod.Name], hostname) == hostname
}

func (r *rebuild) followMalformed(running *store.Request) interest {
	switch {
	case !r.workload.PinsUnreadable:
		return gone
	case running != nil:
		return dormant
	}
	r.plan = pinsMalformed(r.workload)
	return followed
}

// followRelease stays with a pod that berth has freed of its pin, until it is seen on a node.
func (r *rebuild) followRelease() interest {
	if r.memory.WroteSince.IsZero() || !strings.HasPrefix(r.memory.Last, string(DeletePod)) || r.passed(r.memory.Ended.Add(stallAfter)) {
		return gone
	}
	r.ledgerOn, r.entry = r.workload, store.Entry{Request: types.UID(r.memory.Request)}
	r.replacement, r.ended = r.pod, r.pod == nil && r.workload.Revisions[r.id.Part] == "" || r.pod != nil && r.pod.Node != ""
	return followed
}

// rebuilds reports whether a request has not ended and names the component of a workload.
func rebuilds(request *store.Request, workload *store.Workload) bool {
	return !request.Ended() && request.Cluster == workload.Labels.Get(store.LabelCluster) &&
		slices.ContainsFunc(request.Rebuilds, func(item store.Rebuild) bool {
			return item.Part == workload.Labels.Get(store.LabelComponent) || strings.HasPrefix(item.Instance, workload.Name+"-")
		})
}

// tie finds the rebuild that a pin is from: a request that still exists, one that berth saw, or a recent one in the ledger.
func (r *rebuild) tie(requests []*store.Request, hostname string) (*store.Entry, *store.Request) {
	pod := r.id.Part
	for _, request := range slices.SortedStableFunc(slices.Values(requests), func(a, b *store.Request) int { return cmp.Compare(b.Created, a.Created) }) {
		for _, item := range request.Rebuilds {
			if replacementName(item) != pod || item.Target == "" {
				continue
			}
			if target := r.node(item.Target); item.Target == hostname || target != nil && target.Hostname() == hostname {
				return &store.Entry{Request: request.UID, Pod: pod, Node: hostname}, request
			}
		}
	}
	if seen := r.memory.Pin; seen != nil && seen.Node == hostname {
		return seen, nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.workload.Ledger.Operations)) {
		if entry := r.workload.Ledger.Operations[name]; entry.Pod == pod && entry.Node == hostname && !r.passed(entry.At.Time().Add(r.settings.StaleAfter)) {
			return &store.Entry{Request: entry.Request, Pod: pod, Node: hostname}, nil
		}
	}
	return nil, nil
}

// stillOfUse holds for an entry that KubeBlocks is about to use or to clear, or that a move is counting on.
func (r *rebuild) stillOfUse(request *store.Request, hostname string) bool {
	pod := r.pod
	switch {
	case pod == nil:
		return r.workload.Revisions[r.id.Part] != "" && !r.workload.Paused
	case pod.Node == hostname, pod.Node == "" && !pod.Stuck():
		return true
	}
	return r.settings.MoveStarted && r.misplacedBy(request, hostname) && (request.Approved || !r.olderThan(&request.Meta, r.settings.StaleAfter))
}

// misplacedBy holds if a request that succeeded has left the pod on another node than the pin's.
func (r *rebuild) misplacedBy(request *store.Request, hostname string) bool {
	if request == nil || request.Phase != "Succeed" || r.pod == nil {
		return false
	}
	node := r.node(r.pod.Node)
	return node != nil && node.Hostname() != hostname && r.madeFor(request, r.pod)
}

func (r *rebuild) planUnclaimed(hostname string, waiting bool) plan {
	name := r.id.Part
	d := &Diagnosis{Reason: PinUnclaimed, Cause: fmt.Sprintf("InstanceSet %s pins the next pod %s to the hostname %s, and no rebuild is known to have asked for that.", r.workload.Name, name, hostname)}
	var commands []Command
	if _, listed := r.workload.Pins[name]; listed {
		commands = append(commands, unpin(r.workload, name))
	}
	if waiting {
		k := r.examine(r.pod)
		d = k.diagnosis().because(PinUnclaimed, "Pod %s is pinned to the hostname %s, which no known rebuild asked for, and fits no node: %s.", name, hostname, obstacles(r.pod.Namespace, k.sets))
		commands = append(commands, kubectl("delete", store.KeyOf(r.pod)))
	}
	return explain(d, NeedsPerson, "A person may have written the pin, so berth leaves it. If nobody wants it, release it.").running(commands...)
}

// planAbandoned releases a pin whose request has ended, then replaces the unbound pod that waits on it.
func (r *rebuild) planAbandoned(request, running *store.Request, hostname string, waiting bool) plan {
	name, fate := r.id.Part, "a rebuild that has been deleted"
	if request != nil {
		fate = fmt.Sprintf("OpsRequest %s, which has ended (%s)", request.Name, cmp.Or(request.Phase, "-"))
	}
	d := &Diagnosis{Reason: PinAbandoned, Cause: fmt.Sprintf("InstanceSet %s still pins the next pod %s to the hostname %s, for %s.", r.workload.Name, name, hostname, fate)}
	how := "release the pin"
	if waiting {
		k := r.examine(r.pod)
		if p, beyond := k.beyondBerth(); beyond {
			return p
		}
		where := "to which no node answers"
		if nodes := r.nodesLabelled(hostname); len(nodes) > 0 {
			where = "whose node " + objection(r.pod.Namespace, r.check(r.world(), r.pod, nodes[0].Name))
		}
		d = k.diagnosis().because(PinAbandoned, "Pod %s waits on a pin to the hostname %s, %s, left by %s.", name, hostname, where, fate)
		r.astray, how = true, "release the pin and delete the pod, which never ran, for KubeBlocks to make it again unpinned"
		if fits := r.survey(r.world(), remade(r.pod, r.workload)); len(fits.fitting()) == 0 {
			return refuse(d, DatabaseWouldNotFit, "Without the pin it would fit no node either: %s.", obstacles(r.pod.Namespace, fits.sets()))
		}
		if r.workload.Paused {
			return refuse(d, UpdateHeld, "InstanceSet %s is paused, so it would not make the pod again.", r.workload.Name)
		}
	}
	if running != nil {
		return explain(d, Undecided, "berth releases no pin of this component while OpsRequest %s is unfinished.", running.Name)
	}
	next := pinAction(ReleasePin, r.workload, name, "")
	if _, listed := r.workload.Pins[name]; !listed {
		next, r.pinRight = deleteUnbound(r.pod, r.workload), true
	}
	if r.pod != nil {
		next.restsOn(r.pod)
	}
	workload := r.workload
	next.rechecking(func(live *store.Snapshot) error {
		for request := range store.All[*store.Request](live) {
			if rebuilds(request, workload) {
				return fmt.Errorf("OpsRequest %s is unfinished", request.Name)
			}
		}
		return nil
	}, Read{Key: store.Key{Kind: store.KindRequest, Namespace: workload.Namespace}})
	p := repair(d, next, []Repair{Repin}, "%s", how)
	if r.misplacedBy(request, hostname) {
		return p.after(managerGrace) // a person who moves the pod writes this very pin, just before deleting it
	}
	return p
}
