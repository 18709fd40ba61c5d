package check

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// maxPods bounds the Cluster whose pods are derived one by one.
const maxPods = 500

// podCount does not overflow, whatever a manifest says.
func podCount(cluster *store.Cluster) (count int64) {
	for _, part := range cluster.Parts {
		replicas := int64(max(part.Replicas, 1))
		for _, template := range part.Spec.Templates {
			replicas = max(replicas, int64(template.Replicas))
		}
		count += min(replicas*int64(max(part.Shards, 1)), maxPods+1)
	}
	return count
}

// checkSpec finds what keeps KubeBlocks from making a Cluster's pods and claims, or berth from knowing them.
func (c *Checker) checkSpec(f *Forecast, s *kubeblocks.Submission) {
	cluster := s.Cluster
	if len(cluster.Parts) == 0 && cluster.Definition == "" {
		f.add(finding(Fails, invalid, "The Cluster has no componentSpecs and no shardings."))
	}
	c.checkTopology(f, cluster)
	for _, part := range cluster.Parts {
		if unmodelled := part.Spec.Unmodelled; len(unmodelled) > 0 {
			f.add(finding(CannotTell, model.Unrecognised, "berth does not work out what %s does to the pods of %s.", model.List(unmodelled),
				part.Name))
		}
		var templated int32
		for _, template := range part.Spec.Templates {
			templated += template.Replicas
		}
		if templated > part.Replicas {
			f.add(finding(Sticks, invalid, "The instance templates of %s have %d replicas, and the component has only %d.",
				part.Name, templated, part.Replicas))
		}
	}
	for _, component := range s.Components {
		c.checkDefinition(f, s, component)
	}
	for _, g := range s.Groups {
		c.checkClaims(f, s, g)
	}
}

func (c *Checker) checkTopology(f *Forecast, cluster *store.Cluster) {
	snap := c.view.Snap
	if cluster.Definition == "" || kubeblocks.Before1(cluster) && cluster.Topology == "" || !kubeblocks.Sees[*store.ClusterDefinition](snap) {
		return
	}
	definition, topology := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition), kubeblocks.TopologyOf(snap, cluster)
	switch {
	case definition == nil:
		f.add(finding(Sticks, notFound, "ClusterDefinition %s does not exist.", cluster.Definition).also("See whether its addon is enabled."))
		return
	case topology == nil:
		names := lists.Map(definition.Topologies, func(t store.Topology) string { return t.Name })
		f.add(finding(Sticks, notFound, "ClusterDefinition %s has no topology %s.", definition.Name, cluster.Topology).
			also("It has %s.", model.List(names)))
		return
	}
	for _, part := range cluster.Parts {
		if !kubeblocks.InTopology(topology, part) {
			f.add(finding(Sticks, invalid, "The topology %s has no component %s.", topology.Name, part.Name))
		}
	}
	// KubeBlocks makes what the Cluster leaves out, with no replicas.
	for _, entry := range topology.Parts {
		definition := kubeblocks.DefinitionOf(snap, entry.Definition)
		if !entry.Prefix && !entry.Sharded && kubeblocks.PartNamed(cluster, entry.Name).Name == "" && definition != nil &&
			definition.MinReplicas > 0 {
			f.add(finding(Sticks, invalid, "The topology %s has the component %s, and the Cluster gives it no replicas.", topology.Name, entry.Name))
		}
	}
}

func (c *Checker) checkDefinition(f *Forecast, s *kubeblocks.Submission, component *store.Component) {
	snap, part := c.view.Snap, component.Part()
	matching := kubeblocks.Matching[*store.ComponentDefinition](snap, component.Definition)
	switch definition := kubeblocks.DefinitionOf(snap, component.Definition); {
	case definition != nil:
		if definition.Phase == "Unavailable" {
			f.add(finding(Sticks, wrongPhase, "ComponentDefinition %s is Unavailable.", definition.Name))
		}
		if definition.MaxReplicas > 0 && (component.Replicas < definition.MinReplicas || component.Replicas > definition.MaxReplicas) {
			f.add(finding(Sticks, invalid, "The component %s would have %s, and ComponentDefinition %s allows from %d to %d.",
				part, model.Count(int(component.Replicas), "replica"), definition.Name, definition.MinReplicas, definition.MaxReplicas))
		}
		if len(definition.Unmodelled) > 0 {
			f.add(finding(CannotTell, model.Unrecognised, "berth does not work out what %s in ComponentDefinition %s does to a pod.",
				model.List(definition.Unmodelled), definition.Name))
		}
	case len(matching) == 0 && component.Definition != "" && kubeblocks.Sees[*store.ComponentDefinition](snap):
		f.add(finding(Sticks, notFound, "No ComponentDefinition matches %s, which the component %s needs.", component.Definition, part).
			also("See whether its addon is enabled."))
	case c.hasModel(s, component):
	case len(matching) > 1:
		f.add(finding(CannotTell, model.Unrecognised, "Several ComponentDefinitions match %s, and their pods differ.", component.Definition).
			also("Give the component %s the full name of one as its componentDef.", part))
	default:
		f.add(finding(CannotTell, model.FactsMissing, "berth sees no ComponentDefinition for %s and no pod like its own, "+
			"so it does not know their other containers and ports.", part).
			also("Use credentials that may list KubeBlocks's definitions, or a new dump that was taken with such credentials."))
	}
}

