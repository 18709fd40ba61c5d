package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/view"
)

// leavingTaints begin the keys, beside those of drainers, that mark a node that may be about to go.
var leavingTaints = []string{
	"DeletionCandidateOfClusterAutoscaler", "cloud.google.com/impending-node-termination", "node.cloudprovider.kubernetes.io/shutdown",
}

// stateTaints begin the keys that mark a node that is unwell, or not yet fully set up.
var stateTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/", "karpenter.sh/unregistered", "readiness.k8s.io/",
	"startup-taint.cluster-autoscaler.kubernetes.io/", "status-taint.cluster-autoscaler.kubernetes.io/",
	"ignore-taint.cluster-autoscaler.kubernetes.io/",
}

func keyBegins(taint *corev1.Taint, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}

// SaysLeaving holds for a taint that says that its node is being removed.
func SaysLeaving(taint *corev1.Taint) bool {
	return view.IsDrainerTaint(*taint) || keyBegins(taint, leavingTaints)
}

// SaysState holds for a taint that says how its node is, and not whose it is. Cilium and several CSI drivers
// taint a node with "…/agent-not-ready" until their agent runs there.
func SaysState(taint *corev1.Taint) bool {
	return SaysLeaving(taint) || keyBegins(taint, stateTaints) || strings.HasSuffix(taint.Key, "not-ready")
}

func reservesControlPlane(taint *corev1.Taint) bool {
	return taint.Key == "node-role.kubernetes.io/control-plane" || taint.Key == "node-role.kubernetes.io/master"
}

// Exactly returns the toleration of one taint and no other.
func Exactly(taint *corev1.Taint) corev1.Toleration {
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}
