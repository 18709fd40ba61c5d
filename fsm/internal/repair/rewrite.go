package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// BlockedPod is a pod that a rule naming the source keeps from being scheduled.
type BlockedPod struct {
	Group *kubeblocks.PodGroup
	// Run is nil for a database pod.
	Run *kubeblocks.Run
	Pod *store.Pod
}

// Rewrite is what it takes to rid a restored cluster of the inherited rules that block it.
type Rewrite struct {
	*kubeblocks.RestoredCluster
	Blocked []BlockedPod
	// Edits are those that the Cluster still needs, in policies.
	Edits    []model.Edit
	policies []*store.PlacedPolicy
	// affected are the blocked pods' groups, and all that share a policy with them.
	affected []*kubeblocks.PodGroup
}

// DraftRewrite finds the pods that inherited rules block, and the edits. With no such pod, Blocked is empty.
func DraftRewrite(v *view.View, r *kubeblocks.RestoredCluster) Rewrite {
	w := Rewrite{RestoredCluster: r, Blocked: blockedBySource(v, r)}
	if len(w.Blocked) == 0 {
		return w
	}
	for i := range r.Cluster.Policies {
		placed := &r.Cluster.Policies[i]
		takers := lists.Filter(r.Groups, func(g *kubeblocks.PodGroup) bool { return slices.Contains(g.Sources, placed) })
		// A policy that others override for every pod rolls nothing, and would only block a later one.
		unused := len(takers) == 0 && r.ComponentsMade(placed.Part)
		if !unused && !slices.ContainsFunc(takers, w.isBlocked) {
			continue
		}
		if _, edits := r.LineageOf(placed.Part).CleanedInPlace(placed); len(edits) > 0 {
			w.policies, w.Edits = append(w.policies, placed), append(w.Edits, edits...)
		}
	}
	w.affected = lists.Filter(r.Groups, func(g *kubeblocks.PodGroup) bool { return w.isBlocked(g) || w.reaches(g) })
	if !slices.ContainsFunc(w.affected, w.reaches) {
		w.policies, w.Edits = nil, nil
	}
	return w
}

func blockedBySource(v *view.View, r *kubeblocks.RestoredCluster) []BlockedPod {
	var blocked []BlockedPod
	for _, g := range r.Groups {
		bySource := func(pod *store.Pod) bool { return pod != nil && r.BlockedBySource(v, g.Lineage, pod) }
		for _, run := range g.Runs {
			if pod := lists.Find(run.Pods, (*store.Pod).Stuck); !run.Deleting && bySource(pod) {
				blocked = append(blocked, BlockedPod{g, run, pod})
			}
		}
		if pod := lists.Find(g.Pods, bySource); pod != nil {
			blocked = append(blocked, BlockedPod{g, nil, pod})
		}
	}
	return blocked
}

func (w Rewrite) isBlocked(g *kubeblocks.PodGroup) bool {
	return slices.ContainsFunc(w.Blocked, func(b BlockedPod) bool { return b.Group == g })
}

// reaches reports whether the edits change a policy that a group takes.
func (w Rewrite) reaches(g *kubeblocks.PodGroup) bool {
	return slices.ContainsFunc(g.Sources, func(source *store.PlacedPolicy) bool { return slices.Contains(w.policies, source) })
}

// EditCluster is the first step: it renames the rules in the Cluster.
func (w Rewrite) EditCluster() *model.Write {
	first := w.Blocked[0]
	paths := lists.Map(w.policies, func(placed *store.PlacedPolicy) string { return placed.Path })
	write := model.NewWrite(model.RewritePolicy, w.Cluster).RestsOn(first.Pod, first.Group.Lineage.Backup).InSlot(strings.Join(paths, " "))
	write.Edits = w.Edits
	namespace, cluster := w.Cluster.Namespace, w.Cluster.Name
	takers := lists.Filter(w.affected, w.reaches)
	reads := []model.Read{{Key: store.Key{Kind: store.KindPod, Namespace: namespace}, Labels: store.LabelCluster + "=" + cluster}}
	var planned []store.Key
	for _, g := range takers {
		if g.Planned {
			planned, reads = append(planned, store.KeyOf(g.Component)), append(reads, model.Read{Key: store.KeyOf(g.Component)})
		}
	}
	return write.Rechecking(func(live *store.Snapshot) error {
		for _, pod := range store.OfCluster[*store.Pod](live, namespace, cluster) {
			rolled := func(g *kubeblocks.PodGroup) bool { return g.Has(pod) }
			if kubeblocks.IsDatabasePod(pod) && pod.Node != "" && slices.ContainsFunc(takers, rolled) {
				return fmt.Errorf("pod %s has been bound", pod.Name)
			}
		}
		return stillAbsent(live, planned)
	}, reads...)
}

func stillAbsent(live *store.Snapshot, keys []store.Key) error {
	if key := lists.Find(keys, func(key store.Key) bool { return live.Get(key) != nil }); key.Name != "" {
		return fmt.Errorf("%s has appeared", key)
	}
	return nil
}

// ReplaceUnstarted is the second step: it deletes a Restore or a database pod that was made from the old rule.
// It is nil until the edit has arrived where its successor will be made from.
func (w Rewrite) ReplaceUnstarted(v *view.View) *model.Write {
	for _, b := range w.Blocked {
		lineage := b.Group.Lineage
		// A replacement helps only if it names the source in fewer places.
		improves := func(present, next store.Policy) bool {
			return !lineage.Stale(b.Group.Policy) && !lineage.Stale(next) && len(lineage.Mentions(next)) < len(lineage.Mentions(present))
		}
		if b.Run != nil {
			if improves(b.Run.Policy, b.Run.NextPolicy()) {
				return w.deleteRestore(v, b.Run)
			}
			continue
		}
		workload := kubeblocks.WorkloadOf(v.Snap, b.Pod)
		if workload != nil && workload.Settled && improves(b.Pod.Spec.Policy, kubeblocks.Remade(b.Pod, workload).Spec.Policy) {
			return DeleteUnbound(b.Pod, workload)
		}
	}
	return nil
}

// deleteRestore deletes a Restore if all of the proof that it never started is still so when read live.
func (w Rewrite) deleteRestore(v *view.View, run *kubeblocks.Run) *model.Write {
	write := model.NewWrite(model.DeleteRestore, run.Restore).RestsOn(w.Cluster, run.Group.Component, v.Snap.Get(run.Backup))
	write.RestsOn(slices.Concat(model.Facts(run.TargetClaims(v)), model.Facts(run.Jobs), model.Facts(run.Pods))...)
	// The label's value may be the Restore's name cut short, so the lists ask for the label alone and go by owner.
	var reads []model.Read
	for _, kind := range []store.Kind{store.KindJob, store.KindPod} {
		reads = append(reads, model.Read{Key: store.Key{Kind: kind, Namespace: run.Namespace}, Labels: store.LabelRestore})
	}
	var absent []store.Key
	for _, name := range slices.Concat(run.Targets...) {
		if key := (store.Key{Kind: store.KindClaim, Namespace: run.Namespace, Name: name}); v.Snap.Get(key) == nil {
			absent, reads = append(absent, key), append(reads, model.Read{Key: key})
		}
	}
	return write.Rechecking(func(live *store.Snapshot) error {
		if !kubeblocks.RunOf(live, run.Restore).JobsNeverRan().None() {
			return fmt.Errorf("the Jobs of Restore %s have changed", run.Name)
		}
		return stillAbsent(live, absent)
	}, reads...)
}