// hasModel reports whether existing pods show what those of a component will be like.
func (c *Checker) hasModel(s *kubeblocks.Submission, component *store.Component) bool {
	g := lists.Find(s.Groups, func(g *kubeblocks.Group) bool { return g.Component == component })
	if g == nil {
		return true
	}
	like, _ := forecast.ModelOf(c.view.Snap, g)
	return like != nil
}

// checkClaims finds the claims that cannot be made, or cannot take their new size.
func (c *Checker) checkClaims(f *Forecast, s *kubeblocks.Submission, g *kubeblocks.Group) {
	snap := c.view.Snap
	for _, template := range g.ClaimTemplates(s.Cluster) {
		for _, pod := range g.PodNames() {
			planned := kubeblocks.PlannedClaim(snap, template, s.Cluster.Namespace, pod)
			switch present := store.Get[*store.Claim](snap, planned.Namespace, planned.Name); {
			case present != nil && g.Planned:
				f.note("The claim %s is left from an earlier cluster of this name, and KubeBlocks uses it again without wiping it.", present.Name)
			case present != nil:
				c.checkResize(f, present, planned.Bytes, template.Name, Sticks)
			case planned.Class == "":
				f.add(c.unlessUnlisted(store.KindStorageClass, finding(CannotTell, notFound, "The volume %s of %s names no StorageClass, and none "+
					"is the default. berth does not check whether volumes that were made by hand match it.", template.Name, g.Component.Part())))
			case store.Get[*store.StorageClass](snap, "", planned.Class) == nil:
				f.add(c.missing(Sticks, store.Key{Kind: store.KindStorageClass, Name: planned.Class}))
			}
		}
	}
}

func (c *Checker) checkResize(f *Forecast, claim *store.Claim, bytes int64, volume string, ending Ending) {
	switch class := store.Get[*store.StorageClass](c.view.Snap, "", claim.Class); {
	case bytes == 0 || bytes == claim.Bytes:
	case bytes < claim.Bytes && bytes < claim.Capacity:
		f.add(finding(ending, model.ExpansionFailed, "The volume %s has %s, and cannot shrink to %s.", volume, size(claim.Capacity), size(bytes)))
	case bytes > claim.Bytes && class != nil && !class.Expandable && c.unlisted(store.KindComponentDefinition):
		// A dump from before berth read definitions lacks allowVolumeExpansion too.
		f.add(finding(CannotTell, model.FactsMissing, "The dump does not show that the StorageClass %s allows expansion.", class.Name))
	case bytes > claim.Bytes && (class == nil || !class.Expandable):
		f.add(c.unlessUnlisted(store.KindStorageClass, finding(ending, model.ExpansionFailed,
			"The volume %s cannot grow to %s, because its StorageClass %s does not allow expansion.", volume, size(bytes), claim.Class)))
	case bytes > claim.Bytes:
		f.note("berth cannot see whether the storage system has room for the larger volumes.")
	}
}

func size(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }

// checkEdit finds what is wrong with changing a Cluster that exists.
func (c *Checker) checkEdit(f *Forecast, s *kubeblocks.Submission) {
	present := store.Get[*store.Cluster](c.view.Snap, s.Cluster.Namespace, s.Cluster.Name)
	if present == nil {
		return
	}
	if present.Deleting {
		f.add(finding(Fails, wrongPhase, "Cluster %s is being deleted.", present.Name))
	}
	if kinds := lists.Filter([]store.Kind{store.KindComponent, store.KindClaim, store.KindVolume}, c.unlisted); len(kinds) > 0 {
		f.add(outOfView(kinds...))
	}
	if len(present.Restoring) > 0 && slices.ContainsFunc(s.Runs, func(run *kubeblocks.Run) bool { return run.Phase != kubeblocks.Completed }) {
		f.add(finding(CannotTell, wrongPhase, "The restore of Cluster %s has begun already.", present.Name).
			also("`berth explain cluster/%s` says how it is getting on.", present.Name))
	}
	c.checkRemovals(f, s, present)
}
