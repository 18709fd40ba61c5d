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
	for _, objection := range kubeblocks.ObjectionsTo(c.view.Snap, cluster) {
		f.add(objected(Sticks, objection))
	}
	c.noteUnseen(f, cluster)
	for _, part := range cluster.Parts {
		if unmodelled := part.Spec.Unmodelled; len(unmodelled) > 0 {
			f.add(finding(CannotTell, model.Unrecognised, "berth does not work out what %s does to the pods of %s.", model.List(unmodelled),
				part.Name))
		}
		if part.Spec.OverLimit != "" {
			f.add(overLimit(Sticks, part.Name, part.Spec.OverLimit))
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
		c.noteLostData(f, s, component)
	}
	for _, g := range s.Groups {
		c.checkClaims(f, s, g)
	}
}

func (c *Checker) checkDefinition(f *Forecast, s *kubeblocks.Submission, component *store.Component) {
	snap, part := c.view.Snap, component.Part()
	objection := kubeblocks.ObjectionToComponent(snap, component)
	if objection != nil {
		f.add(objected(Sticks, objection))
	}
	matching := kubeblocks.Matching[*store.ComponentDefinition](snap, component.Definition)
	switch definition := kubeblocks.DefinitionOf(snap, component.Definition); {
	case definition != nil:
		if definition.OldAPI {
			f.add(leftToOldControllers(definition))
		}
		if len(definition.Unmodelled) > 0 {
			f.add(finding(CannotTell, model.Unrecognised, "berth does not work out what %s in ComponentDefinition %s does to a pod.",
				model.List(definition.Unmodelled), definition.Name))
		}
	case f.Ending.rank() >= Sticks.rank(): // no pod will be made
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
	g := lists.Find(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component == component })
	if g == nil {
		return true
	}
	like, _ := forecast.ModelOf(c.view.Snap, g)
	return like != nil
}

// checkClaims finds the claims that cannot be made, or cannot take their new size.
func (c *Checker) checkClaims(f *Forecast, s *kubeblocks.Submission, g *kubeblocks.PodGroup) {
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
	checkImmutable(f, present, s.Cluster)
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
