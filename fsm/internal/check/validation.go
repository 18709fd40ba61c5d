package check

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// notLookedAt goes with each good ending, which is a proof only of the rest.
const notLookedAt = "berth has not looked at the manifest's schema, quotas, images, the Secrets and ConfigMaps that it names, " +
	"its TLS, accounts, configs and service references, or whether the database starts and its lifecycle actions succeed."

// checkReasons are the codes that a check gives to KubeBlocks's objections.
var checkReasons = map[model.Reason]model.Reason{
	model.DefinitionMissing: notFound, model.VersionMissing: notFound, model.DefinitionUnavailable: wrongPhase, model.SpecRefused: invalid,
}

func objected(ending Ending, o *kubeblocks.Objection) Finding {
	found := Finding{Ending: ending, Reason: o.Reason, Cause: o.Cause.String(), Advice: o.Advice.String()}
	if reason, renamed := checkReasons[o.Reason]; renamed {
		found.Reason = reason
	}
	return found
}

// checkAPI finds a manifest that is written for another release of KubeBlocks than the one that is installed.
func (c *Checker) checkAPI(f *Forecast, cluster *store.Cluster, how submission) {
	served, old := kubeblocks.ServedAs(c.view.Snap), kubeblocks.Before1(cluster)
	switch dropped := droppedFields(cluster); {
	case served == "v1alpha1" && !old && how.editable && len(cluster.Parts) > 0:
		f.add(finding(Fails, model.OldAPIVersion, "The manifest is for apps.kubeblocks.io/v1, and this KubeBlocks serves only v1alpha1."))
	case served == "v1" && old && len(dropped) > 0:
		f.add(finding(Sticks, model.OldAPIVersion, "The Cluster is written for v1alpha1, and this KubeBlocks drops its %s.", model.List(dropped)).
			also("From 1.0 KubeBlocks converts nothing unless its conversion webhook was switched on, which berth cannot see. " +
				"Write the Cluster for apps.kubeblocks.io/v1, with clusterDef, componentDef and shardings."))
	case served == "v1" && old:
		f.note("The Cluster is written for v1alpha1. This KubeBlocks keeps only the fields that v1 has too, " +
			"and berth has not compared them all.")
	}
	if how.editable && !old && mixesDefinitions(cluster) {
		f.add(finding(Fails, invalid, "Some of the componentSpecs have a componentDef and some have none, which the API server refuses.").
			also("Give one to all of them, or to none."))
	}
	if cluster.OldAPI {
		f.add(leftToOldControllers(cluster))
	}
	if definition := store.Get[*store.ClusterDefinition](c.view.Snap, "", cluster.Definition); definition != nil && definition.OldAPI {
		f.add(leftToOldControllers(definition))
	}
}

func mixesDefinitions(cluster *store.Cluster) bool {
	components := lists.Filter(cluster.Parts, func(part store.Part) bool { return part.Shards == 0 })
	defined := lists.Filter(components, func(part store.Part) bool { return part.Spec.Definition != "" })
	return len(defined) > 0 && len(defined) < len(components)
}

func overLimit(ending Ending, part, resource string) Finding {
	return finding(ending, invalid, "The component %s would request more %s than its limit, which no pod may.", part, resource)
}

// droppedFields lists the fields of v1alpha1 that v1 lacks, and without which a Cluster is not what was meant.
func droppedFields(cluster *store.Cluster) (fields []string) {
	undefined := slices.ContainsFunc(cluster.Parts, func(part store.Part) bool { return part.Spec.Definition == "" })
	if cluster.Definition != "" && (undefined || cluster.Topology != "") {
		fields = append(fields, "clusterDefinitionRef")
	}
	if slices.ContainsFunc(cluster.Parts, func(part store.Part) bool { return strings.HasPrefix(part.Path, "/spec/shardingSpecs/") }) {
		fields = append(fields, "shardingSpecs")
	}
	return fields
}

func leftToOldControllers(object store.Fact) Finding {
	return finding(CannotTell, model.OldAPIVersion, "%s has the annotation %s set to v1alpha1, so KubeBlocks 1.0 and later "+
		"ignore the Cluster.", store.KeyOf(object), store.AnnotationAPI).
		also("Nothing happens unless the controllers of 0.9 are still running. `kbcli cluster upgrade-to-v1` converts a Cluster.")
}

