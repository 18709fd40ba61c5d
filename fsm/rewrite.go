package fsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/store"
)

// victim is a pod that a rule naming the source keeps from being scheduled.
type victim struct {
	group *group
	// run is nil for a database pod.
	run *restoreRun
	pod *store.Pod
}

func (r *restore) victims() []victim {
	var victims []victim
	for _, g := range r.groups {
		for _, run := range g.runs {
			if pod := find(run.pods, (*store.Pod).Stuck); pod != nil && !run.Deleting && r.blockedBySource(g, pod) {
				victims = append(victims, victim{g, run, pod})
			}
		}
		if pod := find(g.pods, func(p *store.Pod) bool { return r.blockedBySource(g, p) }); pod != nil {
			victims = append(victims, victim{g, nil, pod})
		}
	}
	return victims
}

func (r *restore) inheritedCause(g *group, k stuck) *Diagnosis {
	source := g.lineage.backup.Source
	d := k.diagnosis().because(InheritedSelector, "Pod %s is unschedulable under a rule that names %s, the source of the restore, in place of %s", k.pod.Name, source.Name, r.cluster.Name)
	if source.Name == r.cluster.Name {
		d.because(InheritedSelector, "Pod %s is unschedulable under a rule that looks in %s, the namespace of the restore's source", k.pod.Name, source.Namespace)
	}
	if near := k.fits.blockedOnlyBy(interPod); len(near.blockingPods()) > 0 {
		d.Cause += fmt.Sprintf(", and so is kept off %s by %s", list(near.names()), list(podNames(k.pod.Namespace, near.blockingPods())))
	}
	d.Cause += "."
	if g.lineage.backup.HasSnapshot {
		d.Origin = g.lineage.origin()
	}
	return d
}

// planInherited decides about the pods that a rule naming the source holds back. A cluster needs all of its
// components, so the repair is for all of them or for none.
func (r *restore) planInherited() (plan, bool) {
	victims := r.victims()
	if len(victims) == 0 {
		return plan{}, false
	}
	first := victims[0]
	r.focus(first.group, first.run, first.pod)
	k := r.examine(first.pod)
	if len(k.fits) == 0 {
		return r.unprovable(k, "the nodes and volumes"), true
	}
	if p, beyond := k.beyondBerth(); beyond {
		return p, true
	}
	d := r.inheritedCause(first.group, k)
	w := r.draftRewrite(victims)
	for _, guard := range []func(*Diagnosis) plan{w.originProven, w.nothingStarted, w.nothingRolls, w.settled} {
		if p := guard(d); p.Diagnosis != nil {
			return p, true
		}
	}
	proof := r.rehearse(rehearsal{groups: r.kin(w.affected...), renewed: w.affected})
	if proof.flaw != nil {
		return proof.flaw.refusal(d), true
	}
	r.rewritten = len(w.edits) == 0
	how := "replace what was made from the old rule and never started"
	if !r.rewritten {
		how = fmt.Sprintf("rewrite the selectors of Cluster %s to name itself, then %s", r.cluster.Name, how)
	}
	if proof.places {
		how += ", then place the restore pods that repel each other"
	}
	for _, g := range w.affected {
		r.affectsComponent(g.component.Name)
		for _, run := range g.runs {
			r.affects = append(r.affects, store.KeyOf(run))
		}
	}
	p := repair(d, w.next(), append(proof.needs(), Rewrite), "%s", how)
	p.awaits = "the Cluster's policy to reach its Component and InstanceSet, which KubeBlocks 0.9.1 never does"
	return p, true
}

// rewrite is a draft of the repair of inherited rules.
type rewrite struct {
	*restore
	victims []victim
	// policies are those of the Cluster that edits change.
	policies []*store.PlacedPolicy
	edits    []Edit
	// affected are the victims' groups, and all that share a policy with them.
	affected []*group
}

