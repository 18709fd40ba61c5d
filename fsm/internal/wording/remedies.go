package wording

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const TellPodsByLabel Fixed = "The label " + store.LabelManagedBy + "=kubeblocks tells database pods from backup pods."
const WidenSelector Fixed = "widen the pod's node selector or node affinity to include that node"
const Uncordon Fixed = "uncordon the node once its maintenance is over"
const BringNodeBack Fixed = "bring the node back"
const FreeAttachment Fixed = "move another pod that has a volume off that node"
const FreePodSlot Fixed = "move another pod off that node, which has no free pod slot"
const RuleIsOwn Fixed = "The rule is in the pod's own spec, and berth takes it to be intended."
const NoSimpleChange Fixed = "berth has found no simple change that would let it run."
const KeepRule Fixed = "Keep the rule: without it, every copy of the data could end up on one machine."

type NewNodeApart struct{ TopologyKey string }

func (f NewNodeApart) String() string {
	return fmt.Sprintf("a new node with a value of %s that no node has yet", f.TopologyKey)
}

type NewNodeLike struct {
	Node   *store.Node
	Larger bool
}

func (f NewNodeLike) String() string {
	return "a new node like " + f.Node.Name + when(f.Larger, " but larger")
}

type StopHolder struct {
	Namespace string
	Pods      []*store.Pod
}

func (f StopHolder) String() string {
	return fmt.Sprintf("stop pod %s, which holds what this one needs", model.ListPods(f.Namespace, f.Pods))
}

type MakeStorageRoom struct{ Class string }

func (f MakeStorageRoom) String() string {
	return fmt.Sprintf("make room in the storage of the StorageClass %s", f.Class)
}

type TolerateTaint struct{ Taint *corev1.Taint }

func (f TolerateTaint) String() string {
	return fmt.Sprintf("give the pod a toleration of the taint %s, if it belongs on such nodes", f.Taint.ToString())
}

type MendCondition struct{ Taint *corev1.Taint }

func (f MendCondition) String() string {
	return fmt.Sprintf("mend the condition of the node that its taint %s reports", f.Taint.Key)
}

type NarrowRule struct {
	Namespace string
	Pods      []*store.Pod
}

func (f NarrowRule) String() string {
	return fmt.Sprintf("narrow the anti-affinity of pod %s to the pods that it is meant for", model.ListPods(f.Namespace, f.Pods))
}

type RuleOfOthers struct {
	Namespace string
	Pods      []*store.Pod
}

func (f RuleOfOthers) String() string {
	return fmt.Sprintf("The rule belongs to pod %s, not to this one.", model.ListPods(f.Namespace, f.Pods))
}

type MakeRoom struct {
	Lack         placement.Blocker
	NodeTooSmall bool
}

func (f MakeRoom) String() string {
	if f.NodeTooSmall {
		return fmt.Sprintf("lower the pod's requests, which are more than the node has in all (%s)", f.Lack.Short)
	}
	return fmt.Sprintf("free resources on that node or lower the pod's requests (%s)", f.Lack.Short)
}

type RelaxRule struct{ PartsReplicas bool }

func (f RelaxRule) String() string {
	return "relax the pod's rule about other pods" + when(f.PartsReplicas, ", if you accept that two replicas can then fail together")
}

// StepsOnto has the imperative clauses that let a pod onto a node. Those that read alike are said once.
type StepsOnto struct {
	Node  *store.Node
	Steps []model.Phrase
}

func (f StepsOnto) String() string {
	var steps []string
	for _, step := range lists.Map(f.Steps, model.Say) {
		if !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return fmt.Sprintf("To let it run on %s, %s.", f.Node.Name, strings.Join(steps, ", and "))
}

// FitsNewNode has a NewNodeLike or a NewNodeApart. Also is whether a present node can be mended too.
type FitsNewNode struct {
	Node model.Phrase
	Also bool
}

func (f FitsNewNode) String() string {
	return either(f.Also, "It would also fit ", "Add a node: it would fit ") + f.Node.String() + "."
}
