package view

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Fits is the verdicts of nodes on one pod.
type Fits []placement.Fit

// Is returns the test for a blocker with one of the reasons.
func Is(reasons ...placement.Reason) func(placement.Blocker) bool {
	return func(b placement.Blocker) bool { return slices.Contains(reasons, b.Reason) }
}

var (
	// InterPod holds for the only blockers that a Binding may waive.
	InterPod = Is(placement.PodAntiAffinity, placement.RepelledByPod, placement.TopologySpread)
	// RulesOut holds for blockers that say that a node was never a candidate.
	RulesOut = Is(placement.NodeSelector, placement.VolumeElsewhere, placement.ClaimSelected, placement.ClassTopology)
	// Everywhere holds for blockers that lie in the pod and its claims, so that no node would help.
	Everywhere = Is(placement.ClaimMissing, placement.ClassMissing, placement.ClaimUnbound, placement.StaticVolume, placement.Unmodelled)
	// LackOfRoom holds for blockers that pass when enough pods leave the node.
	LackOfRoom = Is(placement.Insufficient, placement.HostPort, placement.AttachLimit)
)

// Fitting returns the nodes that the pod fits.
func (f Fits) Fitting() Fits { return lists.Filter(f, placement.Fit.OK) }

// Any reports whether the pod fits some node.
func (f Fits) Any() bool { return slices.ContainsFunc(f, placement.Fit.OK) }

// BlockedOnlyBy returns the nodes that have blockers, all of one sort.
func (f Fits) BlockedOnlyBy(sort func(placement.Blocker) bool) Fits {
	return lists.Filter(f, func(fit placement.Fit) bool { return !fit.OK() && lists.Every(fit.Blockers, sort) })
}

// BestFirst orders nodes by headroom, then by name. Those with a PreferNoSchedule taint that the pod does not
// tolerate come last: the autoscaler puts one on the nearly empty node that it will remove next.
func (f Fits) BestFirst(pod *store.Pod) Fits {
	return slices.SortedStableFunc(slices.Values(f), func(a, b placement.Fit) int {
		return cmp.Or(cmp.Compare(Avoided(pod, a.Node), Avoided(pod, b.Node)), cmp.Compare(b.Headroom, a.Headroom))
	})
}

// Avoided counts the PreferNoSchedule taints of a node that a pod does not tolerate.
func Avoided(pod *store.Pod, node *store.Node) int {
	count := 0
	for i, taint := range node.Taints {
		if taint.Effect == corev1.TaintEffectPreferNoSchedule && !Tolerates(pod.Spec.Tolerations, &node.Taints[i]) {
			count++
		}
	}
	return count
}

// Tolerates reports whether one of the tolerations is for a taint.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	const comparisonOperators = false
	return corev1helpers.TolerationsTolerateTaint(klog.Logger{}, tolerations, taint, comparisonOperators)
}

// NodeNames returns the name of each node.
func (f Fits) NodeNames() []string {
	return lists.Map(f, func(fit placement.Fit) string { return fit.Node.Name })
}

// Names lists the first few nodes in a phrase.
func (f Fits) Names() string { return model.List(lists.First(f, model.MaxNamed+1).NodeNames()) }

// BlockingPods returns the first few pods that block, each once.
func (f Fits) BlockingPods() []*store.Pod {
	var pods []*store.Pod
	for _, fit := range f {
		for _, b := range fit.Blockers {
			for _, pod := range b.Pods {
				if len(pods) > model.MaxNamed {
					return pods
				}
				if !slices.Contains(pods, pod) {
					pods = append(pods, pod)
				}
			}
		}
	}
	return pods
}

// FreedBy returns the nodes where the pod's only blockers are inter-pod rules that would be met if some pods were gone.
func (f Fits) FreedBy(world placement.World, pod *store.Pod, absent ...*store.Pod) Fits {
	near := f.BlockedOnlyBy(InterPod)
	if len(near) == 0 || len(absent) == 0 {
		return nil
	}
	var freed Fits
	for i, fit := range world.Without(absent...).CheckEach(pod, near.NodeNames()) {
		if fit.OK() {
			freed = append(freed, near[i])
		}
	}
	return freed
}
