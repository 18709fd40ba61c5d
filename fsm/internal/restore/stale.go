package restore

import (
	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// warnOfRules tells of inherited rules that block nothing, and so do nothing to keep the replicas apart.
func warnOfRules(v *view.View, o observation) model.Plan {
	if len(o.staleEdits) == 0 {
		return model.Plan{}
	}
	lineage := o.staleLineage()
	p := model.Warning(model.StaleSelector, "The scheduling rules of Cluster %s name %s, the cluster that was backed up, "+
		"so they do not keep its own pods apart.", o.Cluster.Name, lineage.Backup.Source.Name).From("%s", lineage.Origin())
	if o.UnderWay() || len(o.Databases) == 0 {
		return p.Explain(model.Undecided, "Leave the rules as they are for now. When the restore has finished, "+
			"`berth explain` says whether they can be corrected.").After(model.ShortPatience)
	}
	return adviseRenaming(v, o, p)
}

// explainTogether tells of replicas that such a rule has let onto one node.
func explainTogether(v *view.View, o observation) model.Plan {
	lineage, pod := o.staleLineage(), o.together[0]
	p := model.Blocking(model.StaleSelector, "The replicas %s share the node %s, because the rule that should keep them apart names %s, "+
		"the cluster that was backed up.", model.ListPods(pod.Namespace, o.together), pod.Node, lineage.Backup.Source.Name).
		From("%s", lineage.Origin())
	return about(adviseRenaming(v, o, p), o.GroupOf(pod), nil, pod)
}

func (o observation) staleLineage() *kubeblocks.Lineage {
	for i := range o.Cluster.Policies {
		placed := &o.Cluster.Policies[i]
		if _, edits := o.LineageOf(placed.Part).CleanedInPlace(placed); len(edits) > 0 {
			return o.LineageOf(placed.Part)
		}
	}
	return nil
}

// adviseRenaming prints the patch only if each pod that it restarts is proven to come back.
func adviseRenaming(v *view.View, o observation, p model.Plan) model.Plan {
	stale := lists.Filter(o.Groups, func(g *kubeblocks.Group) bool { return g.Lineage.Stale(g.Policy) })
	outlook := forecast.Restore(v, o.RestoredCluster, forecast.Change{Groups: o.SameComponents(stale...), Rewritten: stale})
	if outlook.Proven() {
		return p.Explain(model.NeedsPerson, "The patch below corrects the rules, and every pod is proven to get a node under them. "+
			"KubeBlocks restarts the pods one at a time, so berth leaves it to you.").Run(kubectl.Edit(o.Cluster, o.staleEdits))
	}
	p = p.Explain(model.NeedsPerson, "Do not correct the rules yet: that restarts the pods, and %s.", outlook.Why())
	if len(o.together) == 0 {
		return p
	}
	return adviseMoving(v, p, o.together)
}

// adviseMoving gives the way to part replicas whose volumes are on one node: to rebuild one that is not the primary.
func adviseMoving(v *view.View, p model.Plan, together []*store.Pod) model.Plan {
	standby := lists.Find(together, func(pod *store.Pod) bool { return !kubeblocks.ReplicasOf(v, pod).IsPrimary() })
	if standby == nil {
		standby = together[len(together)-1]
	}
	replicas := kubeblocks.ReplicasOf(v, standby)
	switch down := replicas.Unavailable(); {
	case len(down) > 0:
		return p.Also("Move nothing while %s not available.", diagnose.Are(down))
	case replicas.Copy() == nil || replicas.IsPrimary():
		return p.Also("%s So do not rebuild it. Restore into a new cluster whose selectors name itself.", diagnose.OnlyCopy(v, replicas))
	}
	p = p.Also("First move %s to a node of its own, and then run `berth explain` again for the patch.", standby.Name)
	return diagnose.AdviseRebuild(v, p, replicas)
}
