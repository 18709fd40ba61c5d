package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Move is one step in clearing a node.
type Move struct {
	Kind MoveKind `json:"kind"`
	// Object is the node for Cordon, and otherwise the pod.
	Object store.Key `json:"object"`
	// To is the target node of a rebuild, or the pod that takes over in a switchover. Without it the choice is not berth's.
	To      string        `json:"to,omitempty"`
	Command model.Command `json:"command"`
	// Request names the OpsRequest that Command creates, if it creates one, and Manifest is that request.
	Request  string          `json:"-"`
	Manifest json.RawMessage `json:"-"`
	// Why says, of a rebuild in place, why the replica does not get its successor first.
	Why string `json:"why,omitempty"`
}

func (m Move) by(request kubeblocks.Manifest) Move {
	m.Request, m.Manifest, m.Command = request.Name, request.JSON, request.Command()
	return m
}

// MoveKind says what a Move does.
type MoveKind string

const (
	// Cordon keeps new pods off the node.
	Cordon MoveKind = "Cordon"
	// Switchover hands the top role to another replica.
	Switchover MoveKind = "Switchover"
	// RebuildByScaleOut starts a new replica on the target, and removes the old one once that is available.
	RebuildByScaleOut MoveKind = "RebuildByScaleOut"
	// RebuildInPlace discards the replica's volumes, and makes new ones on the target.
	RebuildInPlace MoveKind = "RebuildInPlace"
	// Reschedule deletes the pod, which comes back on another node with its volumes.
	Reschedule MoveKind = "Reschedule"
)

// maxTargetsTried bounds how many nodes are forecast for one rebuild.
const maxTargetsTried = 16

// clearing is a list of moves while it is being put together.
type clearing struct {
	departure
	list []Move
	// world is as the moves so far leave it, and moved holds the node, if known, to which each pod has gone.
	world placement.World
	moved map[store.Key]string
	// scaledOut counts each Component's rebuilds by scale-out, since each takes the next name.
	scaledOut map[store.Key]int32
}

// moves plans the way off the node for each replica that has a safe one, and tells the others why they have none.
// Rebuilds come first, since a pod that is rescheduled might take the room on a target. A primary follows its standbys.
func (d departure) moves(replicas []Replica) []Move {
	p := &clearing{departure: d, world: d.closed, moved: map[store.Key]string{}, scaledOut: map[store.Key]int32{}}
	var rebuilt, rescheduled []*Replica
	for i := range replicas {
		switch r := &replicas[i]; {
		case p.refused(r):
		case r.Volume == nodeLocal:
			rebuilt = append(rebuilt, r)
		default:
			rescheduled = append(rescheduled, r)
		}
	}
	for _, r := range p.primariesLast(rebuilt) {
		p.rebuild(r)
	}
	p.reschedule(p.primariesLast(rescheduled))
	if len(p.list) > 0 && d.view.Node(d.node.Name) != nil && !d.node.Cordoned {
		p.list = slices.Insert(p.list, 0, Move{Kind: Cordon, Object: store.KeyOf(d.node), Command: kubectl.On("cordon", store.KeyOf(d.node))})
	}
	return p.list
}

func (p *clearing) primariesLast(replicas []*Replica) []*Replica {
	isPrimary := func(r *Replica) bool { return kubeblocks.ReplicasOf(p.view, r.pod).IsPrimary() }
	return slices.Concat(lists.Filter(replicas, func(r *Replica) bool { return !isPrimary(r) }), lists.Filter(replicas, isPrimary))
}

func (r *Replica) stays(why string, args ...any) bool {
	r.Unmoved = fmt.Sprintf(why, args...)
	return true
}

// refused applies the guards of every move.
func (p *clearing) refused(r *Replica) bool {
	if r.pod == nil {
		return r.stays("It has no pod. Start its cluster first.")
	}
	busy := lists.Find(store.OfCluster[*store.Request](p.view.Snap, r.Namespace, r.Cluster), func(request *store.Request) bool {
		return !request.Ended()
	})
	switch down := kubeblocks.ReplicasOf(p.view, r.pod).Unavailable(); {
	case p.untiedData(r) != "":
		return r.stays("Its data is in %s. berth knows no safe way to move that.", p.untiedData(r))
	case p.view.Node(p.node.Name) != nil && !p.node.Ready:
		return r.stays("The node is not Ready, and may come back. Bring it back, or delete the Node once you are sure that it is gone for good.")
	case kubeblocks.Halted(p.view.Snap, r.pod) != "":
		return r.stays("Its Cluster is %s, so KubeBlocks would not replace it.", kubeblocks.Halted(p.view.Snap, r.pod))
	case busy != nil:
		return r.stays("OpsRequest %s must end first.", busy.Name)
	case r.pod.Node != "" && len(down) > 0:
		return r.stays("Move nothing of this component while %s not available.", diagnose.Are(down))
	}
	return false
}

