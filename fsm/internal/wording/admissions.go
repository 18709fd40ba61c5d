package wording

import (
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const CorrectAtAdmission Fixed = "correct it at admission"
const WebhookWillRename Fixed = "The webhook will rename the inherited rules when KubeBlocks creates the Cluster, and every pod is then " +
	"proven to get a node."
const VouchedForMove Fixed = "noted in its record that the webhook will keep its changes"
const KeptMoveRecord Fixed = "kept the record of the move"
const KeptMoveSize Fixed = "kept the replicas and offlineInstances that the move needs; it sets them back itself when it ends"
const KeptOfflineList Fixed = "kept the list"

type AtAdmission struct {
	Cause, Deed model.Phrase
	DryRun      bool
}

func (f AtAdmission) String() string {
	return model.Say(f.Cause) + either(f.DryRun, " But for --dry-run, berth would have ", " At admission, berth ") + f.Deed.String() + "."
}

type RulesSelectSource struct {
	Cluster *store.Cluster
	Source  string
}

func (f RulesSelectSource) String() string {
	return fmt.Sprintf("The rules of Cluster %s select the pods of %s, the cluster that was backed up, instead of its own.", f.Cluster.Name,
		f.Source)
}

type SelectorsChanged struct{ Count int }

func (f SelectorsChanged) String() string {
	return fmt.Sprintf("changed %s to name this Cluster; do the same in your manifest", model.Count(f.Count, "selector"))
}

type UpdateSelectsSource struct {
	Cluster *store.Cluster
	Source  string
}

func (f UpdateSelectsSource) String() string {
	return fmt.Sprintf("This update would make the rules of Cluster %s select the pods of %s again, the cluster that it was restored from, "+
		"and would restart its pods.", f.Cluster.Name, f.Source)
}

type SelectorsLeft struct{ Count int }

func (f SelectorsLeft) String() string {
	return fmt.Sprintf("left %s as before; correct the manifest, or annotate the Cluster %s if you mean the old name",
		model.Count(f.Count, "selector"), store.AnnotationIgnore)
}

// OfJobsPod tells a Cause with the Job in place of the name of its Pod.
type OfJobsPod struct {
	Cause model.Phrase
	Pod   *store.Pod
}

func (f OfJobsPod) String() string {
	return strings.Replace(model.Say(f.Cause), "Pod "+f.Pod.Name, "The pod of Job "+f.Pod.Owner.Name, 1)
}

type PodMutated model.Mutation

func (f PodMutated) String() string {
	selects := "made the pod select the hostname " + f.Hostname
	if len(f.Waived) == 0 {
		return selects
	}
	return "took that rule out" + when(f.Hostname != "", " and "+selects)
}

type MoveHasBegun struct{ Move *store.Move }

func (f MoveHasBegun) String() string {
	return fmt.Sprintf("A move of pod %s has begun.", f.Move.Pod)
}

type ScaledUnderMove struct{ Move *store.Move }

func (f ScaledUnderMove) String() string {
	return fmt.Sprintf("Pod %s is being moved, and this update changes the replicas of %s under it. Let a move end before you scale its "+
		"component.", f.Move.Pod, f.Move.Part)
}

type UpdateUndoesMove struct {
	Move    *store.Move
	Cluster *store.Cluster
}

func (f UpdateUndoesMove) String() string {
	return fmt.Sprintf("Pod %s is being moved, and this update would undo what the move has changed in Cluster %s.", f.Move.Pod,
		f.Cluster.Name)
}

type UpdateDropsOffline struct{ Harm Displaces }

func (f UpdateDropsOffline) String() string {
	return fmt.Sprintf("This update drops %s from offlineInstances, so KubeBlocks would %s.", model.List(f.Harm.Dropped), f.Harm)
}

type ListOrMeanIt struct {
	Remedy ListOffline
	Pod    string
}

func (f ListOrMeanIt) String() string {
	return fmt.Sprintf("%s If you do mean %s to go, list that name there instead.", f.Remedy, f.Pod)
}
