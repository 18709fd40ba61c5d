package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const FixPrintsRenamed Fixed = "`berth check --fix` prints the manifest with the rules renamed."
const UseOwnRules Fixed = "To avoid that, use a Cluster manifest whose rules name the cluster itself."
const RenameRules Fixed = "rename the rules"
const RenamedFits Fixed = "With its own name in them, every pod gets a node."
const NoPodNeedsNode Fixed = "No pod needs a node."
const RestorePodsDeadlock Fixed = "The restore pods must avoid each other, and can be left with too few nodes for that, while KubeBlocks " +
	"keeps each one running until all have finished."
const PlaceSideBySide Fixed = "place them side by side"
const SerialNeedsNoDaemon Fixed = "With volumeRestorePolicy Serial it ends well without the daemon."
const RestoreOneOrShareRepo Fixed = "Restore one replica and then scale out, or use a backup repository that every node can mount."

type RenamingNotEnough struct{ Cause, Advice model.Phrase }

func (f RenamingNotEnough) String() string {
	return "Renaming them is not enough: " + model.Phrases{f.Cause, f.Advice}.String()
}

type TooManyPods struct{ Max int }

func (f TooManyPods) String() string {
	return fmt.Sprintf("The Cluster has more than %d pods, which is more than berth checks.", f.Max)
}

type FromLocalSnapshot struct{ Claim *store.Claim }

func (f FromLocalSnapshot) String() string {
	return fmt.Sprintf("The claim %s is to be made from a snapshot of a node's own disk.", f.Claim.Name)
}

type PausedMakesNoPod struct{ Workload *store.Workload }

func (f PausedMakesNoPod) String() string {
	return fmt.Sprintf("InstanceSet %s is paused, and makes no pod while it stays so.", f.Workload.Name)
}

type FilledOnHostPath struct{ Class string }

func (f FilledOnHostPath) String() string {
	return fmt.Sprintf("The StorageClass %s has hostPath volumes that are tied to no node, so a database pod may start on another node than "+
		"the one that its data was restored on.", f.Class)
}

type FinishesOnceReady struct{ Pod *store.Pod }

func (f FinishesOnceReady) String() string {
	return fmt.Sprintf("Every pod would get a node, but pod %s is not Ready, and KubeBlocks finishes only once it is.", f.Pod.Name)
}

type RulesBlockReplica struct {
	Pod             *store.Pod
	Source, Cluster string
}

func (f RulesBlockReplica) String() string {
	return fmt.Sprintf("The replica %s would get no node, because its rules name %s, the cluster that was backed up, instead of %s.",
		f.Pod.Name, f.Source, f.Cluster)
}

type RulesNameSource struct{ Source string }

func (f RulesNameSource) String() string {
	return fmt.Sprintf("The rules name %s, the cluster that was backed up.", f.Source)
}

type RulesKeepNothingApart struct {
	Part   string
	Others []string
}

func (f RulesKeepNothingApart) String() string {
	return fmt.Sprintf("The rules of %s name %s, the cluster that was backed up, so they do nothing to keep this cluster's pods apart.",
		f.Part, model.List(f.Others))
}

type RulesSelectOthers struct {
	Part   string
	Others []string
}

func (f RulesSelectOthers) String() string {
	return fmt.Sprintf("The rules of %s select the pods of %s. berth cannot prove that they were inherited, so it takes them to be intended.",
		f.Part, model.List(f.Others))
}

// PodsAffected are restarted, unless they are Deleted.
type PodsAffected struct {
	Namespace string
	Pods      []*store.Pod
	Deleted   bool
}

func (f PodsAffected) String() string {
	return fmt.Sprintf("KubeBlocks %s %s.", either(f.Deleted, "deletes", "restarts"), model.ListPods(f.Namespace, f.Pods))
}

type UsesOtherScheduler struct{ Pod *store.Pod }

func (f UsesOtherScheduler) String() string {
	return fmt.Sprintf("Pod %s uses the scheduler %s, and berth knows only the default scheduler's rules.", f.Pod.Name,
		f.Pod.Spec.SchedulerName)
}

type NodeNotProven struct {
	Pod       string
	Obstacles Obstacles
}