// switchover returns the move, if any, that must come before a replica's own. It reports false if there is none to be had.
func (p *clearing) switchover(r *Replica) ([]Move, bool) {
	replicas := kubeblocks.ReplicasOf(p.view, r.pod)
	if !replicas.IsPrimary() || replicas.Sole() {
		return nil, true
	}
	if !replicas.ProvenByEngine() {
		return nil, !r.stays(diagnose.Unproven)
	}
	component := p.componentOf(r.pod)
	candidate := lists.Find(replicas.Peers, func(peer *store.Pod) bool { return peer.Node != p.node.Name && replicas.CanTakeOver(peer) })
	allMoved := lists.Every(replicas.Peers, func(peer *store.Pod) bool { _, moved := p.moved[store.KeyOf(peer)]; return moved })
	if component == nil || !replicas.Available(r.pod) || candidate == nil && !allMoved {
		return nil, !r.stays("It is the %s, and cannot hand that role to a replica on another node.", r.Role)
	}
	if definition := kubeblocks.DefinitionOf(p.view.Snap, component.Definition); definition != nil && definition.NoSwitchover {
		return nil, !r.stays("It is the %s, and its engine has no switchover that KubeBlocks could ask for. "+
			"Hand that role to another replica with the engine's own tools first.", r.Role)
	}
	move := Move{Kind: Switchover, Object: r.key()}
	if candidate != nil {
		move.To = candidate.Name
	}
	return []Move{move.by(kubeblocks.SwitchoverManifest(p.view.Snap, component, r.pod, move.To, p.marks(r)))}, true
}

// rebuild adds the moves of a replica whose volumes must be made anew elsewhere. Safety rule 9 holds.
func (p *clearing) rebuild(r *Replica) {
	replicas := kubeblocks.ReplicasOf(p.view, r.pod)
	component := p.componentOf(r.pod)
	switch {
	case !replicas.ProvenByEngine():
		r.stays(diagnose.Unproven)
		return
	case replicas.Sole():
		r.stays("It is the only replica. Add one on another node first, if the engine can copy its data there.")
		return
	case replicas.Copy() == nil && !replicas.IsPrimary():
		r.stays("%s", diagnose.OnlyCopy(p.view, replicas))
		return
	case component == nil || replicas.Workload == nil || replicas.Workload.InstanceAPI:
		r.stays("This release or workload cannot rebuild onto a chosen node.")
		return
	}
	before, possible := p.switchover(r)
	if !possible {
		return
	}
	scaleOut := rebuilt{old: r.pod, successor: successorName(component, p.scaledOut[store.KeyOf(component)]+1)}
	kinds, why := p.waysToRebuild(scaleOut, component)
	chosen := p.selection.target(r.key())
	var fits view.Fits
	for _, kind := range kinds {
		replica := p.replicaOf(scaleOut)
		if kind == RebuildInPlace {
			replica = p.replicaOf(rebuilt{Rebuild: store.Rebuild{InPlace: true}, old: r.pod})
		}
		fits = lists.Filter(p.elsewhere(p.targets(p.world, replica)), func(fit placement.Fit) bool {
			return chosen == "" || fit.Node.Name == chosen
		})
		if target := p.target(replica, replicas.Peers, fits); target != nil {
			options := kubeblocks.RebuildOptions{ScaleOut: kind == RebuildByScaleOut, Force: r.pod.Node != "", Marks: p.marks(r)}
			move := Move{Kind: kind, Object: r.key(), To: target.Name, Why: why}
			p.list = append(slices.Concat(p.list, before), move.by(kubeblocks.RebuildManifest(component, r.pod, target, options)))
			p.settle(r, replica, target)
			if options.ScaleOut {
				p.scaledOut[store.KeyOf(component)]++
			}
			return
		}
		why = "No node could take its successor while it is still running."
	}
	switch peer := lists.Find(replicas.Peers, func(peer *store.Pod) bool { return peer.Node == chosen }); {
	case chosen != "" && peer != nil:
		r.stays("Node %s has %s, and berth does not put two replicas of a component on one node.", chosen, peer.Name)
	case chosen != "" && len(fits) > 0 && !fits.Any():
		r.stays("Node %s %s.", chosen, diagnose.Objection(r.Namespace, fits[0]))
	case chosen != "":
		r.stays("Node %s is not proven to take it.", chosen)
	case len(fits) == 0 || fits.Any():
		r.stays("No node without another of its replicas is proven to take it.")
	default:
		r.stays("No node could take it: %s.", diagnose.Obstacles(r.Namespace, fits))
	}
}

