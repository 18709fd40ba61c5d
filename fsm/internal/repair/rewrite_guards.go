package repair

import (
	"slices"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Plan promises the rewrite, with next as its present step, if every guard passes and the restore is then proven to end
// well. A cluster needs all of its components, so the repair is for all of them or for none.
// begun is whether berth has already made an attempt.
func (w Rewrite) Plan(v *view.View, p model.Plan, next *model.Write, begun bool) model.Plan {
	for _, guard := range []func(*view.View, model.Plan) model.Plan{w.originProven, w.nothingStarted, w.nothingRolls, w.updatesAllowed} {
		if refusal := guard(v, p); refusal.Found() {
			return refusal
		}
	}
	if until := w.unsettled(v); until != nil {
		if len(w.Edits) > 0 || !begun {
			return p.Explain(model.Undecided, wording.LooksAgainOnce{Until: until})
		}
		p = p.Repair(nil, []model.Repair{model.Rewrite}, wording.GoOnOnce{Until: until})
		p.Awaits = wording.MomentAwaited{Until: until}
		return p
	}
	outlook := forecast.Restore(v, w.RestoredCluster, w.change())
	if !outlook.Proven() {
		return outlook.Refuse(p)
	}
	how := wording.RewriteRules{Cluster: w.Cluster, Edits: len(w.Edits) > 0, Places: outlook.NeedsPlace}
	p = p.Repair(next, append(outlook.Needs(), model.Rewrite), how)
	p.Awaits = wording.PolicyAwaited
	for _, g := range w.affected {
		p.Affects = append(p.Affects, kubeblocks.ComponentKeys(w.Cluster.Namespace, g.Component.Name)...)
		for _, run := range g.Runs {
			p.Affects = append(p.Affects, store.KeyOf(run))
		}
	}
	return p
}

func (w Rewrite) change() forecast.Proposal {
	return forecast.Proposal{Groups: w.SameComponents(w.affected...), Rewritten: w.affected}
}

// offer gives a person the commands for a change that berth may not make itself, if that is proven to end well.
func (w Rewrite) offer(v *view.View, p model.Plan, change forecast.Proposal, advice model.Phrase, commands ...model.Command) model.Plan {
	if outlook := forecast.Restore(v, w.RestoredCluster, change); !outlook.Proven() {
		return p.Also(wording.RenamingIsNoHelp{Why: outlook.Why()}).Run()
	}
	return p.Also(advice).Run(commands...)
}

// originProven refuses unless each blocked pod would be rid of the rule, by edits that the Backup's snapshot justifies.
func (w Rewrite) originProven(v *view.View, p model.Plan) model.Plan {
	for _, b := range w.Blocked {
		lineage := b.Group.Lineage
		for _, source := range b.Group.Sources {
			policy, _ := lineage.CleanedInPlace(source)
			left := lineage.Mentions(policy)
			// What is left is the user's. It stands in the way only if the pod cannot be placed with it.
			kept := view.WithSpec(b.Pod, func(spec *store.PodSpec) { spec.Affinity, spec.Spread = policy.Affinity, policy.Spread })
			if len(left) == 0 || !lineage.Stale(policy) && v.Fits(v.World().Without(w.OwnPods()...), kept).Any() {
				continue
			}
			p = p.From(wording.RuleNotInSource{Cluster: w.Cluster, Path: source.Path, Backup: lineage.Backup}).
				Refuse(model.OriginUnproven, wording.InheritanceUnproven)
			takers := lists.Filter(w.Groups, func(g *kubeblocks.PodGroup) bool { return slices.Contains(g.Sources, source) })
			change := forecast.Proposal{Groups: w.SameComponents(takers...), Rewritten: takers, EveryMention: true}
			return w.offer(v, p, change, wording.CorrectRuleIfUnmeant, kubectl.Edit(w.Cluster, kubeblocks.Under(source.Path, left)))
		}
	}
	return model.Plan{}
}

// nothingStarted refuses if a Restore that would have to go may have written to a volume.
func (w Rewrite) nothingStarted(v *view.View, p model.Plan) model.Plan {
	for _, b := range w.Blocked {
		if b.Run == nil {
			continue
		}
		if sign := w.NeverStarted(v, b.Run).Sign; sign != nil {
			return p.Refuse(model.RestoreStarted, wording.RestoreMayHaveStarted{Sign: sign})
		}
	}
	return model.Plan{}
}

// nothingRolls refuses if an edit would reach a database pod that is bound.
func (w Rewrite) nothingRolls(v *view.View, p model.Plan) model.Plan {
	for _, g := range w.affected {
		if bound := lists.Find(g.Pods, view.Bound); bound != nil && w.reaches(g) {
			p = p.Refuse(model.WouldRollPods, wording.WouldRollPod{Pod: bound})
			return w.offer(v, p, w.change(), wording.PatchWhenAffordable, kubectl.Edit(w.Cluster, w.Edits))
		}
	}
	return model.Plan{}
}

// updatesAllowed refuses if KubeBlocks was told to keep a database pod that would have to go.
func (w Rewrite) updatesAllowed(v *view.View, p model.Plan) model.Plan {
	for _, b := range w.Blocked {
		workload := kubeblocks.WorkloadOf(v.Snap, b.Pod)
		if b.Run != nil || workload == nil {
			continue
		}
		held := UpdateHeld(p, b.Pod, workload)
		switch {
		case len(held.Commands) > 0 && len(w.Edits) > 0:
			return w.offer(v, held, w.change(), wording.CorrectRuleThenDelete, kubectl.Edit(w.Cluster, w.Edits), held.Commands[0])
		case held.Found():
			return held
		}
	}
	return model.Plan{}
}

// unsettled says what is awaited until all that the edit affects has been made and judged, and none of it is about
// to start a database; or is nil.
func (w Rewrite) unsettled(v *view.View) model.Phrase {
	if len(w.Strays) > 0 {
		return wording.UntilStrayGone{Pod: w.Strays[0]}
	}
	for _, b := range w.Blocked {
		if b.Run != nil && !w.NeverStarted(v, b.Run).None() {
			return w.NeverStarted(v, b.Run).Awaited
		}
	}
	for _, placed := range w.policies {
		for _, part := range w.Cluster.Parts {
			_, restoring := w.Cluster.Restoring[part.Name]
			foreseen := kubeblocks.PlannedComponent(w.Cluster, part) != nil
			if restoring && !foreseen && (placed.Part == "" || placed.Part == part.Name) && !w.ComponentsMade(part.Name) {
				return wording.UntilComponentsMade{Part: part.Name}
			}
		}
	}
	for _, g := range w.SameComponents(w.affected...) {
		if until := w.unsettledIn(g); until != nil {
			return until
		}
	}
	return nil
}

func (w Rewrite) unsettledIn(g *kubeblocks.PodGroup) model.Phrase {
	_, restoring := w.Cluster.Restoring[g.Component.Part()]
	// A Restore from a snapshot, or with nothing to prepare, completes without ever having a pod.
	awaitsPods := func(run *kubeblocks.Run) bool {
		return run.Deleting || len(run.Pods) == 0 && !run.Progressed && run.Phase != kubeblocks.Completed
	}
	restorePodBlocked := slices.ContainsFunc(w.Blocked, func(b BlockedPod) bool { return b.Run != nil && b.Group.Component == g.Component })
	switch {
	case g.Planned:
	case len(g.Runs) == 0 && len(g.Pods) == 0 && restoring, slices.ContainsFunc(g.Runs, awaitsPods):
		return wording.UntilRestoresHavePods{Component: g.Component}
	case w.reaches(g) && len(g.Runs) > 0 && len(g.Pods) == 0 && !restorePodBlocked:
		return wording.UntilRestoreEnds{Component: g.Component}
	case slices.ContainsFunc(g.Pods, func(p *store.Pod) bool { return p.Node == "" && !p.Stuck() }):
		return wording.UntilPodsTried{Component: g.Component}
	}
	return nil
}
