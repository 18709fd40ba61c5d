package model

import (
	"fmt"
	"slices"
	"strings"
)

// verbs holds the words for each write, and the reason of the Event that tells of it.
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
	case Evict:
		what = fmt.Sprintf("pod %s from node %s", name, a.Node)
	}
	return verbs[a.Verb].present + " " + what
}
