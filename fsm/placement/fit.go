// Package placement answers whether a pod can go on a node and, if not, which objects forbid it.
//
// It applies kube-scheduler's filters to facts, but never stops at the first: a Fit lists every blocker, so that a
// caller can ask what would remain if one rule were waived. A constraint that it does not model is a blocker too.
package placement

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

// Reason is the kind of constraint that keeps a pod off a node. The values are stable.
type Reason string

// The reasons, in the order in which a Fit lists them.
const (
	NodeMissing  Reason = "NodeMissing"
	NodeSelector Reason = "NodeSelector" // nodeName, nodeSelector or required node affinity
	NodeCordoned Reason = "NodeCordoned"
	Taint        Reason = "Taint"
	// NodeNotReady is berth's own caution; the scheduler goes by the taint alone.
	NodeNotReady Reason = "NodeNotReady"

	ClaimMissing Reason = "ClaimMissing" // absent, terminating or lost; or its volume is absent
	ClassMissing Reason = "StorageClassMissing"
	// ClaimUnbound is a claim that should bind without waiting for a pod, and has not.
	ClaimUnbound Reason = "ClaimUnbound"
	// StaticVolume is a waiting claim that only an existing volume can satisfy, and to which berth can match none on any node.
	StaticVolume    Reason = "StaticVolume"
	VolumeElsewhere Reason = "VolumeElsewhere" // a volume's node affinity or zone labels
	ClaimSelected   Reason = "ClaimSelected"   // an unbound claim is being provisioned for another node
	ClassTopology   Reason = "StorageClassTopology"
	StorageCapacity Reason = "StorageCapacity" // too little published capacity, or no Available volume left, on this node
	AttachLimit     Reason = "AttachLimit"
	ClaimInUse      Reason = "ClaimInUse" // ReadWriteOncePod
	// AttachedElsewhere is berth's own caution: the scheduler would bind the pod, which could then not attach a
	// ReadWriteOnce volume that a pod on another node holds.
	AttachedElsewhere Reason = "AttachedElsewhere"

	Insufficient Reason = "InsufficientResources"
	HostPort     Reason = "HostPort"

	PodAffinity     Reason = "PodAffinity"
	PodAntiAffinity Reason = "PodAntiAffinity" // the pod's own rule
	RepelledByPod   Reason = "RepelledByPod"   // another pod's rule
	TopologySpread  Reason = "TopologySpread"

	// Unmodelled is a constraint that berth cannot check: not proven.
	Unmodelled Reason = "Unmodelled"
)

// Fit is the verdict on one pod and one node.
type Fit struct {
	// Node is never nil. For NodeMissing it holds only the name.
	Node     *store.Node
	Blockers []Blocker
	// Headroom is the smallest share, from 0 to 1, of the node's CPU, memory and pod slots that the pod would leave free.
	Headroom float64
}

// OK reports whether the pod is proven to fit.
func (f Fit) OK() bool { return len(f.Blockers) == 0 }

// Blocker is one constraint that forbids a placement.
type Blocker struct {
	Reason Reason
	// Summary says what is wrong without naming the node, so that nodes can be grouped by it, as in
	// "has the taint pool=db:NoSchedule". It reads as a predicate of "the node".
	Summary string
	// Object is the deciding claim, volume or StorageClass, if there is one.
	Object store.Key
	// Pods are all the pods that cause it, by namespace and name: those in the node's domain that Term or Spread
	// selects, those whose rule Term is, or those that hold the port or claim. The slice may be shared.
	Pods []*store.Pod
	// Term is set for PodAffinity, PodAntiAffinity and RepelledByPod; Spread for TopologySpread; Taint for Taint.
	Term   *corev1.PodAffinityTerm
	Spread *corev1.TopologySpreadConstraint
	Taint  *corev1.Taint
	// Short is, for Insufficient, what is lacking on this node, as in "cpu: needs 2, 500m free".
	Short string
	// Summed marks, for StorageCapacity, berth's own caution: each claim fits alone, which is all that the scheduler asks.
	Summed bool
}

// Reach is how widely the volumes of a StorageClass can be used.
type Reach string

// The reaches, narrowest first.
const (
	NodeLocal Reach = "node-local"
	// Listed is for volumes that each name several nodes, which need have nothing in common.
	Listed Reach = "tied to some nodes"
	Zonal  Reach = "zonal"
	Free   Reach = "free"
)

// ClassReach is what is known of where a StorageClass's volumes can be used.
type ClassReach struct {
	Reach Reach
	// Keys are the node labels that a volume is tied by, for Zonal.
	Keys []string
	// Evidence names the volume, CSINode or class that shows it. It is zero when there is none, and NodeLocal is assumed.
	Evidence store.Key
	// DiffersByNode is set if that holds of the volume which is the evidence: nothing then keeps a pod with its data.
	DiffersByNode bool
}
