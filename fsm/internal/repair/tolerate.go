package repair

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// Donor is the workload that a helper pod works for, whose tolerations show where its owner wants it to run.
type Donor struct {
	// Key is its Cluster's or its Component's, and is zero for KubeBlocks's controllers.
	Key         store.Key
	Tolerations []corev1.Toleration
	// Pods are its own. A toleration of every taint is taken to mean only the taints of the nodes that they are on.
	Pods []*store.Pod
}

// Controllers returns KubeBlocks's own controllers as a donor.
func Controllers(v *view.View) Donor {
	donor := Donor{Pods: slices.Collect(v.Snap.Controllers())}
	for _, controller := range donor.Pods {
		donor.Tolerations = append(donor.Tolerations, controller.Spec.Tolerations...)
	}
	return donor
}

// Database returns one component or sharding of a cluster as a donor; with no name, its only one. The tolerations are
// the template's, since admission adds some to pods that nobody meant for a helper.
func Database(v *view.View, namespace, cluster, part string) Donor {
	named := func(labels store.Labels) bool {
		return part == "" || part == kubeblocks.PartOf(labels) || part == labels.Get(store.LabelComponent)
	}
	donor := Donor{Key: store.Key{Kind: store.KindCluster, Namespace: namespace, Name: cluster}}
	var parts []string
	workloads := store.OfCluster[*store.Workload](v.Snap, namespace, cluster)
	for _, workload := range workloads {
		if named(workload.Labels) {
			parts = append(parts, kubeblocks.PartOf(workload.Labels))
			donor.Tolerations = append(donor.Tolerations, workload.Pod.Tolerations...)
		}
	}
	for _, component := range store.OfCluster[*store.Component](v.Snap, namespace, cluster) {
		if named(component.Labels) {
			parts = append(parts, component.Part())
		}
		if named(component.Labels) && len(workloads) == 0 { // 0.8 has no InstanceSet
			donor.Tolerations = append(donor.Tolerations, component.Policy.Tolerations...)
		}
	}
	if len(lists.SortedUnique(parts)) > 1 {
		return Donor{}
	}
	donor.Pods = lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, cluster), func(pod *store.Pod) bool {
		return kubeblocks.IsDatabasePod(pod) && named(pod.Labels)
	})
	return donor
}

// lend returns the donor's toleration for a taint, if it has one that it meant.
func (d Donor) lend(v *view.View, taint *corev1.Taint) (corev1.Toleration, bool) {
	if diagnose.SaysState(taint) {
		return corev1.Toleration{}, false
	}
	tolerating := lists.Filter(d.Tolerations, func(t corev1.Toleration) bool { return view.Tolerates([]corev1.Toleration{t}, taint) })
	if keyed := lists.Find(tolerating, func(t corev1.Toleration) bool { return t.Key != "" }); keyed.Key != "" {
		return keyed, true
	}
	runsUnderTaint := func(pod *store.Pod) bool {
		node := v.Node(pod.Node)
		return node != nil && slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool { return t.ToString() == taint.ToString() })
	}
	return diagnose.Exactly(taint), len(tolerating) > 0 && slices.ContainsFunc(d.Pods, runsUnderTaint)
}

// Loan is the tolerations that would let a pod onto a node. The zero Loan is none.
type Loan struct {
	Donor       store.Key
	Node        string
	Tolerations []corev1.Toleration
}

// Borrow finds the best node that a pod lacks only tolerations for which its donor has. Blockers that are waived do not count.
func Borrow(v *view.View, u diagnose.Unschedulable, donor Donor, waived func(placement.Blocker) bool) Loan {
	for _, fit := range u.Fits.BestFirst(u.Pod) {
		loan := Loan{Donor: donor.Key, Node: fit.Node.Name}
		met := lists.Every(fit.Blockers, func(b placement.Blocker) bool {
			if b.Reason != placement.Taint {
				return waived != nil && waived(b)
			}
			toleration, lent := donor.lend(v, b.Taint)
			if lent && !slices.Contains(loan.Tolerations, toleration) {
				loan.Tolerations = append(loan.Tolerations, toleration)
			}
			return lent
		})
		if met && len(loan.Tolerations) > 0 {
			return loan
		}
	}
	return Loan{}
}

// Cause says what the pod lacks.
func (l Loan) Cause(u diagnose.Unschedulable) model.Plan {
	taints := lists.Map(l.Tolerations, func(t corev1.Toleration) string { return t.Key })
	return u.Cause().Because(model.MissingToleration, wording.LacksToleration{Pod: u.Pod, Node: l.Node, Taints: taints, Donor: l.Donor})
}

// Tolerate adds a loan to a pod.
func Tolerate(u diagnose.Unschedulable, loan Loan, needs ...model.Repair) model.Plan {
	next := model.NewWrite(model.AddToleration, u.Pod).InSlot(slotOf(u.Pod))
	next.Tolerations = loan.Tolerations
	return loan.Cause(u).Repair(next, append(needs, model.Tolerate), wording.AddTolerations{Count: len(loan.Tolerations)})
}
