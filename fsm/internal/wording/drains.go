package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const ClusterStartAwaited Fixed = "the Cluster to be started"
const BudgetAwaited Fixed = "berth's budget to be brought up to date"
const StartBeforeDrain Fixed = "There is no pod whose eviction berth could hold, so the data goes if the node does. Stop the drain, " +
	"uncordon the node, and start the Cluster before you drain it again."
const ReleaseWhileProven Fixed = "let it be evicted while the engine shows that the other replicas hold the data"
const LetGoAtRisk Fixed = "To let the drain go ahead all the same, at the risk of the data on the node's own disk, run the command below."
const SpotDeadline Fixed = "AWS takes a Spot instance back two minutes after its notice, whatever is held."
const GKEDeadline Fixed = "An upgrade by GKE waits 60 minutes for a node, and then removes it whatever is held."
const EKSDeadline Fixed = "EKS waits 15 minutes for a node. An upgrade then fails, and a forced one or a scale-down removes the node."
const AKSDeadline Fixed = "An upgrade by AKS waits 30 minutes for a node by default, and then fails."

type BudgetUnwritable struct{ Budget string }

func (f BudgetUnwritable) String() string {
	return fmt.Sprintf("berth cannot write the PodDisruptionBudget %s, which decides what a drain may evict.", f.Budget)
}

type DrainNothingYet struct{ Failure model.Phrase }

func (f DrainNothingYet) String() string {
	return fmt.Sprintf("%s Drain no node of this Cluster until that is mended.", model.Say(f.Failure))
}

type NodesToClear []*store.Node

func (f NodesToClear) String() string {
	return "the replicas to leave " + model.List(lists.Map(f, func(node *store.Node) string { return "node " + node.Name }))
}

type StoppedDiskLeaving struct {
	Node  *store.Node
	Sign  model.Phrase
	Claim *store.Claim
}

func (f StoppedDiskLeaving) String() string {
	return fmt.Sprintf("Node %s %s and has the volume of the claim %s, whose Cluster is stopped.", f.Node.Name, f.Sign, f.Claim.Name)
}

type GoOnAfterMove struct{ Pod string }

func (f GoOnAfterMove) String() string {
	return fmt.Sprintf("go on when the move of pod %s has ended", f.Pod)
}

type MoveInTurn struct{ MaxMoves int }

func (f MoveInTurn) String() string {
	return fmt.Sprintf("move it in its turn, since at most %d replicas move at once", f.MaxMoves)
}

type MoveOnceProven struct {
	HandOver bool
	Target   *store.Node
}

func (f MoveOnceProven) String() string {
	const proof = "ask the database engine and, if other replicas hold the data, "
	if f.HandOver {
		return proof + "hand its role over to one of them"
	}
	return proof + "move it to node " + f.Target.Name
}

type LastMoveUndone struct {
	Move *store.Move
	Rest time.Duration
}

func (f LastMoveUndone) String() string {
	return "The last move was undone. " + f.Move.GivenUp + " berth tries again after " + model.Span(f.Rest) + "."
}

type DrainUnproven struct {
	Why    model.Phrase
	ToStop bool
}

func (f DrainUnproven) String() string {
	return fmt.Sprintf("The engine does not show that it is safe to %s it: %s. berth keeps asking.", either(f.ToStop, "stop", "move"), f.Why)
}

// ReplicaLeaving is a replica on a node that shows a Sign of leaving.
type ReplicaLeaving struct {
	Node                *store.Node
	Sign                model.Phrase
	Pod                 *store.Pod
	HasBudget, Released bool
}

func (f ReplicaLeaving) String() string {
	node := fmt.Sprintf("Node %s %s", f.Node.Name, f.Sign)
	switch {
	case f.Pod.Node == "":
		return fmt.Sprintf("%s, and has the disk of pod %s, which has been evicted.", node, f.Pod.Name)
	case !f.HasBudget:
		return fmt.Sprintf("%s, and pod %s runs there.", node, f.Pod.Name)
	case f.Released:
		return fmt.Sprintf("%s, and pod %s may be evicted from it.", node, f.Pod.Name)
	}
	return fmt.Sprintf("%s, and berth holds the eviction of pod %s.", node, f.Pod.Name)
}

type BudgetOfOthers struct{ Budget *store.Budget }

func (f BudgetOfOthers) String() string {
	allows := "allows no eviction at present, and berth cannot lift that"
	if f.Budget.Allowed > 0 {
		allows = "allows " + model.Count(int(f.Budget.Allowed), "eviction") + " at present, and waits for no handover, move or copy of the data"
	}
	return fmt.Sprintf("berth holds nothing here, because a pod under two budgets can never be evicted. "+
		"The PodDisruptionBudget %s %s. Delete it to have berth hold these pods.", f.Budget.Name, allows)
}

type KarpenterDeadline struct{ At store.Seconds }

func (f KarpenterDeadline) String() string {
	return "Karpenter will remove the node at " + f.At.Time().Format(time.RFC3339) + ", whatever is held."
}
