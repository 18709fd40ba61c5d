package wording

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const BringUpReplicasFirst Fixed = "First bring up the replicas that are down."
const NothingToMoveOrCopy Fixed = "It has no pod, so nothing of it can be moved or copied."
const NoVolumeKeepsData Fixed = "Its data is in no volume that keeps it with its pod. Restore a Backup into a Cluster that has such " +
	"volumes."
const TooFewVoters Fixed = "It has too few voters to lose one. Give more of its replicas a vote."
const NeedsThreeZones Fixed = "A majority outlives the loss of any one zone only with nodes in three."
const SpecNotChangeable Fixed = "Its spec is not one that berth knows how to change."
const NewReplicaMayNotCopy Fixed = "It cannot be sure that a new replica would copy this one, or take over from it."
const RuleNotFollowed Fixed = "It has enough replicas and a rule to keep them apart, which its present pods do not follow."
const AnnotateIfReadyHoldsData Fixed = "If you know that each Ready replica holds all of the data, annotate its ComponentDefinition " +
	store.AnnotationReadyHoldsData + "=true."
const VolumesStayInZone Fixed = "Its volumes cannot leave their zone, and `berth move` replaces only a node's own disks. Restore a " +
	"Backup into a Cluster whose anti-affinity has the topologyKey " +
	corev1.LabelTopologyZone + "."
const WaitForRestore Fixed = "Wait for the restore to end."
const ScaleOutAfterRestore Fixed = "Scale out. The new replicas copy the first, so they need not read the Backup."
const WriteManifest Fixed = "Write the Backup's copy of the Cluster to a file, under the new name and with one replica."
const CreateFromManifest Fixed = "Take out of that file any fixed node port or address that the old Cluster still holds, and create it."

type ReshapeNotProven struct {
	Replicas int
	Domain   string
	Why      model.Phrase
}

func (f ReshapeNotProven) String() string {
	return fmt.Sprintf("It needs %d replicas that are kept apart by %s, and that is not proven to fit. %s", f.Replicas, f.Domain, f.Why)
}

type NoProvenFix struct{ Why model.Phrase }

func (f NoProvenFix) String() string { return "berth has no proven fix. " + f.Why.String() }

// NeedsMorePlaces has the Domain "node" or "zone".
type NeedsMorePlaces struct{ Domain string }

func (f NeedsMorePlaces) String() string {
	return fmt.Sprintf("It needs more replicas, or more %ss for them.", f.Domain)
}

type NoEmptierPlace struct{ Domain, Replica string }

func (f NoEmptierPlace) String() string {
	return fmt.Sprintf("No node in a %s with fewer of its replicas could take %s.", f.Domain, f.Replica)
}

type WouldHaveToMove struct {
	Replica string
	Why     model.Phrase
}

func (f WouldHaveToMove) String() string {
	return f.Replica + " would have to move. " + f.Why.String()
}

type MoveOnto struct {
	Pod    *store.Pod
	Target *store.Node
}

func (f MoveOnto) String() string {
	return fmt.Sprintf("%s, for which %s has room", f.Pod.Name, f.Target.Name)
}

type MovesApart []MoveOnto

func (f MovesApart) String() string {
	return "Move " + strings.Join(lists.Map(f, MoveOnto.String), ", and then ") + "."
}

type LossStillTakes struct{ Loss, Takes model.Phrase }

func (f LossStillTakes) String() string {
	return fmt.Sprintf("The loss of %s would then still take %s.", f.Loss, f.Takes)
}

// Reshape has no Replicas if there are enough.
type Reshape struct {
	Part                  string
	Replicas              int32
	AddRule, RepeatPolicy bool
}

func (f Reshape) String() string {
	var changes []string
	if f.Replicas > 0 {
		changes = append(changes, fmt.Sprintf("raise replicas to %d", f.Replicas))
	}
	if f.AddRule {
		changes = append(changes, "add the rule below to the required terms of schedulingPolicy.affinity.podAntiAffinity, which restarts its "+
			"pods"+when(f.RepeatPolicy, ", and repeat there the Cluster's own schedulingPolicy"))
	}
	return fmt.Sprintf("In the spec of %s, %s.", f.Part, strings.Join(changes, ", and "))
}

type ApplyWithOneReplica struct{ Parts []string }

func (f ApplyWithOneReplica) String() string {
	return fmt.Sprintf("Apply the manifest with one replica in %s. `berth check -f FILE --one-replica` prints it.", model.List(f.Parts))
}

type NoRuleKeepsApart struct{ Part string }

func (f NoRuleKeepsApart) String() string {
	return fmt.Sprintf("No rule keeps the replicas of %s apart, so the scheduler may fill all their volumes on one node, where they would "+
		"then stay.", f.Part)
}