// waysToRebuild puts the scale-out first where a replica can get its successor before it goes, and otherwise says why it cannot.
func (p *clearing) waysToRebuild(scaleOut rebuilt, component *store.Component) (kinds []MoveKind, whyInPlace string) {
	pod, left := scaleOut.old, p.leftForSuccessor(scaleOut)
	if agreed := p.selection.agreed(store.KeyOf(pod)); agreed.Kind != "" {
		return []MoveKind{agreed.Kind}, agreed.Why
	}
	switch definition := kubeblocks.DefinitionOf(p.view.Snap, component.Definition); {
	case !pod.Ready:
		whyInPlace = "It is not Ready, so there is no running replica to keep."
	case pod.Labels.Has(store.LabelSharding):
		whyInPlace = "KubeBlocks rebuilds the replica of a shard only in place."
	case kubeblocks.TemplateOf(pod) != "":
		whyInPlace = "KubeBlocks can rebuild the replica of an instance template only in place."
	case definition != nil && definition.MaxReplicas > 0 && component.Replicas >= definition.MaxReplicas:
		whyInPlace = "Its engine allows no further replica."
	case len(left) > 0:
		whyInPlace = fmt.Sprintf("A successor would be given the claim %s, which is left from an earlier replica.", left[0].Name)
	default:
		return []MoveKind{RebuildByScaleOut, RebuildInPlace}, ""
	}
	return []MoveKind{RebuildInPlace}, whyInPlace
}

// target returns the roomiest node that has no peer, and to which a pin is proven to take a rebuild; or nil.
func (p *clearing) target(replica forecast.Replica, peers []*store.Pod, fits view.Fits) *store.Node {
	free := lists.Filter(fits.Fitting().BestFirst(replica.Database), func(fit placement.Fit) bool {
		return fit.Node.Hostname() != "" && !slices.ContainsFunc(peers, func(peer *store.Pod) bool {
			return cmp.Or(p.moved[store.KeyOf(peer)], peer.Node) == fit.Node.Name
		})
	})
	return lists.Find(lists.First(free, maxTargetsTried), func(fit placement.Fit) bool {
		q := forecast.Question{World: p.world, Replicas: []forecast.Replica{pinnedTo(replica, fit.Node)}}
		return len(p.view.NodesLabelled(fit.Node.Hostname())) == 1 && len(p.placement(new(store.Cluster), q)) == 0
	}).Node
}

func (p *clearing) settle(r *Replica, replica forecast.Replica, target *store.Node) {
	p.moved[r.key()] = target.Name
	p.world = p.world.Without(r.pod).With(view.On(replica.Database, target.Name))
	for _, claim := range replica.Claims {
		p.world = p.world.Provisioned(claim, target)
	}
}

// reschedule adds the moves of the replicas that all get a node again, whichever the scheduler chooses.
func (p *clearing) reschedule(replicas []*Replica) {
	for {
		q := forecast.Question{World: p.world}
		for _, r := range replicas {
			replica := p.evicted(r.pod)
			// A peer on the node is still there while this one is scheduled.
			if slices.ContainsFunc(replicas, func(other *Replica) bool { return other != r && *other.pod.Owner == *r.pod.Owner }) {
				replica.Outgoing = r.pod
			}
			q.World, q.Replicas = q.World.Without(r.pod), append(q.Replicas, replica)
		}
		left := p.unplaceable(q)
		var list []Move
		for _, r := range replicas {
			if found, isLeft := left[r.key()]; isLeft {
				r.stays("%s", found.Cause)
			} else if before, possible := p.switchover(r); possible {
				p.moved[r.key()] = ""
				list = append(slices.Concat(list, before), Move{Kind: Reschedule, Object: r.key(), Command: kubectl.Delete(r.pod)})
			}
		}
		going := lists.Filter(replicas, func(r *Replica) bool { return r.Unmoved == "" })
		if len(going) == len(replicas) {
			p.list = append(p.list, list...)
			return
		}
		// The proof counted on the departure of pods that stay.
		for _, r := range replicas {
			delete(p.moved, r.key())
		}
		replicas = going
	}
}
