package restore

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// warnOfRules tells of inherited rules that block nothing, and so do nothing to keep the replicas apart.
func warnOfRules(v *view.View, o observation) model.Plan {
	if len(o.staleEdits) == 0 {
		return model.Plan{}
	}
	lineage := o.staleLineage()
	p := model.Warning(model.StaleSelector, wording.RulesStale{Cluster: o.Cluster, Backup: lineage.Backup}).From(lineage.Origin())
	if o.UnderWay() || len(o.Databases) == 0 {
		return p.Explain(model.Undecided, wording.LeaveRulesForNow).After(model.ShortPatience)
	}
	return adviseRenaming(v, o, p)
}

// explainTogether tells of replicas that such a rule has let onto one node.
func explainTogether(v *view.View, o observation) model.Plan {
	lineage, pod := o.staleLineage(), o.together[0]
	p := model.Blocking(model.StaleSelector, wording.ReplicasTogether{Pods: o.together, Backup: lineage.Backup}).From(lineage.Origin())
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
	stale := lists.Filter(o.Groups, func(g *kubeblocks.PodGroup) bool { return g.Lineage.Stale(g.Policy) })
	outlook := forecast.Restore(v, o.RestoredCluster, forecast.Proposal{Groups: o.SameComponents(stale...), Rewritten: stale})
	if outlook.Proven() && heldTogether(v, o.together) {
		p = p.Explain(model.NeedsPerson, wording.VolumesKeepTogether)
		return adviseMoving(v, p, o.together)
	}
	if outlook.Proven() {
		return p.Explain(model.NeedsPerson, wording.PatchCorrectsRules).Run(kubectl.Edit(o.Cluster, o.staleEdits))
	}
	p = p.Explain(model.NeedsPerson, wording.KeepStaleRules{Why: outlook.Why()})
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
		return p.Also(wording.MoveNothingYet{Down: down})
	case replicas.Copy() == nil || replicas.IsPrimary():
		return p.Also(diagnose.OnlyCopy(v, replicas)).Also(wording.RestoreInsteadOfRebuild)
	}
	p = p.Also(wording.MoveApartFirst{Pod: standby})
	return diagnose.AdviseMove(v, p, standby, standby.Node)
}

// replicasOnOneNode returns replicas that share a node although their rule, once renamed, would keep them apart.
func replicasOnOneNode(v *view.View, r *kubeblocks.RestoredCluster) []*store.Pod {
	for _, g := range r.Groups {
		if !g.Lineage.Stale(g.Policy) {
			continue
		}
		intended := g.Lineage.Cleaned(g.Policy)
		for _, pod := range lists.Filter(g.Pods, (*store.Pod).Occupies) {
			peers := kubeblocks.ReplicasOf(v, pod).Peers
			rules := intended.Repulsions()
			// A preference or a spread lets replicas share a node when they have no other.
			if soft := kubeblocks.SoftRepulsions(intended); len(soft) > 0 && hasNodeToSpare(v, pod, peers) {
				rules = slices.Concat(rules, soft)
			}
			together := lists.Filter(peers, func(peer *store.Pod) bool {
				repels := func(term corev1.PodAffinityTerm) bool { return v.World().Selects(pod, &term, peer) }
				return peer.Node == pod.Node && slices.ContainsFunc(rules, repels)
			})
			if len(together) > 0 {
				return append([]*store.Pod{pod}, together...)
			}
		}
	}
	return nil
}

// hasNodeToSpare reports whether a replica, but for its volumes, would fit a node that holds none of the others.
func hasNodeToSpare(v *view.View, pod *store.Pod, peers []*store.Pod) bool {
	free := view.WithSpec(pod, func(spec *store.PodSpec) { spec.Spread = nil })
	free.Claims = nil
	return slices.ContainsFunc(v.Fits(v.World(), free).Fitting(), func(fit placement.Fit) bool {
		return !slices.ContainsFunc(peers, func(peer *store.Pod) bool { return peer.Node == fit.Node.Name })
	})
}

// heldTogether reports whether the volumes of all of some replicas keep them on the node that they share.
func heldTogether(v *view.View, together []*store.Pod) bool {
	return len(together) > 0 && lists.Every(together, func(pod *store.Pod) bool {
		return lists.Every(v.Fits(v.World(), view.On(pod, "")), func(fit placement.Fit) bool {
			return fit.Node.Name == pod.Node || slices.ContainsFunc(fit.Blockers, view.Is(placement.VolumeElsewhere))
		})
	})
}
