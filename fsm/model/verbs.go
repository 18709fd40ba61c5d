package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/store"
)

// verbs holds the words for each write, and the reason of the Event that tells of it, if one does.
var verbs = map[Verb]struct {
	present, past string
	reason        Reason
}{
	SelectNode:    {"select", "Selected", ClaimNodeSelected},
	Bind:          {"bind", "Bound", PodBound},
	AddToleration: {"let", "Let", TolerationAdded},
	RewritePolicy: {"rewrite", "Rewrote", PolicyRewritten},
	DeleteRestore: {"delete", "Deleted", RestoreReplaced},
	WritePin:      {"pin", "Pinned", PinWritten},
	ReleasePin:    {"release", "Released", PinReleased},
	DeletePod:     {"delete", "Deleted", PodReplaced},
	ReplaceHelper: {"replace", "Replaced", HelperReplaced},
	Evict:         {"evict", "Evicted", PodEvicted},
	CreateRequest: {"create", "Created", RequestCreated},

	BeginMove:        {"begin", "Began", MoveBegun},
	TakeUpMove:       {"take", "Took", MoveTakenUp},
	RenewMove:        {present: "renew"},
	NoteMove:         {present: "update"},
	AddSpare:         {"add", "Added", SpareAdded},
	RemoveSpare:      {"remove", "Removed", SpareRemoved},
	TakeOffline:      {"take", "Took", ReplicaOffline},
	BringOnline:      {"bring", "Brought", ReplicaOnline},
	EndMove:          {"remove", "Removed", MoveEnded},
	Ask:              {present: "ask"},
	Bar:              {"bar", "Barred", PromotionBarred},
	LiftBar:          {"allow", "Allowed", PromotionAllowed},
	HandOver:         {"hand", "Handed", RoleHandedOver},
	CorrectMembers:   {"correct", "Corrected", MembersCorrected},
	SetReclaimPolicy: {"set", "Set", ReclaimPolicySet},
	ReserveVolume:    {"reserve", "Reserved", VolumeReserved},
	EndRequest:       {"cut short", "Cut short", RequestEnded},
	CreateBackup:     {"create", "Created", BackupCreated},

	HoldPods:     {present: "write"},
	ReleasePod:   {"allow", "Allowed", EvictionAllowed},
	RemoveBudget: {present: "delete"},
}

// Made returns the reason and the message of the Event for a write that was made, given what Describe said of it.
func Made(verb Verb, described string) (Reason, string) {
	words := verbs[verb]
	message := words.past + strings.TrimPrefix(described, words.present) + "."
	if verb == RewritePolicy {
		message += " If the Cluster comes from a manifest, put the change in Git with `berth check -f MANIFEST --fix`, " +
			"or the next apply will undo it."
	}
	return words.reason, message
}

// Describe says what the action does, as in "bind pod x to node n1".
func (a *Action) Describe() string {
	name, what := a.Object.Name, a.Object.String()
	switch a.Verb {
	case SelectNode:
		what = fmt.Sprintf("node %s for the claim %s", a.Node, name)
	case Bind:
		what = fmt.Sprintf("pod %s to node %s", name, a.Node)
	case AddToleration:
		var keys []string
		for _, toleration := range a.Tolerations {
			keys = append(keys, toleration.Key)
		}
		what = fmt.Sprintf("pod %s tolerate the taint %s", name, List(keys))
	case RewritePolicy:
		var changes []string
		for _, edit := range a.Edits {
			changes = append(changes, edit.From+" to "+edit.To)
		}
		slices.Sort(changes)
		what = fmt.Sprintf("the selectors of Cluster %s from %s", name, strings.Join(slices.Compact(changes), ", "))
	case DeleteRestore:
		what = fmt.Sprintf("the Restore %s, which never started, so that KubeBlocks makes a corrected one", name)
	case WritePin:
		what = fmt.Sprintf("pod %s to the hostname %s", a.Pod, a.Node)
	case ReleasePin:
		what = fmt.Sprintf("the pin of pod %s on InstanceSet %s", a.Pod, name)
	case DeletePod:
		what = fmt.Sprintf("pod %s, which had not started, so that KubeBlocks makes it again", name)
	case ReplaceHelper:
		what = fmt.Sprintf("the helper pod %s with one that selects the hostname %s", name, a.Node)
	case CreateRequest:
		what = fmt.Sprintf("OpsRequest %s, which rebuilds pod %s on node %s", a.Request, name, a.Node)
		if a.Node == "" {
			what = fmt.Sprintf("OpsRequest %s, which hands the role of pod %s to %s", a.Request, name, a.Pod)
		}
	case Evict:
		what = fmt.Sprintf("pod %s from node %s", name, a.Node)
	default:
		what = cmp.Or(a.describeStep(), what)
	}
	return verbs[a.Verb].present + " " + what
}

func (a *Action) describeStep() string {
	name, move := a.Object.Name, cmp.Or(a.Move, new(store.Move))
	switch a.Verb {
	case BeginMove:
		return fmt.Sprintf("the move of pod %s off node %s", move.Pod, move.From)
	case TakeUpMove:
		return fmt.Sprintf("up the unfinished move of pod %s", move.Pod)
	case RenewMove, NoteMove, EndMove:
		return "the record of the move on Cluster " + name
	case AddSpare:
		return fmt.Sprintf("the spare replica %s on node %s", move.Spare, move.SpareNode)
	case RemoveSpare:
		return "the spare replica " + move.Spare
	case TakeOffline:
		return fmt.Sprintf("pod %s offline, which deletes its volumes", move.Pod)
	case BringOnline:
		return fmt.Sprintf("pod %s online on node %s", move.Pod, move.To)
	case Ask:
		return "the database engine of " + name
	case Bar:
		return fmt.Sprintf("pod %s from promotion", name)
	case LiftBar:
		return fmt.Sprintf("pod %s to be promoted again", name)
	case HandOver:
		return fmt.Sprintf("the role of pod %s over to %s", name, a.Pod)
	case CorrectMembers:
		return fmt.Sprintf("what pod %s knows of the other servers", cmp.Or(a.Pod, name))
	case HoldPods:
		return "the PodDisruptionBudget " + a.Budget.Name + ", which holds the eviction of " + List(a.Budget.Hold.Pods)
	case ReleasePod:
		return "the eviction of pod " + a.Pod
	case CreateBackup:
		return fmt.Sprintf("the Backup %s, from which a replica of %s will be rebuilt", a.Request, name)
	case ReserveVolume:
		return fmt.Sprintf("the volume %s for the spare replica, which is to return with its rows", name)
	case SetReclaimPolicy:
		return fmt.Sprintf("the reclaim policy of volume %s to %s", name, a.Policy)
	}
	return ""
}
