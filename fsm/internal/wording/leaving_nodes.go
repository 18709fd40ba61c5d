package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const DrainDoesNotWait Fixed = "Unless a PodDisruptionBudget holds it, a drain does not wait for one replica to be back before it evicts " +
	"the next. The command lists the moves that take them off one at a time."
const FailoverLosesWrites Fixed = "The database would then fail over, which can lose its newest writes."
const StopTheRemoval Fixed = "Unless the node will come back with its disk, stop whatever is removing it until the data is elsewhere too."
const KeepVolumeElsewhere Fixed = "Have its storage keep the volume on a node that is staying."
const ManifestLineAwaited Fixed = "offlineInstances to be added to its manifest"
const ManifestUnseen Fixed = "berth cannot see the manifest. Once it has the line, the annotation " + store.AnnotationOfflineInManifest +
	": \"true\" on the Cluster ends this warning."

type DepartureAwaited struct{ From NodesOrZone }

func (f DepartureAwaited) String() string {
	return fmt.Sprintf("its replicas to leave %s", f.From)
}

// NodesLeaving has the Sign of the first of its nodes.
type NodesLeaving struct {
	Nodes []string
	Sign  model.Phrase
}

func (f NodesLeaving) String() string {
	return fmt.Sprintf("Node %s %s", f.Nodes[0], f.Sign) + when(len(f.Nodes) > 1, ", "+model.Are(f.Nodes[1:])+" leaving too")
}

// LeavingTakes is what the removal of some nodes would take, or even their drain.
type LeavingTakes struct {
	Signs   NodesLeaving
	What    model.Phrase
	ByDrain bool
}

func (f LeavingTakes) String() string {
	removal := either(len(f.Signs.Nodes) > 1, "their removal", "its removal")
	return fmt.Sprintf("%s, and %s would take %s.", f.Signs, either(f.ByDrain, "a drain", removal), f.What)
}

type LeavingEvictsPrimary struct {
	Signs NodesLeaving
	Pod   *store.Pod
	Role  string
}

func (f LeavingEvictsPrimary) String() string {
	return fmt.Sprintf("%s, and a drain would evict pod %s, which is the %s.", f.Signs, f.Pod.Name, f.Role)
}

type StartThenMove struct{ Replica string }

func (f StartThenMove) String() string {
	return fmt.Sprintf("%s has no pod. Start its cluster, and then move it.", f.Replica)
}

type EvictionLeavesData struct{ Where model.Phrase }

func (f EvictionLeavesData) String() string {
	return fmt.Sprintf("Its data is in %s, so even an eviction leaves that behind.", model.Say(f.Where))
}

// OfflineNamesAtRisk is Known if kubectl has recorded the manifest.
type OfflineNamesAtRisk struct {
	Cluster string
	Harm    Displaces
	Known   bool
}

func (f OfflineNamesAtRisk) String() string {
	if f.Known {
		return fmt.Sprintf("The manifest of Cluster %s lacks %s in offlineInstances, so applying it again would %s.", f.Cluster,
			model.List(f.Harm.Dropped), f.Harm)
	}
	return fmt.Sprintf("Cluster %s has %s in offlineInstances, and applying a manifest without that would %s.", f.Cluster,
		model.List(f.Harm.Dropped), f.Harm)
}
