package fsm

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/berth/berth/fsm/placement"
)

// borrowable returns the roomiest node that the pod lacks only tolerations for which its workload has, and just
// those tolerations. Blockers that are waived do not count.
func (k stuck) borrowable(served []corev1.Toleration, waived func(placement.Blocker) bool) (string, []corev1.Toleration) {
	lend := func(b placement.Blocker) (corev1.Toleration, bool) {
		// Kubernetes's own taints say that a node is unwell, not whose it is.
		if b.Reason != placement.Taint || strings.HasPrefix(b.Taint.Key, "node.kubernetes.io/") {
			return corev1.Toleration{}, false
		}
		at := slices.IndexFunc(served, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, b.Taint, false) })
		if at < 0 {
			return corev1.Toleration{}, false
		}
		if served[at].Key != "" {
			return served[at], true
		}
		return exactly(b.Taint), true
	}
	for _, fit := range k.fits.roomiestFirst() {
		var needed []corev1.Toleration
		met := every(fit.Blockers, func(b placement.Blocker) bool {
			toleration, lent := lend(b)
			if lent && !slices.Contains(needed, toleration) {
				needed = append(needed, toleration)
			}
			return lent || waived(b)
		})
		if met && len(needed) > 0 {
			return fit.Node.Name, needed
		}
	}
	return "", nil
}

func nothingWaived(placement.Blocker) bool { return false }

// exactly returns the toleration of one taint and no other.
func exactly(taint *corev1.Taint) corev1.Toleration {
	return corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
}

func (k stuck) lacksToleration(node, workload string, needed []corev1.Toleration) *Diagnosis {
	return k.diagnosis().because(MissingToleration, "Pod %s lacks the toleration of the taint %s that %s has, and needs it on nodes such as %s.",
		k.pod.Name, needed[0].Key, workload, node)
}

func (k stuck) tolerate(d *Diagnosis, needed []corev1.Toleration, needs ...Repair) plan {
	next := newAction(AddToleration, k.pod)
	next.Tolerations, next.slot = needed, slotOf(k.pod)
	return repair(d, next, append(needs, Tolerate), "add just that toleration to the pod")
}
