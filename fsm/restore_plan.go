package fsm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/store"
)

// maxPlacementsTried bounds how many nodes are rehearsed for one sibling.
const maxPlacementsTried = 4

// decide returns the most pressing plan for a restore.
func (r *restore) decide() plan {
	if r.cluster.RestoreUnreadable {
		d := blocked(RestoreUnreadable, "The restore annotation of Cluster %s is not the JSON that KubeBlocks expects.", r.cluster.Name)
		return explain(d, NotScheduling, "Correct it. Do not remove it: the database would start on empty volumes.")
	}
	if failed := find(r.runs, func(run *restoreRun) bool { return run.Phase == "Failed" }); failed != nil && r.underWay() {
		r.focus(failed.group, failed, nil)
		d := blocked(RestoreFailed, "Restore %s has failed, and KubeBlocks never retries one.", failed.Name)
		return explain(d, CannotFinish, "berth does not restart it, since its volumes may be half written. Find the cause, then restore into a new cluster.").
			running(kubectl("describe", store.KeyOf(failed)))
	}
	if p, found := r.planInherited(); found {
		return p
	}
	var first plan
	var told *restoreRun
	for _, run := range r.runs {
		pod := find(run.pods, (*store.Pod).Stuck)
		if pod == nil || run.Deleting {
			continue
		}
		if p := r.planRestorePod(run, r.examine(pod)); first.Diagnosis == nil || p.repairs() && !first.repairs() {
			first, told = p, run
		}
	}
	if told != nil {
		r.focus(told.group, told, find(told.pods, (*store.Pod).Stuck))
		return first
	}
	for _, consider := range []func() plan{r.planStray, r.planUnrestored, r.planWarning} {
		if p := consider(); p.Diagnosis != nil {
			return p
		}
	}
	return plan{}
}

// focus extends the chain to one pod of the restore.
func (r *restore) focus(g *group, run *restoreRun, pod *store.Pod) {
	namespace := r.cluster.Namespace
	if g != nil {
		r.link(store.KindComponent, namespace, g.component.Name)
	}
	if run != nil {
		r.link(store.KindRestore, namespace, run.Name)
	}
	if r.pod = pod; pod != nil && pod.Owner != nil {
		r.link(pod.Owner.Kind, namespace, pod.Owner.Name)
	}
}

// planRestorePod decides about a stuck restore pod that no inherited rule holds back.
func (r *restore) planRestorePod(run *restoreRun, k stuck) plan {
	if run.group == nil {
		return r.unprovable(k, "the Component that the Restore is for")
	}
	if p, beyond := k.beyondBerth(); beyond {
		return p
	}
	if nodes := freedBy(r.world(), k.pod, k.fits, r.restorePods()...); len(nodes) > 0 {
		return r.planSibling(run, k, nodes)
	}
	if node, needed := k.borrowable(run.group.policy.Tolerations, nothingWaived); needed != nil {
		d := k.lacksToleration(node, "Component "+run.group.component.Name, needed)
		proof := r.rehearse(rehearsal{groups: r.kin(run.group), tolerations: needed})
		if proof.flaw != nil {
			return proof.flaw.refusal(d)
		}
		return k.tolerate(d, needed, proof.needs()...)
	}
	return k.plainly()
}

// planSibling decides about a restore pod that only other pods of the same restore repel.
func (r *restore) planSibling(run *restoreRun, k stuck, nodes survey) plan {
	d := k.diagnosis()
	holder := find(run.pods, func(p *store.Pod) bool { return p.HeldOpen && p.Occupies() && !p.Deleting })
	if holder == nil || run.Serial {
		d.because(WaitingForSibling, "Pod %s waits for another pod of the same restore to finish: %s.", k.pod.Name, list(podNames(k.pod.Namespace, nodes.blockingPods())))
		if proof := r.rehearse(rehearsal{groups: r.kin(run.group)}); proof.flaw != nil && proof.flaw.guard == DatabaseWouldNotFit {
			return proof.flaw.refusal(d)
		}
		return explain(d, Undecided, "It will take its turn; no repair is needed.").after(stallAfter)
	}
	d.because(SiblingDeadlock, "Pod %s is repelled by other pods of Restore %s, which KubeBlocks holds open until all of them have finished.", k.pod.Name, run.Name)
	d.Origin = "Restore pods carry the database's labels and rules, though the rules are meant for the database."
	if len(r.strays) > 0 || len(run.jobs) < len(run.Targets) {
		return r.waitFor(d, "the Restore's pods are all its own, and all there")
	}
	choices := k.choices(r.apartFirst(run, nodes))
	if len(choices) == 0 {
		return provisioningFailed(d, nodes)
	}
	var firstFlaw *flaw
	for _, fit := range choices[:min(len(choices), maxPlacementsTried)] {
		proof := r.rehearse(rehearsal{groups: r.kin(run.group), forced: on(k.pod, fit.Node.Name)})
		if proof.flaw == nil {
			return k.place(d, fit, run.Restore)
		}
		firstFlaw = cmp.Or(firstFlaw, proof.flaw)
	}
	return firstFlaw.refusal(d)
}

