// Package diagnose says why a pod is not running. Its advice has been tried on the snapshot (safety rule 10).
package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// knownSchedulers filter nodes as kube-scheduler does. GKE writes the last into pods under its autoscaling profile
// optimize-utilization, which changes only which of the fitting nodes is preferred.
var knownSchedulers = []string{"", corev1.DefaultSchedulerName, "gke.io/optimize-utilization-scheduler"}

// KnowsScheduler reports whether berth knows the rules of the scheduler of a name.
func KnowsScheduler(name string) bool { return slices.Contains(knownSchedulers, name) }

// Unschedulable is a pod that the scheduler has turned down, with each node's verdict on it.
type Unschedulable struct {
	Pod  *store.Pod
	Fits view.Fits

	view  *view.View
	world placement.World
	sets  []*nodeSet
}

// Examine judges a pod on every node.
func Examine(v *view.View, pod *store.Pod) Unschedulable { return ExamineIn(v, v.World(), pod) }

// ExamineIn is Examine in a world that differs from the present one.
func ExamineIn(v *view.View, world placement.World, pod *store.Pod) Unschedulable {
	fits := v.Fits(world, pod)
	return Unschedulable{Pod: pod, Fits: fits, view: v, world: world, sets: setsOf(fits)}
}

// Nearest returns the first blocker of the nearest miss.
func (u Unschedulable) Nearest() placement.Blocker {
	if len(u.sets) == 0 || len(u.sets[0].blockers) == 0 {
		return placement.Blocker{}
	}
	return u.sets[0].blockers[0]
}

// Obstacles tells, as a clause, what the nearest misses have against the pod.
func (u Unschedulable) Obstacles() wording.Obstacles {
	return obstacles(u.Pod.Namespace, u.sets, model.MaxNamed)
}

// Cause states the plain cause, with no verdict. A machine that knows a deeper one replaces it.
func (u Unschedulable) Cause() model.Plan {
	p := model.Blocking(model.Reason(u.Nearest().Reason), wording.NotScheduled{Pod: u.Pod, Obstacles: u.Obstacles()})
	p.Nodes = groupsOf(u.Pod.Namespace, u.sets)
	return p
}

// BeyondBerth covers the pods on which berth has no standing to overrule, or no means to judge, the scheduler.
// For any other pod the plan is empty.
func (u Unschedulable) BeyondBerth() model.Plan {
	pod, fitting := u.Pod, u.Fits.Fitting()
	switch {
	case len(u.Fits) == 0:
		return u.Cause().Because(model.FactsMissing, wording.NoNodesSeen{Pod: pod}).Explain(model.Undecided, wording.NeedsNodesToTell)
	case pod.Nominated != "":
		return u.Cause().Because(model.Preempting, wording.Preempting{Pod: pod}).Explain(model.Undecided, wording.PreemptionWillEnd)
	case !KnowsScheduler(pod.Spec.SchedulerName):
		p := u.Cause()
		if len(fitting) > 0 {
			p = p.Because(model.SchedulerDisagrees, wording.OtherSchedulerDisagrees{Pod: pod, Nodes: fitting.NodeNames()})
		}
		return p.Refuse(model.OtherScheduler, wording.SchedulerUnknown{Pod: pod})
	case len(fitting) > 0:
		return u.Cause().Because(model.SchedulerDisagrees, wording.SchedulerDisagrees{Pod: pod, Nodes: fitting.NodeNames()}).
			Explain(model.Undecided, wording.SchedulerMayLag).Run(kubectl.Describe(pod))
	}
	return model.Plan{}
}

// WithoutJob covers the pod of a Job that is not to be seen.
func (u Unschedulable) WithoutJob() model.Plan {
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	return u.Cause().Explain(model.Undecided, wording.JobUnseen)
}

// Explain covers a pod that no repair applies to.
func (u Unschedulable) Explain() model.Plan {
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	switch b := u.Nearest(); {
	case view.Everywhere(b):
		return u.explainClaim(b)
	case b.Reason == placement.NodeSelector && u.selectsMissingHostname():
		return u.explainHostname()
	case u.volumeOutOfReach() != nil:
		return u.explainOutOfReach(u.volumeOutOfReach())
	}
	return u.explainByRemedies()
}

// explainClaim covers the blockers that no node would mend.
func (u Unschedulable) explainClaim(b placement.Blocker) model.Plan {
	p := u.Cause()
	switch b.Reason {
	case placement.ClaimMissing:
		return p.Explain(model.NeedsPerson, wording.FindLostClaim)
	case placement.ClassMissing:
		return p.Explain(model.NeedsPerson, wording.CreateClass).
			Also(classesInstalled(u.view)).Run(model.Command{"kubectl", "get", "storageclasses"})
	case placement.ClaimUnbound:
		if claim := u.world.Claim(b.Object.Namespace, b.Object.Name); claim != nil {
			return adviseOnClaim(u.view, p, claim)
		}
	case placement.StaticVolume:
		return p.Explain(model.NeedsPerson, wording.NoVolumeToMatch)
	}
	return p.Explain(model.Undecided, wording.SeeSchedulerEvents).Run(kubectl.Describe(u.Pod))
}

func (u Unschedulable) selectsMissingHostname() bool {
	hostname := u.Pod.Spec.NodeSelector[corev1.LabelHostname]
	return hostname != "" && len(u.view.NodesLabelled(hostname)) == 0
}

func (u Unschedulable) explainHostname() model.Plan {
	hostname := u.Pod.Spec.NodeSelector[corev1.LabelHostname]
	if node := u.view.Node(hostname); node != nil {
		return u.Cause().Because(model.HostnameMismatch, wording.SelectsNodeName{Pod: u.Pod, Node: node}).
			Explain(model.NeedsPerson, wording.SelectLabelValue)
	}
	p := u.Cause().Because(model.Reason(placement.NodeMissing), wording.SelectsMissingNode{Pod: u.Pod, Hostname: hostname}).
		Explain(model.NeedsPerson, wording.BringThatNodeBack)
	if others := u.view.Fits(u.world, view.Pinned(u.Pod, "")).Fitting(); len(others) > 0 {
		p = p.Also(wording.FitsWithoutSelector{Nodes: others.NodeNames()})
	}
	return p
}
