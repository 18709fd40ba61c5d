package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Clearance is one command in clearing a node.
type Clearance struct {
	Kind MoveKind `json:"kind"`
	// Object is the node for Cordon, and otherwise the pod.
	Object store.Key `json:"object"`
	// To is the target node, if the choice is berth's and has been made.
	To      string        `json:"to,omitempty"`
	Command model.Command `json:"command"`
	// Steps are those of a move that `berth move` makes, and Order is what sets it going.
	Steps []relocate.Step `json:"steps,omitempty"`
	Order *model.Order    `json:"-"`
	// Why says what is unusual about it, and what it puts at risk.
	Why string `json:"why,omitempty"`
}

// MoveKind says what a Move does.
type MoveKind string

const (
	// Cordon keeps new pods off the node.
	Cordon MoveKind = "Cordon"
	// Switchover hands the top role to another replica.
	Switchover MoveKind = "Switchover"
	// Replace and RebuildInPlace give the replica new volumes on the target, by the way of that name.
	Replace        = MoveKind(store.Replace)
	RebuildInPlace = MoveKind(store.RebuildInPlace)
	// Reschedule deletes the pod, which comes back on another node with its volumes.
	Reschedule MoveKind = "Reschedule"
)

func kindOf(way store.Way) MoveKind {
	if way == store.HandOver {
		return Switchover
	}
	return MoveKind(way)
}

// clearing is a list of moves while it is being put together.
type clearing struct {
	departure
	planner *relocate.Planner
	avoid   []string
	list    []Clearance
}

// moves asks the planner for the way off the nodes of each replica, and tells those that have none why.
// Replacements come first, since a pod that is rescheduled might take the room on a target. A primary follows its standbys.
func (d departure) moves(replicas []Resident) []Clearance {
	closed := *d.view
	closed.World = func() placement.World { return d.closed }
	p := &clearing{departure: d, planner: relocate.New(&closed, d.names()...), avoid: d.names()}
	var replaced, rescheduled []*Resident
	for i := range replicas {
		switch r := &replicas[i]; {
		case r.pod == nil:
			r.Unmoved = wording.StartClusterFirst.String()
		case p.waitsForRecordedMove(r):
		case r.Volume == nodeLocal:
			replaced = append(replaced, r)
		default:
			rescheduled = append(rescheduled, r)
		}
	}
	for _, r := range p.byUrgency(replaced) {
		if plan := p.plan(r); plan != nil {
			p.list = append(p.list, p.moveOf(plan))
		}
	}
	if d.selection != nil {
		p.handOver(rescheduled)
		return p.list
	}
	p.reschedule(p.byUrgency(rescheduled))
	var cordons []Clearance
	for _, node := range d.nodes {
		if len(p.list) > 0 && d.view.Node(node.Name) != nil && !node.Cordoned {
			cordons = append(cordons, Clearance{Kind: Cordon, Object: store.KeyOf(node), Command: kubectl.On("cordon", store.KeyOf(node))})
		}
	}
	return append(cordons, p.list...)
}

// byUrgency puts the replicas that are down first, since the others wait for them, and the primaries last.
func (p *clearing) byUrgency(replicas []*Resident) []*Resident {
	var down, standbys, primaries []*Resident
	for _, r := range replicas {
		switch {
		case !r.pod.Ready:
			down = append(down, r)
		case kubeblocks.ReplicasOf(p.view, r.pod).IsPrimary():
			primaries = append(primaries, r)
		default:
			standbys = append(standbys, r)
		}
	}
	return slices.Concat(down, standbys, primaries)
}

func (p *clearing) wish(r *Resident) relocate.Wish {
	wish := relocate.Wish{Pod: r.pod, From: r.Node, Follows: r.Volume != nodeLocal}
	if s := p.selection; s != nil {
		wish.To, wish.Chosen, wish.WithoutCopy = s.To, s.To != "", s.WithoutCopy
	}
	return wish
}

func (p *clearing) plan(r *Resident) *relocate.MovePlan {
	plan, refusal := p.planner.Plan(p.wish(r))
	if refusal != nil {
		r.Unmoved = diagnose.WhyItStays(p.view, r.pod, refusal).String()
	}
	return plan
}

