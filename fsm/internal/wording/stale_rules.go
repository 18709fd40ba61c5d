package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RuleNeedsNodesToJudge Fixed = "Without the nodes and volumes, berth cannot tell whether that rule is what blocks it, or whether it " +
	"is safe to correct."
const UnprovableWithoutJob Fixed = "berth cannot prove a repair safe without the pod's Job and Restore."
const UnprovableWithoutNodes Fixed = "berth cannot prove a repair safe without the nodes and volumes."
const UnprovableWithoutComponent Fixed = "berth cannot prove a repair safe without the Component that the Restore is for."
const LeaveRulesForNow Fixed = "Leave the rules as they are for now. When the restore has finished, `berth explain` says whether they " +
	"can be corrected."
const VolumesKeepTogether Fixed = "Correcting the rules would not part them, because their volumes are on that node."
const PatchCorrectsRules Fixed = "The patch below corrects the rules, and every pod is proven to get a node under them. KubeBlocks " +
	"restarts the pods one at a time, so berth leaves it to you."
const RestoreInsteadOfRebuild Fixed = "So do not rebuild it. Restore into a new cluster whose selectors name itself."

type RuleNamesSource struct {
	Pod     *store.Pod
	Cluster *store.Cluster
	Backup  *store.Backup
	// Blocking are the pods, if any, that keep it off Nodes.
	Nodes    []string
	Blocking []*store.Pod
}

func (f RuleNamesSource) String() string {
	source := f.Backup.Source
	rule := fmt.Sprintf("names %s, the cluster that was backed up, instead of %s", source.Name, f.Cluster.Name)
	if source.Name == f.Cluster.Name {
		rule = fmt.Sprintf("looks in %s, the namespace of the cluster that was backed up", source.Namespace)
	}
	effect := fmt.Sprintf(", so it is kept off %s by %s", model.List(f.Nodes), model.ListPods(f.Pod.Namespace, f.Blocking))
	return fmt.Sprintf("Pod %s cannot be scheduled: one of its rules %s%s.", f.Pod.Name, rule, when(len(f.Blocking) > 0, effect))
}

type RulesStale struct {
	Cluster *store.Cluster
	Backup  *store.Backup
}

func (f RulesStale) String() string {
	return fmt.Sprintf("The scheduling rules of Cluster %s name %s, the cluster that was backed up, so they do not keep its own pods apart.",
		f.Cluster.Name, f.Backup.Source.Name)
}

type ReplicasTogether struct {
	Pods   []*store.Pod
	Backup *store.Backup
}

func (f ReplicasTogether) String() string {
	return fmt.Sprintf("The replicas %s share the node %s, because the rule that should keep them apart names %s, the cluster that was "+
		"backed up.", model.List(names(f.Pods)), f.Pods[0].Node, f.Backup.Source.Name)
}

type KeepStaleRules struct{ Why model.Phrase }

func (f KeepStaleRules) String() string {
	return fmt.Sprintf("Do not correct the rules yet: that restarts the pods, and %s.", model.Say(f.Why))
}

type MoveNothingYet struct{ Down []string }

func (f MoveNothingYet) String() string {
	return fmt.Sprintf("Move nothing while %s not available.", model.Are(f.Down))
}

type MoveApartFirst struct{ Pod *store.Pod }

func (f MoveApartFirst) String() string {
	return fmt.Sprintf("First move %s to a node of its own, and then run `berth explain` again for the patch.", f.Pod.Name)
}
