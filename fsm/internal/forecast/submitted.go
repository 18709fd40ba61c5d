package forecast

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/store"
)

// Submitted asks about the pods that KubeBlocks would make or replace for a Cluster that has yet to be submitted.
func Submitted(v *view.View, s *kubeblocks.Submission) Question {
	q := Question{World: v.World().Without(s.Unwanted()...), Populator: populatorOf(s.RestoredCluster), alike: new(grouping)}
	// An InstanceSet takes its pods in order of name, which puts those of no template first.
	groups := slices.SortedStableFunc(slices.Values(s.Groups), func(a, b *kubeblocks.PodGroup) int {
		return cmp.Compare(a.Template, b.Template)
	})
	for _, g := range groups {
		d := derivation{g, v, s.Cluster, Proposal{}, s.Components}
		for _, r := range d.submitted(s) {
			if s.Ordered(g.Component) && r.Outgoing == nil {
				r.Turn = turnAfter(q.Replicas, r)
			}
			// KubeBlocks restores the instance templates first, as the groups are listed.
			r.RestoreTurn = slices.Index(s.Groups, g) + 1
			q.World, q.Replicas = q.World.Without(r.Database), append(q.Replicas, r)
		}
	}
	return q
}

// turnAfter gives one turn to a run of replicas that are alike, since their order then changes nothing.
func turnAfter(earlier []FutureReplica, r FutureReplica) int {
	peers := lists.Filter(earlier, func(other FutureReplica) bool { return other.Component == r.Component && other.Turn > 0 })
	if len(peers) == 0 {
		return 1
	}
	last := peers[len(peers)-1]
	hasVolume := func(claim *store.Claim) bool { return claim.UID != "" }
	if last.Database.Spec == r.Database.Spec && !slices.ContainsFunc(slices.Concat(last.Claims, r.Claims), hasVolume) {
		return last.Turn
	}
	return last.Turn + 1
}

// submitted derives the replicas of a group that will need a node: those that are new, Pending or to be restarted.
func (d derivation) submitted(s *kubeblocks.Submission) []FutureReplica {
	spec, restarts := d.footprint(), s.Restarts(d.PodGroup)
	spec.Policy = d.Policy
	definition := kubeblocks.DefinitionOf(d.view.Snap, d.Component.Definition)
	if definition != nil && len(d.Sources) == 0 && kubeblocks.TemplateNamed(d.Component.Templates, d.Template).Policy == nil {
		spec.Policy = definition.Policy
	}
	var replicas []FutureReplica
	for _, name := range d.PodNames() {
		present := lists.Find(d.Pods, func(p *store.Pod) bool { return p.Name == name })
		occupies := present != nil && present.Occupies()
		if occupies && !restarts {
			continue
		}
		r := d.replica(name, nil, nil)
		r.Later, r.Stage, r.Outgoing = false, s.Stage(d.PodGroup), nil
		r.Database = d.newPod(name, r.Database.Claims, spec)
		if occupies {
			r.Outgoing = present
		}
		if backup := s.Fills[d.Component.Part()]; backup != nil && present == nil && s.Restores(d.Component) {
			r = d.restored(r, backup)
		}
		replicas = append(replicas, r)
	}
	return replicas
}

// newPod returns a database pod of the group that is yet to be made.
func (d derivation) newPod(name string, claims []string, spec *store.PodSpec) *store.Pod {
	pod := &store.Pod{Meta: store.Meta{Namespace: d.cluster.Namespace, Name: name}, Spec: spec}
	pod.Claims = lists.SortedUnique(slices.Concat(claims, d.Component.SharedClaims))
	pod.Labels = kubeblocks.PodLabels(d.Component, d.Template, name)
	if detail := kubeblocks.TemplateNamed(d.Component.Templates, d.Template).Detail; detail != nil {
		pod.Labels = kubeblocks.MergedLabels(detail.PodLabels, pod.Labels)
	}
	if definition := kubeblocks.DefinitionOf(d.view.Snap, d.Component.Definition); definition != nil {
		pod.Labels = kubeblocks.MergedLabels(definition.PodLabels, pod.Labels)
	}
	return pod
}