func (p *clearing) moveOf(plan *relocate.MovePlan) Clearance {
	order := plan.Order(p.avoid)
	return Clearance{
		Kind: kindOf(plan.Way), Object: store.KeyOf(plan.Pod), To: order.To, Command: relocate.Command(plan.Pod, order.To),
		Steps: plan.Steps(), Order: &order, Why: model.Phrases{plan.Why, plan.Risk}.String(),
	}
}

// waitsForRecordedMove queues, for `berth move`, a replica whose Cluster is in the middle of a move. It is planned in its turn.
func (p *clearing) waitsForRecordedMove(r *Resident) bool {
	cluster := store.Get[*store.Cluster](p.view.Snap, r.Namespace, r.Cluster)
	if p.selection == nil || cluster == nil || cluster.Move == nil || relocate.MayInterrupt(p.view, cluster, r.pod) {
		return false
	}
	wish := p.wish(r)
	if r.Name != cluster.Move.Pod && r.Name != cluster.Move.Spare && (!wish.Follows || kubeblocks.ReplicasOf(p.view, r.pod).IsPrimary()) {
		order := relocate.Queued(p.view, wish, p.avoid)
		p.list = append(p.list, Clearance{
			Kind: kindOf(order.Way), Object: r.key(), To: order.To, Order: &order,
			Why: wording.PlannedAfterMove{Pod: cluster.Move.Pod}.String(),
		})
	}
	r.InMove = true
	return true
}

// handOver covers, for `berth move`, the replicas whose volumes can follow them. A drain moves those, but would take a
// primary down with no handover.
func (p *clearing) handOver(replicas []*Resident) {
	for _, r := range replicas {
		own := kubeblocks.ReplicasOf(p.view, r.pod)
		if where := p.untiedData(r); where != nil {
			r.Unmoved = wording.DataUntied{Where: where}.String()
		} else if own.IsPrimary() && !own.Sole() && p.selection.To == "" {
			if plan := p.plan(r); plan != nil {
				p.list = append(p.list, p.moveOf(plan))
			}
		}
	}
}

// reschedule adds the moves of the replicas that all get a node again, whichever the scheduler chooses.
func (p *clearing) reschedule(replicas []*Resident) {
	handovers := map[*Resident][]Clearance{}
	replicas = lists.Filter(replicas, func(r *Resident) bool {
		if own := kubeblocks.ReplicasOf(p.view, r.pod); own.IsPrimary() && !own.Sole() {
			plan := p.plan(r)
			if plan != nil {
				handovers[r] = []Clearance{p.moveOf(plan)}
			}
			return plan != nil
		}
		refusal := p.planner.MayStop(p.wish(r))
		if refusal != nil {
			r.Unmoved = diagnose.WhyItStays(p.view, r.pod, refusal).String()
		}
		return refusal == nil
	})
	for len(replicas) > 0 {
		left := p.unplaceable(p.afterDrain(replicas))
		for _, r := range replicas {
			r.Unmoved = left[r.key()].Cause
		}
		if len(left) == 0 {
			break
		}
		// The proof counted on the departure of pods that stay.
		replicas = lists.Filter(replicas, func(r *Resident) bool { _, stays := left[r.key()]; return !stays })
	}
	for _, r := range replicas {
		p.list = append(append(p.list, handovers[r]...), Clearance{Kind: Reschedule, Object: r.key(), Command: kubectl.Delete(r.pod)})
	}
}

func (p *clearing) afterDrain(replicas []*Resident) forecast.Question {
	q := forecast.Question{World: p.planner.World()}
	for _, r := range replicas {
		replica := p.evicted(r.pod)
		// A peer on the node is still there while this one is scheduled.
		if slices.ContainsFunc(replicas, func(other *Resident) bool { return other != r && *other.pod.Owner == *r.pod.Owner }) {
			replica.Outgoing = r.pod
		}
		q.World, q.Replicas = q.World.Without(r.pod), append(q.Replicas, replica)
	}
	return q
}
