package store

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// AnnotationLetGo with the value "true" on a Node has berth hold no pod there.
	AnnotationLetGo = "berth/let-go"
	// AnnotationOnDrain on a budget of berth's is the mode of the daemon that keeps it.
	AnnotationOnDrain = "berth/on-drain"
)

// DrainMode is what berth does about the replicas on a node that is leaving.
type DrainMode string

// The modes. DrainOff is spelt "off" on the command line.
const (
	DrainOff DrainMode = ""
	// DrainProtect lets a replica be stopped only while the others are copies, and none of them is the primary.
	DrainProtect DrainMode = "protect"
	// DrainMove also moves each replica that is on its node's own disk.
	DrainMove DrainMode = "move"
)

// Budget is a PodDisruptionBudget.
type Budget struct {
	Meta
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Hold is set if berth made it.
	Hold *EvictionHold `json:"hold,omitempty"`
	// Allowed is how many evictions it allows at present. It is kept only for the budgets of others.
	Allowed int32 `json:"allowed,omitempty"`
}

// Kind implements Fact.
func (*Budget) Kind() Kind { return KindBudget }

// EvictionHold is what a budget of berth's says: that none of some pods may be evicted.
type EvictionHold struct {
	Mode DrainMode `json:"mode,omitempty"`
	// Pods is sorted. MinAvailable is their number, unless somebody has edited it.
	Pods         []string `json:"pods,omitempty"`
	MinAvailable int32    `json:"minAvailable,omitempty"`
	// Owner is the object with which Kubernetes deletes the budget.
	Owner *Owner `json:"owner,omitempty"`
}

// NodeClaim is Karpenter's record of a node.
type NodeClaim struct {
	Meta
	// Drifted is whether Karpenter wants to replace the node. It begins only once no budget is in the way.
	Drifted bool `json:"drifted,omitempty"`
	// Deadline is when Karpenter will delete the node's pods despite their budgets, if it has set a time.
	Deadline Seconds `json:"deadline,omitempty"`
}

// Kind implements Fact.
func (*NodeClaim) Kind() Kind { return KindNodeClaim }

// BudgetPrefix and a Component's name make the name of the budget that berth keeps for it.
const BudgetPrefix = "berth-"
