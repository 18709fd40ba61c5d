package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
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
		f.add(finding(Fails, invalid, wording.NoParts))
	}
	for _, objection := range kubeblocks.ObjectionsTo(c.view.Snap, cluster) {
		f.add(objected(Sticks, objection))
	}
	c.noteUnseen(f, cluster)
	for _, part := range cluster.Parts {
		if unmodelled := part.Spec.Unmodelled; len(unmodelled) > 0 {
			f.add(finding(CannotTell, model.Unrecognised, wording.SpecUnmodelled{Fields: unmodelled, Part: part.Name}))
		}
		if part.Spec.OverLimit != "" {
			f.add(overLimit(Sticks, part.Name, part.Spec.OverLimit))
		}
		var templated int32
		for _, template := range part.Spec.Templates {
			templated += template.Replicas
		}
		if templated > part.Replicas {
			f.add(finding(Sticks, invalid, wording.TemplatesExceedReplicas{Part: part.Name, Templated: templated, Replicas: part.Replicas}))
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
			f.add(finding(CannotTell, model.Unrecognised, wording.DefinitionUnmodelled{Fields: definition.Unmodelled, Definition: definition}))
		}
	case f.Ending.rank() >= Sticks.rank(): // no pod will be made
	case c.hasModel(s, component):
	case len(matching) > 1:
		f.add(finding(CannotTell, model.Unrecognised, wording.DefinitionAmbiguous{Pattern: component.Definition}).
			also(wording.GiveFullDefinitionName{Part: part}))
	default:
		f.add(finding(CannotTell, model.FactsMissing, wording.PodsUnknown{Part: part}).also(wording.UseCredentialsForDefinitions))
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
				f.note(wording.ClaimUsedAgain{Claim: present})
			case present != nil:
				c.checkResize(f, present, planned.Bytes, template.Name, Sticks)
			case planned.Class == "":
				f.add(c.unlessUnlisted(store.KindStorageClass,
					finding(CannotTell, notFound, wording.NoDefaultClass{Volume: template.Name, Part: g.Component.Part()})))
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
		f.add(finding(ending, model.ExpansionFailed, wording.CannotShrink{Volume: volume, Capacity: claim.Capacity, Bytes: bytes}))
	case bytes > claim.Bytes && class != nil && !class.Expandable && c.unlisted(store.KindComponentDefinition):
		// A dump from before berth read definitions lacks allowVolumeExpansion too.
		f.add(finding(CannotTell, model.FactsMissing, wording.ExpansionUnseen{Class: class.Name}))
	case bytes > claim.Bytes && (class == nil || !class.Expandable):
		f.add(c.unlessUnlisted(store.KindStorageClass,
			finding(ending, model.ExpansionFailed, wording.CannotGrow{Volume: volume, Bytes: bytes, Class: claim.Class})))
	case bytes > claim.Bytes:
		f.note(wording.RoomToGrowUnseen)
	}
}

// checkEdit finds what is wrong with changing a Cluster that exists.
func (c *Checker) checkEdit(f *Forecast, s *kubeblocks.Submission) {
	present := store.Get[*store.Cluster](c.view.Snap, s.Cluster.Namespace, s.Cluster.Name)
	if present == nil {
		return
	}
	checkImmutable(f, present, s.Cluster)
	if present.Deleting {
		f.add(finding(Fails, wrongPhase, wording.ClusterBeingDeleted{Cluster: present}))
	}
	if kinds := lists.Filter([]store.Kind{store.KindComponent, store.KindClaim, store.KindVolume}, c.unlisted); len(kinds) > 0 {
		f.add(outOfView(kinds...))
	}
	if len(present.Restoring) > 0 && slices.ContainsFunc(s.Runs, func(run *kubeblocks.Run) bool { return run.Phase != kubeblocks.Completed }) {
		f.add(finding(CannotTell, wrongPhase, wording.RestoreHasBegun{Cluster: present}).also(wording.SeeExplainCluster{Cluster: present}))
	}
	c.checkRemovals(f, s, present)
}