// restored gives a replica that is yet to be made what it takes to fill its volumes from a Backup.
func (d derivation) restored(r FutureReplica, backup *store.Backup) FutureReplica {
	var filled []string
	for _, template := range d.ClaimTemplates(d.cluster) {
		if kubeblocks.Holds(backup, template.Name) {
			filled = append(filled, template.Name+"-"+r.Database.Name)
		}
	}
	for _, claim := range r.Claims {
		if backup.VolumeSnapshots && claim.UID == "" && slices.Contains(filled, claim.Name) {
			claim.Source = &store.Key{Kind: "VolumeSnapshot", Namespace: backup.Namespace, Name: backup.Name}
		}
	}
	if len(filled) > 0 && kubeblocks.FillsVolumes(d.view.Snap, backup) {
		r.Restore, r.RestorePod = "the Restore of "+d.Component.Name+"-"+d.Template, d.plannedRestorePod(r, backup, filled)
		r.Serial = slices.Contains(d.cluster.RestoringSerially, d.Component.Part())
	}
	return r
}

// footprint returns what a database pod will take up: what its spec and definitions say, and whatever more the pods of
// a like component have, which admission may have added or a definition that berth cannot see.
func (d derivation) footprint() *store.PodSpec {
	snap := d.view.Snap
	spec := kubeblocks.Footprint(snap, d.Component, d.Template, d.beside)
	like, has := ModelOf(snap, d.PodGroup)
	if like == nil {
		return spec
	}
	beside := store.OfCluster[*store.Component](snap, like.Namespace, like.Labels.Get(store.LabelCluster))
	explained := kubeblocks.Footprint(snap, like, "", beside)
	spec.Requests = spec.Requests.Plus(kubeblocks.Larger(has.Requests, explained.Requests), 1).Plus(explained.Requests, -1)
	// Its own pods have the very ports that KubeBlocks has allocated.
	if like.Name == d.Component.Name && like.Namespace == d.Component.Namespace && like.HostNetwork == d.Component.HostNetwork {
		spec.HostPorts = has.HostPorts
	}
	return spec
}

// ModelOf returns a Component whose pods show what those of a group will be like, and the spec of such a pod; or nil.
// That is the group's own, its source's, or one with the same ComponentDefinition if berth cannot see that.
func ModelOf(snap *store.Snapshot, g *kubeblocks.PodGroup) (*store.Component, *store.PodSpec) {
	alike := func(c *store.Component) bool {
		return c.Part() == g.Component.Part() && (c.Definition == g.Component.Definition || kubeblocks.DefinitionOf(snap, c.Definition) == nil)
	}
	candidates := store.OfCluster[*store.Component](snap, g.Component.Namespace, g.Component.Labels.Get(store.LabelCluster))
	if own := lists.Find(candidates, func(c *store.Component) bool { return c.Name == g.Component.Name }); own != nil {
		candidates = slices.Insert(candidates, 0, own)
	}
	if g.Lineage != nil {
		source := g.Lineage.Backup.Source
		candidates = append(candidates, store.OfCluster[*store.Component](snap, source.Namespace, source.Name)...)
	}
	for _, like := range lists.Filter(candidates, alike) {
		if spec := podSpecOf(snap, like); spec != nil {
			return like, spec
		}
	}
	if g.Component.Definition == "" || kubeblocks.Sees[*store.ComponentDefinition](snap) {
		return nil, nil
	}
	for like := range store.All[*store.Component](snap) {
		if like.Definition != g.Component.Definition {
			continue
		}
		if spec := podSpecOf(snap, like); spec != nil {
			return like, spec
		}
	}
	return nil, nil
}

// podSpecOf returns the spec of the next pod that a Component makes outside its instance templates, or nil.
func podSpecOf(snap *store.Snapshot, component *store.Component) *store.PodSpec {
	workload := store.Get[*store.Workload](snap, component.Namespace, component.Name)
	pods := store.OfCluster[*store.Pod](snap, component.Namespace, component.Labels.Get(store.LabelCluster))
	pod := lists.Find(pods, func(p *store.Pod) bool {
		return kubeblocks.IsDatabasePod(p) && p.Owner.Name == component.Name && kubeblocks.TemplateOf(p) == ""
	})
	switch {
	case pod != nil && workload != nil && len(workload.Pod.Containers) > 0:
		return kubeblocks.Remade(pod, workload).Spec
	case pod != nil:
		return pod.Spec
	case workload != nil:
		return workload.Pod
	}
	return nil
}
