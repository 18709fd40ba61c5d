package fsm

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

func pinAction(verb Verb, workload *store.Workload, pod, hostname string) *Action {
	action := newAction(verb, workload)
	action.Pod, action.Node, action.slot = pod, hostname, pod
	return action
}

// planOffTarget decides about a replacement that is not on its target.
func (r *rebuild) planOffTarget() plan {
	pod, world := r.replacement, r.settledClaims()
	selects := pod.Spec.NodeSelector[corev1.LabelHostname]
	if pod.Node == "" && selects != "" && !pod.Stuck() && (r.target == nil || selects == r.target.Hostname()) {
		return plan{} // it is pinned, and the scheduler has yet to judge it
	}
	unpinned := pinned(pod, "")
	if r.workload != nil {
		unpinned = remade(pod, r.workload)
	}
	fit := r.checkTarget(world, unpinned)
	switch {
	case pod.Node != "" && pod.Started:
		r.astray = true
		return r.planStarted(fit)
	case slices.ContainsFunc(fit.Blockers, everywhere):
		d := r.targetUnfit(world, unpinned, fit).Diagnosis
		d.Commands = nil
		return explain(d, Undecided, "No other node would help. KubeBlocks may still be swapping the claims.")
	case !fit.OK():
		return r.targetUnfit(world, unpinned, fit)
	case pod.Node == "" && selects == r.target.Hostname():
		p, _ := r.examine(pod).beyondBerth() // with its claims still binding, there is nothing to say
		return p
	case pod.Node == "" && selects == "" && len(r.survey(world, pod).fitting()) == 1:
		return plan{} // it can go nowhere else
	}
	r.astray = true
	d := r.pinLost(selects)
	if p := r.mayRepin(d); p.Diagnosis != nil {
		return p
	}
	return r.repin(d, DeletePod, "pin it to the target again and delete the pod, which has not started")
}

// settledClaims returns the world as it will be when the replacement's claims have bound: one that names a volume
// has that, and one that is selected for a node has a volume there.
func (r *rebuild) settledClaims() placement.World {
	world := r.world()
	for _, claim := range r.claimsOf(r.replacement) {
		if node := r.node(claim.SelectedNode); !claim.Bound && claim.Volume == "" && node != nil {
			world = world.Provisioned(claim, node)
		} else if !claim.Bound && claim.Volume != "" {
			bound := *claim
			bound.Bound = true
			world = world.WithClaim(&bound)
		}
	}
	return world
}

func (r *rebuild) pinLost(selects string) *Diagnosis {
	pod := r.replacement
	if selects == r.target.Name && selects != r.target.Hostname() {
		d := blocked(HostnameMismatch, "Pod %s is pinned to the hostname %s, which is the target's name, but that node's hostname label is %s.", pod.Name, selects, r.target.Hostname())
		d.Origin = fmt.Sprintf("KubeBlocks copies the targetNodeName of OpsRequest %s into a hostname selector as it is.", r.request.Name)
		d.Nodes = groupsOf(pod.Namespace, r.survey(r.world(), pod).sets())
		return d
	}
	d := blocked(PinLost, "Pod %s was made without its pin to the target, %s.", pod.Name, r.target.Name)
	d.Origin = "KubeBlocks clears a pin as soon as any pod of that name is on the target, even the old one."
	return d
}

// mayRepin refuses where a pin would not work, or the pod could not be made again.
func (r *rebuild) mayRepin(d *Diagnosis) plan {
	pod, hostname := r.replacement, r.target.Hostname()
	switch node := r.node(pod.Node); {
	case r.item.Unpinned || r.workload == nil || r.workload.InstanceAPI:
		d.Origin = ""
		return refuse(d, PinUnsupported, "Releases up to 0.9.0, and workloads with enableInstanceAPI, take no pin, so berth writes none. Upgrade, or use a node selector.")
	case r.workload.PinsUnreadable:
		return pinsMalformed(r.workload)
	case r.workload.Paused || r.workload.Deleting:
		return refuse(d, UpdateHeld, "InstanceSet %s is paused or going, so it would not make the pod again.", r.workload.Name)
	case hostname == "" || hostname != r.target.Name && len(r.nodesLabelled(hostname)) > 1:
		return refuse(d, PinUnsupported, "A pin works by the hostname label, and node %s has none of its own.", r.target.Name)
	case pod.Node != "" && (node == nil || !node.Ready):
		return refuse(d, NodeUnreachable, "The pod is on %s, which is not Ready, so berth cannot know that it has not started there.", pod.Node)
	}
	return plan{}
}

