package restore

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// maxNodesTried bounds how many nodes are forecast for one restore pod.
const maxNodesTried = 16

// unblockRestorePods decides about the unschedulable restore pods that no inherited rule holds back.
// It tells of the first that can be repaired, or else of the first.
func unblockRestorePods(v *view.View, o observation) model.Plan {
	var first model.Plan
	for _, run := range o.Runs {
		pod := stuckPodOf(run)
		if pod == nil {
			continue
		}
		p := about(unblockRestorePod(v, o, run, diagnose.Examine(v, pod)), run.Group, run, pod)
		if p.Repairs() {
			return p
		}
		if !first.Found() {
			first = p
		}
	}
	return first
}

func unblockRestorePod(v *view.View, o observation, run *kubeblocks.Run, u diagnose.Unschedulable) model.Plan {
	if run.Group == nil {
		return unprovable(v, o, u, wording.UnprovableWithoutComponent)
	}
	if p := u.BeyondBerth(); p.Found() {
		return p
	}
	if nodes := u.Fits.FreedBy(v.World(), u.Pod, o.RestorePods()...); len(nodes) > 0 {
		heldOpen := func(p *store.Pod) bool { return p.HeldOpen && p.Occupies() && !p.Deleting }
		if run.Serial || !slices.ContainsFunc(run.Pods, heldOpen) {
			return awaitSibling(v, o, run, u, nodes)
		}
		return placeSibling(v, o, run, u, nodes)
	}
	donor := repair.Donor{Key: store.KeyOf(run.Group.Component), Tolerations: run.Group.Policy.Tolerations, Pods: run.Group.Pods}
	loan := repair.Borrow(v, u, donor, nil)
	if loan.Node == "" {
		return u.Explain()
	}
	outlook := forecast.Restore(v, o.RestoredCluster, forecast.Proposal{Groups: o.SameComponents(run.Group), Tolerations: loan.Tolerations})
	if !outlook.Proven() {
		return outlook.Refuse(loan.Cause(u))
	}
	return repair.Tolerate(u, loan, outlook.Needs()...)
}

// awaitSibling covers a restore pod that is repelled only by others that will finish by themselves.
func awaitSibling(v *view.View, o observation, run *kubeblocks.Run, u diagnose.Unschedulable, nodes view.Fits) model.Plan {
	p := u.Cause().Because(model.WaitingForSibling, wording.AwaitsSibling{Pod: u.Pod, Siblings: nodes.BlockingPods()})
	outlook := forecast.Restore(v, o.RestoredCluster, forecast.Proposal{Groups: o.SameComponents(run.Group)})
	if outlook.Failure != nil && outlook.Failure.Kind == forecast.DatabaseUnschedulable {
		return outlook.Refuse(p)
	}
	return p.Explain(model.Undecided, wording.TakesItsTurn).After(model.StallAfter)
}

// placeSibling binds a restore pod beside others of its Restore that repel it, and that wait for it.
func placeSibling(v *view.View, o observation, run *kubeblocks.Run, u diagnose.Unschedulable, nodes view.Fits) model.Plan {
	p := u.Cause().Because(model.SiblingDeadlock, wording.SiblingDeadlock{Pod: u.Pod, Restore: run.Name}).From(wording.RulesMeantForDatabase)
	if len(o.Strays) > 0 || len(run.Jobs) < len(run.Targets) {
		return p.Explain(model.Undecided, wording.AwaitsAllRestorePods)
	}
	var taken []*store.Node
	for _, pod := range run.Pods {
		if node := v.Node(pod.Node); node != nil {
			taken = append(taken, node)
		}
	}
	choices := repair.Choices(v, u.Pod, forecast.ApartFirst(u.Pod, nodes, taken))
	if len(choices) == 0 {
		return repair.ProvisioningFailed(p, nodes)
	}
	var first forecast.Outlook
	for i, fit := range lists.First(choices, maxNodesTried) {
		change := forecast.Proposal{Groups: o.SameComponents(run.Group), Placed: view.On(u.Pod, fit.Node.Name)}
		outlook := forecast.Restore(v, o.RestoredCluster, change)
		if outlook.Proven() {
			return repair.Place(v, p, u.Pod, fit, run.Restore)
		}
		if i == 0 {
			first = outlook
		}
	}
	return first.Refuse(p)
}
