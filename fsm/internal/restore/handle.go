package restore

import (
	"fmt"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// unblock handles Blocked. Of a rewrite it takes only the first step, the edit of the Cluster.
func unblock(v *view.View, o observation) model.Plan {
	switch o.obstacle {
	case annotationMalformed:
		return model.Blocking(model.RestoreUnreadable,
			model.Textf("The restore annotation of Cluster %s is not the JSON that KubeBlocks expects.",
				o.Cluster.Name)).
			Explain(model.NotScheduling, model.Textf("Correct it. Do not remove it, because the database would then start on empty volumes."))
	case restoreFailed:
		return explainFailed(v, o)
	case jobStalled:
		return explainStalledJob(v, o)
	case strayStalled:
		pod := o.stalledStray(v)
		return about(diagnose.CauseOf(v, pod), nil, nil, pod)
	case heldOpen:
		return explainHeldOpen(v, o)
	case backupUnusable:
		return diagnose.ExplainBackup(v, o.unusableBackup(v), o.Cluster).
			Also(model.Textf("Do not just remove the request for the restore from the Cluster: its database would start empty.")).
			Dated(o.Cluster.Created)
	case backupMisfit:
		return diagnose.Objected(o.misfit(v), o.Cluster, o.Cluster.LastWord).
			Also(model.Textf("Do not just remove the request for the restore from the Cluster: its database would start empty.")).
			Dated(o.Cluster.Created)
	case standingStill:
		return explainStandstill(v, o)
	case inheritedRule:
		if len(o.rewrite.Edits) == 0 {
			return replaceUnstarted(v, o) // a rule about the source that the user meant remains beside the corrected ones
		}
		return rewrite(v, o, o.rewrite.EditCluster())
	case restorePodUnschedulable:
		return unblockRestorePods(v, o)
	case strayUnschedulable:
		pod := lists.Find(o.Strays, (*store.Pod).Stuck)
		restore := store.Key{Kind: store.KindRestore, Namespace: pod.Namespace, Name: pod.Labels.Get(store.LabelRestore)}
		return about(unprovable(v, o, diagnose.Examine(v, pod), "the pod's Job and Restore"), nil, nil, pod).About(pod, restore)
	case neverRestored:
		return explainNeverRestored(o)
	}
	return explainTogether(v, o)
}

// replaceUnstarted handles Replacing: it deletes what KubeBlocks made from the old rule.
func replaceUnstarted(v *view.View, o observation) model.Plan {
	return rewrite(v, o, o.rewrite.ReplaceUnstarted(v))
}

func rewrite(v *view.View, o observation, next *model.Write) model.Plan {
	first := o.rewrite.Blocked[0]
	u := diagnose.Examine(v, first.Pod)
	p := u.BeyondBerth()
	switch {
	case len(u.Fits) == 0:
		p = unprovable(v, o, u, "the nodes and volumes")
	case !p.Found():
		p = o.rewrite.Plan(v, inheritedCause(o, first.Group.Lineage, u), next, o.Attempts(v) > 0)
	}
	return about(p, first.Group, first.Run, first.Pod)
}

// about extends the chain to one pod of the restore. Any of the three may be nil.
func about(p model.Plan, g *kubeblocks.PodGroup, run *kubeblocks.Run, pod *store.Pod) model.Plan {
	var via []store.Key
	if g != nil {
		via = append(via, store.KeyOf(g.Component))
	}
	if run != nil {
		via = append(via, store.KeyOf(run))
	}
	if pod != nil && pod.Owner != nil {
		via = append(via, store.Key{Kind: pod.Owner.Kind, Namespace: pod.Namespace, Name: pod.Owner.Name})
	}
	return p.About(pod, via...)
}

func inheritedCause(o observation, lineage *kubeblocks.Lineage, u diagnose.Unschedulable) model.Plan {
	source := lineage.Backup.Source
	rule := fmt.Sprintf("names %s, the cluster that was backed up, instead of %s", source.Name, o.Cluster.Name)
	if source.Name == o.Cluster.Name {
		rule = fmt.Sprintf("looks in %s, the namespace of the cluster that was backed up", source.Namespace)
	}
	effect := ""
	if near := u.Fits.BlockedOnlyBy(view.InterPod); len(near.BlockingPods()) > 0 {
		effect = fmt.Sprintf(", so it is kept off %s by %s", near.Names(), model.ListPods(u.Pod.Namespace, near.BlockingPods()))
	}
	p := u.Cause().Because(model.InheritedSelector,
		model.Textf("Pod %s cannot be scheduled: one of its rules %s%s.", u.Pod.Name, rule, effect))
	if lineage.Backup.HasSnapshot {
		p = p.From(lineage.Origin())
	}
	return p
}

// unprovable tells as much of the cause as can be told without some of the facts.
func unprovable(v *view.View, o observation, u diagnose.Unschedulable, missing string) model.Plan {
	lineage := o.LineageOf(kubeblocks.PartOf(u.Pod.Labels))
	bySource := o.BlockedBySource(v, lineage, u.Pod)
	p := u.BeyondBerth()
	switch {
	case len(u.Fits) == 0 && bySource:
		return inheritedCause(o, lineage, u).Explain(model.Undecided,
			model.Textf("Without the nodes and volumes, berth cannot tell whether that rule is what blocks it, or whether it is safe to correct."))
	case p.Found():
		return p
	case bySource:
		p = inheritedCause(o, lineage, u)
	default:
		p = u.Cause()
	}
	return p.Explain(model.Undecided, model.Textf("berth cannot prove a repair safe without %s.", missing))
}

func explainNeverRestored(o observation) model.Plan {
	ready, cluster, backup := o.readyDatabase(), o.Cluster.Name, o.BackupOf("").Name
	p := model.Blocking(model.DataNotRestored,
		model.Textf("The data has not been restored so far: Cluster %s is Running, and no Restore has been made of Backup %s.", cluster, backup)).
		Explain(model.Undecided,
			model.Textf("Keep clients away until there is one. From 1.2.0-alpha.2, KubeBlocks ignores the restore annotation, "+
				"and you must use spec.restore."))
	if lineage := o.LineageOf(""); lineage != nil && lineage.Backup.HasVolumes {
		p = p.Because(model.DataNotRestored, model.Textf("The data was not restored: Cluster %s is Running, but no Restore was ever made "+
			"for its annotation that names Backup %s.", cluster, backup)).
			Explain(model.CannotFinish, model.Textf("From 1.2.0-alpha.2, KubeBlocks ignores that annotation, and the database starts empty. "+
				"Keep clients away, and restore into a new cluster with spec.restore.")).
			After(model.LongPatience)
	}
	return about(p, o.GroupOf(ready), nil, ready)
}
