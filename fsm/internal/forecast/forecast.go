// Package forecast says where pods that have no node yet can end up, and whether all of them then fit.
//
// berth does not choose where the scheduler puts a pod, and a pod decides where its volume is made. So a forecast
// is a proof only if it holds for every choice of the scheduler, in every order.
package forecast

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Budget bounds a search. Judging one pod in one arrangement costs 1, and 1 more for each 100 nodes.
// Comparing an arrangement with those already seen costs 1 for each replicasPerCost replicas.
const (
	Budget          = 20_000
	replicasPerCost = 4
)

// FutureReplica is one database pod as it will be, with the restore pod that fills its volumes first.
type FutureReplica struct {
	// Component names the replicas whose database pods start only when all their restore pods have finished.
	Component string
	// Later is whether its Component is made only once the database pods of all that are not Later have nodes.
	Later bool
	// Stage orders Components: one is made only once the database pods of all with a lower Stage have nodes.
	Stage int
	// Turn, unless 0, orders the database pods of one Component in the same way.
	Turn int
	// Restore names the replicas whose restore pods are there together, unless they are Serial.
	Restore string
	Serial  bool
	// RestoreTurn, unless 0, orders the Serial Restores of one Component.
	RestoreTurn int
	// RestorePod is nil if there is none to come. It and Database have a node if they are already bound.
	RestorePod *store.Pod
	Database   *store.Pod
	// Outgoing is the bound pod that a rolling update deletes to make way for Database.
	Outgoing *store.Pod
	// Claims with no UID are yet to be made.
	Claims []*store.Claim
}

// Question asks whether replicas all get a node in a world that holds none of their pods.
type Question struct {
	World    placement.World
	Replicas []FutureReplica
	// Populator, if set, is a pod that must be able to run wherever a database pod's new volume is made.
	Populator *store.Pod

	following []*store.Pod
	// alike, if set, remembers the groups of nodes for each question that is made from this one by asking less of its pods.
	alike *grouping
}

// FollowedBy returns the question with pods that come after all replicas. A search keeps apart the nodes that differ for them.
func (q Question) FollowedBy(pods ...*store.Pod) Question {
	q.following, q.alike = pods, nil
	return q
}

// Prospect is the result of a forecast. The zero Answer is a proof.
type Prospect struct {
	// Failure is one way in which it can end badly.
	Failure *DeadEnd
	// Undecided is whether the Budget ran out first.
	Undecided bool
	// NeedsPlace is whether berth may have to bind restore pods that repel each other.
	NeedsPlace bool
}

// Proven reports whether every replica gets a node, whatever the scheduler does.
func (a Prospect) Proven() bool { return a.Failure == nil && !a.Undecided }

// FailureKind says which pod is left without a node it can run on.
type FailureKind int

const (
	// RestorePodUnschedulable and DatabaseUnschedulable: the pod fits no node.
	RestorePodUnschedulable FailureKind = iota
	DatabaseUnschedulable
	// RestorePodCannotAttach: the scheduler may choose Node, where a volume that a sibling holds cannot be attached.
	RestorePodCannotAttach
	// PopulatorCannotRun: the scheduler may choose Node, where the populator could not fill the volume.
	PopulatorCannotRun
)

// DeadEnd is an arrangement that the scheduler may reach, and from which a replica never runs.
type DeadEnd struct {
	Kind    FailureKind
	Replica FutureReplica
	// Pod is the one that fails in World, and Node is the bad choice where there is one.
	Pod   *store.Pod
	World placement.World
	Node  placement.Fit
	// Tied is a claim whose new volume came to be tied to a node or zone, and VolumeNodes is where such volumes were made.
	Tied        *store.Claim
	VolumeNodes []string
	// Bindings are the pods that got a node on the way there, in order.
	Bindings []*store.Pod
}

// Ask answers a question: by counting where there is room to spare, and otherwise by trying every arrangement.
func Ask(v *view.View, q Question) Prospect {
	budget := Budget
	return ask(v, q, &budget)
}

func ask(v *view.View, q Question, budget *int) Prospect {
	s := newSearch(v, q, budget)
	if s.hasRoomToSpare() {
		return Prospect{}
	}
	parts := s.independentParts()
	if len(parts) < 2 {
		return s.run()
	}
	var whole Prospect
	for _, part := range parts {
		answer := ask(v, Question{World: q.World, Replicas: part, Populator: q.Populator}, budget)
		if !answer.Proven() {
			return answer
		}
		whole.NeedsPlace = whole.NeedsPlace || answer.NeedsPlace
	}
	return whole
}

// First returns the pod of a replica that is scheduled first.
func (r FutureReplica) First() *store.Pod { return cmp.Or(r.RestorePod, r.Database) }

// unplaced returns the pods of a replica that have yet to get a node.
func (r FutureReplica) unplaced() []*store.Pod {
	return lists.Filter([]*store.Pod{r.RestorePod, r.Database}, func(pod *store.Pod) bool { return pod != nil && pod.Node == "" })
}

// ApartFirst orders nodes by how far they are from those taken, then by headroom. It is how berth places restore pods.
func ApartFirst(pod *store.Pod, options view.Fits, taken []*store.Node) view.Fits {
	ordered := options.BestFirst(pod)
	slices.SortStableFunc(ordered, func(a, b placement.Fit) int { return closeness(a.Node, taken) - closeness(b.Node, taken) })
	return ordered
}

// closeness scores how near a node is to others: sharing the node outweighs any sharing of a zone.
func closeness(node *store.Node, taken []*store.Node) int {
	const zone = "topology.kubernetes.io/zone"
	score := 0
	for _, other := range taken {
		if other.Name == node.Name {
			score += len(taken) + 1
		} else if other.Labels[zone] == node.Labels[zone] {
			score++
		}
	}
	return score
}
