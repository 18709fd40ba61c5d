package restore

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// unblock handles Blocked. Of a rewrite it takes only the first step, the edit of the Cluster.
func unblock(v *view.View, o observation) model.Plan {
	switch o.obstacle {
	case annotationMalformed:
		return model.Blocking(model.RestoreUnreadable, wording.RestoreUnreadable{Cluster: o.Cluster}).
			Explain(model.NotScheduling, wording.CorrectRestoreAnnotation)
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
		return diagnose.ExplainBackup(v, o.unusableBackup(v), o.Cluster).Also(wording.KeepRestoreRequest).Dated(o.Cluster.Created)
	case backupMisfit:
		return diagnose.Objected(o.misfit(v), o.Cluster, o.Cluster.LastWord).Also(wording.KeepRestoreRequest).Dated(o.Cluster.Created)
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
		return about(unprovable(v, o, diagnose.Examine(v, pod), wording.UnprovableWithoutJob), nil, nil, pod).About(pod, restore)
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
		p = unprovable(v, o, u, wording.UnprovableWithoutNodes)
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
	near := u.Fits.BlockedOnlyBy(view.InterPod)
	p := u.Cause().Because(model.InheritedSelector, wording.RuleNamesSource{
		Pod: u.Pod, Cluster: o.Cluster, Backup: lineage.Backup, Nodes: near.NodeNames(), Blocking: near.BlockingPods(),
	})
	if lineage.Backup.HasSnapshot {
		p = p.From(lineage.Origin())
	}
	return p
}

// unprovable tells as much of the cause as can be told without some of the facts.
func unprovable(v *view.View, o observation, u diagnose.Unschedulable, advice model.Phrase) model.Plan {
	lineage := o.LineageOf(kubeblocks.PartOf(u.Pod.Labels))
	bySource := o.BlockedBySource(v, lineage, u.Pod)
	p := u.BeyondBerth()
	switch {
	case len(u.Fits) == 0 && bySource:
		return inheritedCause(o, lineage, u).Explain(model.Undecided, wording.RuleNeedsNodesToJudge)
	case p.Found():
		return p
	case bySource:
		p = inheritedCause(o, lineage, u)
	default:
		p = u.Cause()
	}
	return p.Explain(model.Undecided, advice)
}

func explainNeverRestored(o observation) model.Plan {
	ready, cluster, backup := o.readyDatabase(), o.Cluster.Name, o.BackupOf("").Name
	p := model.Blocking(model.DataNotRestored, wording.NotRestoredYet{Cluster: cluster, Backup: backup}).
		Explain(model.Undecided, wording.AwaitRestore)
	if lineage := o.LineageOf(""); lineage != nil && lineage.Backup.HasVolumes {
		p = p.Because(model.DataNotRestored, wording.NeverRestored{Cluster: cluster, Backup: backup}).
			Explain(model.CannotFinish, wording.RestoreWithSpec).After(model.LongPatience)
	}
	return about(p, o.GroupOf(ready), nil, ready)
}