func (r *restore) draftRewrite(victims []victim) *rewrite {
	w := &rewrite{restore: r, victims: victims}
	suffers := func(g *group) bool {
		return slices.ContainsFunc(victims, func(v victim) bool { return v.group == g })
	}
	for i := range r.cluster.Policies {
		placed := &r.cluster.Policies[i]
		takers := filter(r.groups, func(g *group) bool { return slices.Contains(g.sources, placed) })
		// A policy that others override for every pod rolls nothing, and would only lie in wait.
		unused := len(takers) == 0 && r.componentsMade(placed.Part)
		l := r.lineageOf(placed.Part)
		if l == nil || !unused && !slices.ContainsFunc(takers, suffers) {
			continue
		}
		if edits := l.clusterEdits(placed); len(edits) > 0 {
			w.policies, w.edits = append(w.policies, placed), append(w.edits, edits...)
		}
	}
	w.affected = filter(r.groups, func(g *group) bool { return suffers(g) || w.reaches(g) })
	if !slices.ContainsFunc(w.affected, w.reaches) {
		w.policies, w.edits = nil, nil
	}
	return w
}

// reaches reports whether the edits change a policy that a group takes.
func (w *rewrite) reaches(g *group) bool {
	return slices.ContainsFunc(g.sources, func(source *store.PlacedPolicy) bool { return slices.Contains(w.policies, source) })
}

// componentsMade reports whether every Component of a part exists; "" stands for all parts.
func (r *restore) componentsMade(part string) bool {
	return every(r.cluster.Parts, func(p store.Part) bool {
		made := filter(r.components, func(c *store.Component) bool { return c.Part() == p.Name })
		return part != "" && part != p.Name || len(made) >= int(max(p.Shards, 1))
	})
}

// originProven refuses unless each victim would be rid of the rule, by edits that the Backup's snapshot justifies.
func (w *rewrite) originProven(d *Diagnosis) plan {
	for _, v := range w.victims {
		g := v.group
		for _, source := range g.sources {
			policy, _ := g.lineage.inherited(source.Policy, func(place store.Place) bool { return place == source.Place })
			_, left := g.lineage.mentions(policy)
			// What is left is the user's. It stands in the way only if the pod cannot be placed with it.
			kept := withSpec(v.pod, func(spec *store.PodSpec) { spec.Affinity, spec.Spread = policy.Affinity, policy.Spread })
			if len(left) == 0 || !g.stale(policy) && len(w.survey(w.world().Without(w.ownPods()...), kept).fitting()) > 0 {
				continue
			}
			d.Origin = fmt.Sprintf("The rule is in Cluster %s, at %s. Backup %s holds no snapshot with it there.", w.cluster.Name, source.Path, g.lineage.backup.Name)
			return refuse(d, OriginUnproven, "berth cannot prove that the rule was inherited, so it takes it as meant. If it is not, correct it, and berth does the rest.").
				running(patchOf(store.KeyOf(w.cluster), under(source.Path, left)))
		}
	}
	return plan{}
}

// nothingStarted refuses if a Restore that would have to go may have written to a volume.
func (w *rewrite) nothingStarted(d *Diagnosis) plan {
	for _, v := range w.victims {
		if v.run == nil {
			continue
		}
		var started *startedError
		if err := w.neverStarted(v.run); errors.As(err, &started) {
			return refuse(d, RestoreStarted, "berth never restarts a Restore that may have begun, since KubeBlocks reuses its volumes unwiped: %s. "+
				"Make room for the pod under its present rule, or restore into a new cluster with corrected selectors.", started.sign)
		}
	}
	return plan{}
}

// nothingRolls refuses if an edit would reach a database pod that is bound, or KubeBlocks was told to keep its pods.
func (w *rewrite) nothingRolls(d *Diagnosis) plan {
	for _, g := range w.affected {
		if bound := find(g.pods, func(p *store.Pod) bool { return p.Node != "" }); bound != nil && w.reaches(g) {
			return refuse(d, WouldRollPods, "Pod %s takes the same policy and is already on %s, and the edit would restart it. Apply it when you can afford that, and berth does the rest.",
				bound.Name, bound.Node).running(patchOf(store.KeyOf(w.cluster), w.edits))
		}
	}
	for _, v := range w.victims {
		if workload := w.workloadOf(v.group); v.run == nil && workload != nil {
			if p, held := updateHeld(d, v.pod, workload); held {
				if len(w.edits) > 0 {
					p.Commands = append([]Command{patchOf(store.KeyOf(w.cluster), w.edits)}, p.Commands...)
				}
				return p
			}
		}
	}
	return plan{}
}