// checkImmutable covers the fields that the API server does not let an edit change.
func checkImmutable(f *Forecast, present, edited *store.Cluster) {
	if present.OldAPI {
		f.add(leftToOldControllers(present))
	}
	changed := func(field, from, to string) {
		if from != "" && to != "" && from != to && !kubeblocks.Before1(edited) {
			f.add(finding(Fails, invalid, "Cluster %s has the %s %s, which cannot be changed to %s.", present.Name, field, from, to))
		}
	}
	changed("clusterDef", present.Definition, edited.Definition)
	changed("topology", present.Topology, edited.Topology)
}

// noteUnseen says which of KubeBlocks's own checks berth could not repeat.
func (c *Checker) noteUnseen(f *Forecast, cluster *store.Cluster) {
	snap := c.view.Snap
	if cluster.Definition != "" && !kubeblocks.Sees[*store.ClusterDefinition](snap) {
		f.note("berth sees no ClusterDefinition, so it has not checked that %s exists.", cluster.Definition)
	}
	for _, part := range cluster.Parts {
		if version := part.Spec.Version; version != "" && !kubeblocks.Sees[*store.ComponentVersion](snap) {
			f.note("berth sees no ComponentVersion, so it has not checked that the serviceVersion %s is installed.", version)
		}
		if part.Spec.InlineDefinition != "" {
			f.note("berth does not read ClusterVersions, so it has not checked the clusterVersionRef.")
		}
	}
}

// noteLostData warns of a component whose data is on no claim. KubeBlocks gives it an emptyDir, and says nothing.
func (c *Checker) noteLostData(f *Forecast, s *kubeblocks.Submission, component *store.Component) {
	const lost = "so its data goes with its pods: a pod that is deleted, evicted or restarted by a request comes back empty."
	var claimed []string
	for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component == component }) {
		claimed = append(claimed, lists.Map(g.ClaimTemplates(s.Cluster), func(t store.ClaimTemplate) string { return t.Name })...)
	}
	hasClaims := func(part store.Part) bool { return len(part.Spec.Claims) > 0 }
	definition := kubeblocks.DefinitionOf(c.view.Snap, component.Definition)
	switch {
	case len(component.SharedClaims) > 0:
	case len(claimed) == 0 && (definition == nil || definition.HasVolumes || !slices.ContainsFunc(s.Cluster.Parts, hasClaims)):
		f.note("The component %s has no volumeClaimTemplates, %s", component.Part(), lost)
	case definition != nil && len(definition.Volumes) > 0 &&
		!slices.ContainsFunc(definition.Volumes, func(name string) bool { return slices.Contains(claimed, name) }):
		f.note("The component %s keeps its data in the volume %s and has no volumeClaimTemplate of that name, %s",
			component.Part(), model.List(definition.Volumes), lost)
	}
}

// checkPointInTime finds why a Backup cannot give what is asked of it, and follows a log archive to its base.
func (c *Checker) checkPointInTime(f *Forecast, backup *store.Backup, at store.Seconds, namespace string) {
	snap := c.view.Snap
	switch o := kubeblocks.Misfit(snap, backup, at); {
	case o != nil:
		f.add(objected(Fails, o))
	case !backup.Continuous && at != 0:
		f.add(finding(CannotTell, model.DataNotRestored, "Backup %s is no log archive, so KubeBlocks ignores the point in time and "+
			"restores the Backup as it was taken.", backup.Name).also("Name the continuous Backup, or leave the time out."))
	case !backup.Continuous:
	case !kubeblocks.CoversKnownTime(backup):
		f.add(finding(CannotTell, model.FactsMissing, "The log archive %s does not say which times it covers.", backup.Name).
			also("KubeBlocks refuses an archive that has stored nothing yet. A dump from an earlier release of berth lacks the times too."))
	default:
		if base := kubeblocks.BaseOf(snap, backup, at); base != nil && c.usableBackup(f, store.KeyOf(base), namespace, Sticks) != nil {
			f.note("The log archive %s is replayed on top of Backup %s.", backup.Name, base.Name)
		}
	}
}

// doubtUnreadTime covers the restores whose point in time berth does not read: spec.restore, and a scale-out from a Backup.
func doubtUnreadTime(f *Forecast, backup *store.Backup) {
	if backup != nil && backup.Continuous {
		f.add(finding(CannotTell, model.Unrecognised, "berth does not read the point in time of such a restore, so it cannot tell "+
			"whether the log archive %s covers it.", backup.Name))
	}
}
