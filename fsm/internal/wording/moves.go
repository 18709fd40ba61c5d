package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const HelperNeedsDaemon Fixed = "Its rules keep the rebuild's helper pod off the target while the old pod is there, so before KubeBlocks " +
	"1.1 this needs berth's daemon, which places that helper."
const OnYourWord Fixed = "On your word, berth does not find out whether its data exists elsewhere."
const NothingToKeep Fixed = "It is not Ready, so there is no running replica to keep."
const ShardCannotScale Fixed = "One shard cannot be scaled alone."
const OfInstanceTemplate Fixed = "It belongs to an instance template."
const ClaimsOutlastScaleIn Fixed = "Its claims would outlast a scale-in."
const NoFewerReplicas Fixed = "Its engine allows no fewer replicas."
const ShardCannotHaveSpare Fixed = "One shard cannot have a spare alone."
const SpareWouldStartEmpty Fixed = "A spare of this engine would start empty, and might never catch up."
const NoFurtherReplica Fixed = "Its engine allows no further replica."
const SpareClaimsRetained Fixed = "The spare's claims would be left behind, because whenScaled is Retain. Set that to Delete for the move."
const SpareWouldDiffer Fixed = "All of its replicas belong to instance templates, so a spare would be unlike them."
const SoleReplicaNeedsSpare Fixed = "It is the only replica, so a spare must hold the data while it moves."
const MajorityNeedsSpare Fixed = "Without a spare replica, the move would cost the majority."

// MoveAccount says what `berth move` would do.
type MoveAccount struct{ AsksEngine bool }

func (f MoveAccount) String() string {
	proof := "The engine has not been asked yet: the command below does that first, and goes on only if other replicas hold the data."
	if !f.AsksEngine {
		proof = fmt.Sprintf("The command below takes the word of the annotation %s that the other replicas hold the data.",
			store.AnnotationReadyHoldsData)
	}
	return proof + " It then gives up the replica's volumes, and has new ones filled on another node."
}

type SpareClaimLeftOver struct{ Claim *store.Claim }

func (f SpareClaimLeftOver) String() string {
	return fmt.Sprintf("The spare would be given the claim %s, which is left from an earlier replica, and then delete it. Delete that claim "+
		"yourself if its data is not needed.", f.Claim.Name)
}

type NoNodeForSpare struct{ Target *store.Node }

func (f NoNodeForSpare) String() string {
	return fmt.Sprintf("Node %s can be its target, but no further node could take the spare. Add a node, or make room on one.", f.Target.Name)
}

type SingleCopyNotAllowed struct {
	Cluster  *store.Cluster
	Obstacle model.Phrase
}

func (f SingleCopyNotAllowed) String() string {
	return fmt.Sprintf("Without a spare replica, the move would leave a single copy of the data for a while. %s To accept a single copy, "+
		"annotate Cluster %s with %s=true.", f.Obstacle, f.Cluster.Name, store.AnnotationAllowSingleCopy)
}

type SingleCopyAllowed struct{ Pod *store.Pod }

func (f SingleCopyAllowed) String() string {
	return fmt.Sprintf("As %s allows, there is no spare: until %s has made its copy, the data is lost if the other replica's disk is.",
		store.AnnotationAllowSingleCopy, f.Pod.Name)
}