func (f NodeNotProven) String() string {
	return fmt.Sprintf("berth cannot tell whether pod %s gets a node: %s.", f.Pod, f.Obstacles)
}

type AutoscalerMightHelp struct{ NewNode model.Phrase }

func (f AutoscalerMightHelp) String() string {
	return fmt.Sprintf("It would fit %s, so a node autoscaler might supply the room.", f.NewNode)
}

type TooManyPlacements struct{ Replicas int }

func (f TooManyPlacements) String() string {
	return fmt.Sprintf("The scheduler has more ways to place the %s than berth can check.", model.Count(f.Replicas, "replica"))
}

type AllFitWith struct{ Ways OtherWays }

func (f AllFitWith) String() string {
	return fmt.Sprintf("Every pod would get a node with %s.", f.Ways)
}

type RestorePodCouldStray struct {
	Node      *store.Node
	Objection NodeObjection
}

func (f RestorePodCouldStray) String() string {
	return fmt.Sprintf("The scheduler could put a restore pod on %s, which %s.", f.Node.Name, f.Objection)
}

type FilledOnUnfitNode struct {
	Pod       string
	Node      *store.Node
	Objection NodeObjection
}

func (f FilledOnUnfitNode) String() string {
	return fmt.Sprintf("The scheduler could put pod %s on %s, where its volume would have to be filled, and that node %s.", f.Pod, f.Node.Name,
		f.Objection)
}

type ClassUntried struct {
	Class string
	Pod   *store.Pod
}

func (f ClassUntried) String() string {
	return fmt.Sprintf("The StorageClass %s has made no volume yet, so berth cannot tell which nodes can use one. If each is tied to a "+
		"node, pod %s could be left with none.", f.Class, f.Pod.Name)
}

type PodFollowsFiller struct {
	Class string
	Reach placement.Reach
}

func (f PodFollowsFiller) String() string {
	return fmt.Sprintf("The volumes of the StorageClass %s are %s, so each database pod must follow the pod that filled its volume.", f.Class,
		f.Reach)
}

func would(byChance bool) string { return either(byChance, "could", "would") }

// LeftWithNoNode is about a database pod, or with Filler about the pod that fills its volumes.
type LeftWithNoNode struct {
	Pod              string
	Filler, ByChance bool
	Obstacles        Obstacles
}

func (f LeftWithNoNode) String() string {
	return fmt.Sprintf("%s %s %s be left with no node: %s.", either(f.Filler, "The pod that fills the volumes of", "Pod"), f.Pod,
		would(f.ByChance), f.Obstacles)
}

type VolumesWouldStrand struct {
	Pod       string
	Reach     placement.Reach
	Nodes     []string
	ByChance  bool
	Obstacles Obstacles
}

func (f VolumesWouldStrand) String() string {
	return fmt.Sprintf("The new volumes, which are %s, %s be made for %s, and pod %s would then have no node: %s.", f.Reach, would(f.ByChance),
		model.List(f.Nodes), f.Pod, f.Obstacles)
}

type ReplicasShare struct {
	Pod, Beside *store.Pod
	Source      string
	ByChance    bool
}

func (f ReplicasShare) String() string {
	where := "the node " + f.Pod.Node
	if f.Beside.Node != f.Pod.Node {
		where = "a zone or other domain, on " + f.Pod.Node + " and " + f.Beside.Node
	}
	return fmt.Sprintf("The replicas %s and %s %s share %s, because the rule that should keep them apart names %s, the cluster that was "+
		"backed up.", f.Pod.Name, f.Beside.Name, would(f.ByChance), where, f.Source)
}

type MayBeTiedToRepo struct {
	Replicas, Nodes []string
	Class           string
}

func (f MayBeTiedToRepo) String() string {
	return fmt.Sprintf("The volumes of %s can be filled only on %s, and the StorageClass %s has made no volume yet, so berth cannot tell "+
		"whether the replicas could run anywhere else.", model.List(f.Replicas), model.List(f.Nodes), f.Class)
}

type TiedToRepo struct{ Replicas, Nodes []string }

func (f TiedToRepo) String() string {
	return fmt.Sprintf("The replicas %s would all run on %s, because only that node can read the Backup, and their volumes are node-local.",
		model.List(f.Replicas), model.List(f.Nodes))
}