func (r *restore) workloadOf(g *group) *store.Workload {
	return store.Get[*store.Workload](r.snap, g.component.Namespace, g.component.Name)
}

// settled waits until all that the edit affects has been made and judged, and none of it is about to start a database.
func (w *rewrite) settled(d *Diagnosis) plan {
	until := w.unsettled()
	switch {
	case until == "":
		return plan{}
	case len(w.edits) == 0 && w.attempts() > 0:
		w.rewritten = true
		p := repair(d, nil, []Repair{Rewrite}, "go on once %s", until)
		p.awaits = "the moment when " + until
		return p
	}
	return w.waitFor(d, until)
}

func (w *rewrite) unsettled() string {
	if len(w.strays) > 0 {
		return "pod " + w.strays[0].Name + " of an earlier Restore is gone"
	}
	for _, v := range w.victims {
		if v.run == nil {
			continue
		}
		if err := w.neverStarted(v.run); err != nil {
			return err.Error()
		}
	}
	for _, placed := range w.policies {
		for _, part := range w.cluster.Parts {
			if _, restoring := w.cluster.Restoring[part.Name]; restoring && (placed.Part == "" || placed.Part == part.Name) && !w.componentsMade(part.Name) {
				return "each Component of " + part.Name + " exists"
			}
		}
	}
	for _, g := range w.kin(w.affected...) {
		_, restoring := w.cluster.Restoring[g.component.Part()]
		waiting := slices.ContainsFunc(w.victims, func(v victim) bool { return v.run != nil && v.group.component == g.component })
		switch {
		case len(g.runs) == 0 && len(g.pods) == 0 && restoring, slices.ContainsFunc(g.runs, func(run *restoreRun) bool { return run.Deleting || len(run.pods) == 0 && !run.Progressed }):
			return "each Restore of Component " + g.component.Name + " has its pods"
		case w.reaches(g) && len(g.runs) > 0 && len(g.pods) == 0 && !waiting:
			return "the running Restore of Component " + g.component.Name + " has finished"
		case slices.ContainsFunc(g.pods, func(p *store.Pod) bool { return p.Node == "" && !p.Stuck() }):
			return "the scheduler has judged each pod of Component " + g.component.Name
		}
	}
	return ""
}

// next returns the present step: edit the Cluster, see the edit arrive below, and delete what was made before it.
func (w *rewrite) next() *Action {
	if len(w.edits) > 0 {
		return w.editCluster()
	}
	for _, v := range w.victims {
		g := v.group
		if g.stale(g.policy) {
			continue
		}
		if v.run != nil {
			if successor := w.policyForRun(g, v.run); !g.stale(successor) && mentions(g, v.run.Policy) > mentions(g, successor) {
				return w.deleteRestore(v.run)
			}
		} else if workload := w.workloadOf(g); workload != nil && workload.Settled {
			if template := remade(v.pod, workload).Spec.Policy; !g.stale(template) && mentions(g, v.pod.Spec.Policy) > mentions(g, template) {
				return deleteUnbound(v.pod, workload)
			}
		}
	}
	return nil
}

// mentions counts the places where a policy names the source. A replacement helps only if it has fewer.
func mentions(g *group, p store.Policy) int {
	_, edits := g.lineage.mentions(p)
	return len(edits)
}

func (w *rewrite) editCluster() *Action {
	action := newAction(RewritePolicy, w.cluster).restsOn(w.victims[0].pod, w.victims[0].group.lineage.backup)
	var paths []string
	for _, placed := range w.policies {
		paths = append(paths, placed.Path)
	}
	action.Edits, action.slot = w.edits, strings.Join(paths, " ")
	namespace, cluster := w.cluster.Namespace, w.cluster.Name
	takers := filter(w.affected, w.reaches)
	return action.rechecking(func(live *store.Snapshot) error {
		for _, pod := range store.OfCluster[*store.Pod](live, namespace, cluster) {
			if isDatabasePod(pod) && pod.Node != "" && slices.ContainsFunc(takers, func(g *group) bool { return g.has(pod) }) {
				return fmt.Errorf("pod %s has been bound", pod.Name)
			}
		}
		return nil
	}, Read{Key: store.Key{Kind: store.KindPod, Namespace: namespace}, Labels: store.LabelCluster + "=" + cluster})
}