// apartFirst orders nodes so that those with the fewest of a Restore's pods come first, then by headroom.
func (r *restore) apartFirst(run *restoreRun, nodes survey) survey {
	var taken []*store.Node
	for _, pod := range run.pods {
		if node := r.node(pod.Node); node != nil {
			taken = append(taken, node)
		}
	}
	return scatter(nodes, taken)
}

// waitFor holds a repair while the facts are still moving.
func (r *restore) waitFor(d *Diagnosis, until string) plan {
	return explain(d, Undecided, "berth decides once %s.", until)
}

// kin returns the groups of one component, whose pods a rule commonly relates.
func (r *restore) kin(of ...*group) []*group {
	return filter(r.groups, func(g *group) bool {
		return slices.ContainsFunc(of, func(other *group) bool { return other.component == g.component })
	})
}

// planStray says what can be said of a restore pod whose Job and Restore are not to be seen, as in a partial dump.
func (r *restore) planStray() plan {
	pod := find(r.strays, (*store.Pod).Stuck)
	if pod == nil || len(r.runs) > 0 || !r.underWay() || !r.memory.WroteSince.IsZero() {
		return plan{}
	}
	r.link(store.KindRestore, pod.Namespace, pod.Labels.Get(store.LabelRestore))
	r.focus(nil, nil, pod)
	return r.unprovable(r.examine(pod), "the pod's Job and Restore")
}

// unprovable tells as much of the cause as can be told without some of the facts.
func (r *restore) unprovable(k stuck, missing string) plan {
	g := &group{lineage: r.lineageOf(cmp.Or(k.pod.Labels.Get(store.LabelSharding), k.pod.Labels.Get(store.LabelComponent)))}
	switch p, beyond := k.beyondBerth(); {
	case len(k.fits) == 0 && r.blockedBySource(g, k.pod):
		return explain(r.inheritedCause(g, k), Undecided, "Whether that rule is what blocks it, and whether a rewrite is safe, cannot be proven without the nodes and volumes.")
	case beyond:
		return p
	case r.blockedBySource(g, k.pod):
		return explain(r.inheritedCause(g, k), Undecided, "No repair can be proven without %s.", missing)
	}
	return explain(k.diagnosis(), Undecided, "No repair can be proven without %s.", missing)
}

// planUnrestored finds a database that runs although its restore never took place.
func (r *restore) planUnrestored() plan {
	ready := find(r.databases, func(p *store.Pod) bool { return p.Ready })
	if len(r.cluster.Restoring) == 0 || r.cluster.Phase != "Running" || ready == nil ||
		len(store.OfCluster[*store.Restore](r.snap, r.cluster.Namespace, r.cluster.Name)) > 0 {
		return plan{}
	}
	r.focus(r.groupOf(ready), nil, ready)
	backup := r.cluster.Restoring[slices.Min(slices.Collect(maps.Keys(r.cluster.Restoring)))]
	if known, _ := r.snap.Get(backup).(*store.Backup); known == nil || !known.HasVolumes {
		// A Backup with no volumes is restored into the running database, perhaps much later.
		if !r.olderThan(&ready.Meta, stallAfter) {
			return plan{}
		}
		d := blocked(DataNotRestored, "The data has not been restored so far: Cluster %s is Running, and no Restore has been made of Backup %s.", r.cluster.Name, backup.Name)
		return explain(d, Undecided, "Keep clients away until there is one. From 1.2.0-alpha.2, KubeBlocks ignores the restore annotation; use spec.restore there.")
	}
	d := blocked(DataNotRestored, "The data was not restored: Cluster %s is Running, but no Restore was ever made for its annotation that names Backup %s.", r.cluster.Name, backup.Name)
	return explain(d, CannotFinish, "From 1.2.0-alpha.2, KubeBlocks ignores that annotation and the database starts empty. Keep clients away, and restore into a new cluster with spec.restore.").
		after(longPatience)
}

// planWarning tells of inherited rules that block nothing, and so leave the replicas unspread.
func (r *restore) planWarning() plan {
	if !slices.ContainsFunc(r.ownPods(), func(p *store.Pod) bool { return p.Node != "" }) {
		return plan{}
	}
	var edits []Edit
	var from *lineage
	for i := range r.cluster.Policies {
		placed := &r.cluster.Policies[i]
		if l := r.lineageOf(placed.Part); l != nil {
			if more := l.clusterEdits(placed); len(more) > 0 {
				edits, from = append(edits, more...), l
			}
		}
	}
	if from == nil {
		return plan{}
	}
	d := &Diagnosis{Reason: StaleSelector, Origin: from.origin(), Cause: fmt.Sprintf(
		"The scheduling rules of Cluster %s name its source, %s, so they do not keep its own pods apart.", r.cluster.Name, from.backup.Source.Name)}
	return explain(d, NeedsPerson, "Nothing is blocked. The patch rolls the pods, so berth leaves it to you; first check that each pod's volume can be reached from a node of its own.").
		running(patchOf(store.KeyOf(r.cluster), edits))
}
