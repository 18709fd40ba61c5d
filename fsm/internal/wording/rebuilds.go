package wording

import (
	"fmt"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const HoldRebuild Fixed = "Do not let this rebuild go on."
const AwaitsAnotherReplica Fixed = "berth looks again when another replica is available."
const ReleaseDoesNotPin Fixed = "Releases up to 0.9.0 do not tie the new pod to the target, so berth cannot prove where it would go. " +
	"Upgrade KubeBlocks, or choose a node with no pod of this component."
const InstanceReadyAgain Fixed = "That pod is Ready again, and the request is not forced. Abort the request if it is no longer needed."
const SwitchOverFirst Fixed = "Switch over to another replica first."
const AbortToKeepData Fixed = "To keep that data, abort the request."
const CannotAbort Fixed = "KubeBlocks 0.8 has no way to abort a running request, though."
const AbortLeavesReplica Fixed = "An aborted scale-out leaves the Cluster with one more replica."
const TargetNameCopied Fixed = "KubeBlocks copies targetNodeName into a hostname selector as it is."
const HostnameShared Fixed = "Several nodes have that label, so no selector can single out the target."
const ReplaceHelper Fixed = "replace the helper pod with one that selects the label"

type VolumesAtStake struct{ Old *store.Pod }

func (f VolumesAtStake) String() string {
	return "If the rebuild goes on, KubeBlocks deletes the volumes of " + f.Old.Name + "."
}

type HoldsUpRebuild struct {
	// Obstacle is nil if it is the request that the diagnosis is about. Old and Request are those of the other rebuild.
	Obstacle, Old *store.Pod
	Request       *store.Request
}

func (f HoldsUpRebuild) String() string {
	obstacle := "This request"
	if f.Obstacle != nil {
		obstacle = "Pod " + f.Obstacle.Name
	}
	return fmt.Sprintf("%s must stay as it is for now, because it holds up another rebuild: that of %s, by OpsRequest %s/%s.", obstacle,
		f.Old.Name, f.Request.Namespace, f.Request.Name)
}

type FreesOtherRebuild struct{ Old *store.Pod }

func (f FreesOtherRebuild) String() string {
	return fmt.Sprintf("That may let the rebuild of %s go on too.", f.Old.Name)
}

type DeleteQueuedFirst struct {
	Request *store.Request
	Old     *store.Pod
}

func (f DeleteQueuedFirst) String() string {
	return fmt.Sprintf("Delete OpsRequest %s first, or it may start and delete the volumes of %s, which may be the only copy.", f.Request.Name,
		f.Old.Name)
}

type ApproveOrAbort struct{ Request *store.Request }

func (f ApproveOrAbort) String() string {
	return fmt.Sprintf("To discard that data on purpose, annotate OpsRequest %s with %s=true. To keep it, abort that request.", f.Request.Name,
		store.AnnotationApprove)
}

type ReplacementUnfit struct {
	Node      *store.Node
	Objection NodeObjection
}

func (f ReplacementUnfit) String() string {
	return fmt.Sprintf("Its replacement could not run on %s, which %s.", f.Node.Name, f.Objection)
}

type ReplacementFits struct{ Old *store.Pod }

func (f ReplacementFits) String() string {
	return fmt.Sprintf("KubeBlocks then deletes the volumes of %s. Its replacement is proven to fit that node.", f.Old.Name)
}

type HoldsRole struct{ Role string }

func (f HoldsRole) String() string { return fmt.Sprintf("That pod holds the role %s.", f.Role) }

type NeedsApproval struct{ OlderThan time.Duration }

func (f NeedsApproval) String() string {
	return fmt.Sprintf("The request is more than %s old, so it may no longer be wanted. If it is, approve it, and berth repairs it. An "+
		"approved rebuild goes on even if the other replicas fail meanwhile.", model.Span(f.OlderThan))
}

type HelperSelectsName struct {
	Helper           *store.Pod
	Target, Hostname string
}

func (f HelperSelectsName) String() string {
	return fmt.Sprintf("The helper pod %s selects the hostname %s, which is the target's name, but that node's hostname label is %s.",
		f.Helper.Name, f.Target, f.Hostname)
}

type SelectorIsNoHelp struct{ Objection NodeObjection }

func (f SelectorIsNoHelp) String() string {
	return fmt.Sprintf("The right selector would not help, because the target %s.", f.Objection)
}

type SelectorInRestore struct{ Hostname string }

func (f SelectorInRestore) String() string {
	return fmt.Sprintf("The selector is fixed in a Restore, which berth does not replace. Abort the request, and make another with "+
		"targetNodeName %s.", f.Hostname)
}

type HelperAvoidsOld struct {
	Helper, Old *store.Pod
	Nodes       []string
}

func (f HelperAvoidsOld) String() string {
	return fmt.Sprintf("The helper pod %s cannot run on %s, because its anti-affinity avoids %s, the pod that it is to replace.",
		f.Helper.Name, model.List(f.Nodes), f.Old.Name)
}

type HelperRulesCopied struct{ Old *store.Pod }

func (f HelperRulesCopied) String() string {
	return fmt.Sprintf("KubeBlocks copies the rules of %s into the helper pod, which prepares the new volumes.", f.Old.Name)
}