// repin returns the next step: write the entry, see it come back through the informer, and only then remove the pod.
func (r *rebuild) repin(d *Diagnosis, remove Verb, how string) plan {
	pod := r.replacement
	if r.pinRight = r.workload.Pins[pod.Name] == r.target.Hostname(); !r.pinRight {
		return repair(d, r.writePin(), []Repair{Repin}, "%s", how)
	}
	next := newAction(remove, pod).restsOn(r.request, r.workload, r.target).restsOn(facts(r.claimsOf(pod))...)
	next.Node = pod.Node
	if node := r.node(pod.Node); node != nil {
		next.restsOn(node)
	}
	return repair(d, next, []Repair{Repin}, "%s", how)
}

// writePin races the pod's start. Meanwhile its claims bind and the scheduler binds it, and neither makes the pin less
// right, so the live check looks past just those changes.
func (r *rebuild) writePin() *Action {
	pod, claims, target := r.replacement, r.claimsOf(r.replacement), r.target.Name
	reads := []Read{{Key: store.KeyOf(pod)}}
	for _, claim := range claims {
		reads = append(reads, Read{Key: store.KeyOf(claim)})
	}
	return pinAction(WritePin, r.workload, pod.Name, r.target.Hostname()).restsOn(r.request, r.target).rechecking(func(live *store.Snapshot) error {
		now := store.Get[*store.Pod](live, pod.Namespace, pod.Name)
		if now == nil || now.UID != pod.UID || now.Deleting || now.Node == target || now.Started != pod.Started || now.Labels != pod.Labels {
			return fmt.Errorf("%s has changed", store.KeyOf(pod))
		}
		for _, claim := range claims {
			now := store.Get[*store.Claim](live, claim.Namespace, claim.Name)
			if now == nil || now.UID != claim.UID || now.Deleting || now.Lost || now.Volume != claim.Volume || now.SelectedNode != claim.SelectedNode {
				return fmt.Errorf("%s has changed", store.KeyOf(claim))
			}
		}
		return nil
	}, reads...)
}

// planStarted reports a replacement that runs on the wrong node, and moves it only if the user has asked for that.
func (r *rebuild) planStarted(fit placement.Fit) plan {
	pod := r.replacement
	d := blocked(WrongNode, "Pod %s was to be rebuilt on %s, but has started on %s.", pod.Name, r.item.Target, pod.Node)
	d.Origin = "KubeBlocks never checks where a rebuilt pod went."
	accept := ""
	if r.request.Ended() {
		accept = " To accept it where it is, delete the request."
	}
	switch {
	case !fit.OK():
		return explain(d, NeedsPerson, "It cannot be moved: the target %s.%s", objection(pod.Namespace, fit), accept)
	case !r.settings.MoveStarted:
		p := explain(d, NeedsPerson, "Moving it restarts the database, so berth does that only under --move-started.%s", accept)
		if refusal := r.mayRepin(&Diagnosis{}); refusal.Diagnosis == nil {
			pins := r.workload.Pins.Without(pod.Name)
			pins[pod.Name] = r.target.Hostname()
			p.Advice += " To move it yourself, switch over if it is the primary, then pin and delete it."
			p.Commands = []Command{annotate(store.KeyOf(r.workload), store.AnnotationPins+"="+pins.Annotation()), kubectl("delete", store.KeyOf(pod))}
		}
		return p
	}
	if p := r.mayRepin(d); p.Diagnosis != nil {
		return p
	}
	switch {
	case r.mayBePrimary(pod) || r.workload.Replicas < 2:
		return refuse(d, HoldsPrimaryRole, "berth never moves a primary, or the only replica. Switch over first.%s", accept)
	case !r.ended:
		return explain(d, Undecided, "berth decides once KubeBlocks has finished with it: data may still be loading.")
	case !slices.ContainsFunc(store.OwnedBy[*store.Pod](r.snap, r.workload.UID), func(peer *store.Pod) bool { return peer != pod && peer.Ready && !peer.Deleting }):
		return explain(d, Undecided, "berth decides once another replica is Ready.")
	case len(r.workload.PrimaryRoles) > 0 && !pod.Labels.Has(store.LabelRole):
		return explain(d, Undecided, "berth decides once the pod has a role, since it never moves a primary.")
	}
	if p := r.awaitApproval(d, "Moving it restarts the database"); p.Diagnosis != nil {
		return p
	}
	return r.repin(d, Evict, "pin it to the target and evict it, as its disruption budget allows")
}
