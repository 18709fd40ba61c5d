package repair

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// HelperJob is what the repair of a helper Job must know of it.
type HelperJob struct {
	// AffinityValue is the value of KubeBlocks's Helm chart that the Job takes its affinity from.
	AffinityValue string
	Donor         Donor
	// HarmlessIfLate is whether it is known to do no harm by running long after it was made.
	HarmlessIfLate bool
}

// Unblock places a helper Job's unschedulable pod or lends it a toleration, and otherwise explains it.
func (j HelperJob) Unblock(v *view.View, u diagnose.Unschedulable) model.Plan {
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	inherited := controllerRules(v, u.Pod)
	if nodes := u.Fits.BlockedOnlyBy(inherited); len(nodes) > 0 {
		return j.place(v, u, nodes)
	}
	loan := Borrow(v, u, j.Donor, inherited)
	if loan.Node == "" {
		return explainSelector(v, u)
	}
	sufficient := v.Fits(v.World(), view.Tolerating(u.Pod, loan.Tolerations)).Any()
	switch {
	case !j.HarmlessIfLate:
		p := loan.Cause(u).Refuse(model.HarmfulIfLate, wording.JobMayBeUnwanted)
		if !sufficient {
			return p
		}
		tolerations := kubectl.Add("/spec/tolerations", slices.Concat(u.Pod.Spec.Tolerations, loan.Tolerations))
		return p.Also(wording.AddTolerationIfWanted).Run(kubectl.Patch(u.Pod, tolerations))
	case !sufficient:
		return Tolerate(u, loan, model.Place)
	}
	return Tolerate(u, loan)
}

func (j HelperJob) place(v *view.View, u diagnose.Unschedulable, nodes view.Fits) model.Plan {
	p := u.Cause().Because(model.ControllerRule, wording.ControllerRuleInherited{Pod: u.Pod, Controllers: nodes.BlockingPods()}).
		From(wording.HelmValueCopied{Value: j.AffinityValue})
	if choices := Choices(v, u.Pod, nodes.BestFirst(u.Pod)); len(choices) > 0 {
		return Place(v, p, u.Pod, choices[0])
	}
	return ProvisioningFailed(p, nodes)
}

// controllerRules returns the test for a blocker that is an accident: the pod's own rule, which the controllers carry
// too so as to spread themselves, and which nothing but controllers sets off on that node.
func controllerRules(v *view.View, pod *store.Pod) func(placement.Blocker) bool {
	var spreading []corev1.PodAffinityTerm
	for controller := range v.Snap.Controllers() {
		for _, term := range controller.Spec.Repulsions() {
			reachesPod := controller.Namespace == pod.Namespace || len(term.Namespaces) > 0 || term.NamespaceSelector != nil
			if reachesPod && v.World().Selects(controller, &term, controller) {
				spreading = append(spreading, term)
			}
		}
	}
	known := map[*corev1.PodAffinityTerm]bool{}
	return func(b placement.Blocker) bool {
		if b.Reason != placement.PodAntiAffinity || !lists.Every(b.Pods, func(p *store.Pod) bool { return p.Controller }) {
			return false
		}
		if _, judged := known[b.Term]; !judged {
			same := func(term corev1.PodAffinityTerm) bool { return equality.Semantic.DeepEqual(term, *b.Term) }
			known[b.Term] = slices.ContainsFunc(spreading, same)
		}
		return known[b.Term]
	}
}

// explainSelector says so when all that keeps the pod off a node is the controller's node selector.
// A kubelet refuses a pod that its selector does not match, so no Binding can waive that.
func explainSelector(v *view.View, u diagnose.Unschedulable) model.Plan {
	p, selector := u.Explain(), u.Pod.Spec.NodeSelector
	inherited := func(controller *store.Pod) bool {
		return equality.Semantic.DeepEqual(controller.Spec.NodeSelector, selector)
	}
	if len(selector) == 0 || !slices.ContainsFunc(slices.Collect(v.Snap.Controllers()), inherited) {
		return p
	}
	unselective := view.WithSpec(u.Pod, func(spec *store.PodSpec) { spec.NodeSelector = nil })
	nodes := v.Fits(v.World(), unselective).Fitting()
	if len(nodes) == 0 {
		return p
	}
	if view.RulesOut(u.Nearest()) {
		p = p.Explain(model.NeedsPerson, nil) // otherwise the advice on the nodes that the selector does allow comes first
	}
	return p.From(wording.SelectorIsControllers).Also(wording.OnlySelectorBars{Nodes: nodes.NodeNames()})
}
