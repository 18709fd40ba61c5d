package check

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// checkReasons are the codes that a check gives to KubeBlocks's objections.
var checkReasons = map[model.Reason]model.Reason{
	model.DefinitionMissing: notFound, model.VersionMissing: notFound, model.DefinitionUnavailable: wrongPhase, model.SpecRefused: invalid,
}

func objected(ending Ending, o *kubeblocks.Objection) Finding {
	found := finding(ending, o.Reason, o.Cause).also(o.Advice)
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
		f.add(finding(Fails, model.OldAPIVersion, wording.ServesOnlyOldAPI))
	case served == "v1" && old && len(dropped) > 0:
		f.add(finding(Sticks, model.OldAPIVersion, wording.OldFieldsDropped{Fields: dropped}).also(wording.WriteForV1))
	case served == "v1" && old:
		f.note(wording.OldFieldsUncompared)
	}
	if how.editable && !old && mixesDefinitions(cluster) {
		f.add(finding(Fails, invalid, wording.DefinitionsMixed).also(wording.DefineAllOrNone))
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
	return finding(ending, invalid, wording.RequestOverLimit{Part: part, Resource: resource})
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
	return finding(CannotTell, model.OldAPIVersion, wording.LeftToOldControllers{Object: store.KeyOf(object)}).
		also(wording.NeedsOldControllers)
}

// checkImmutable covers the fields that the API server does not let an edit change.
func checkImmutable(f *Forecast, present, edited *store.Cluster) {
	if present.OldAPI {
		f.add(leftToOldControllers(present))
	}
	changed := func(field, from, to string) {
		if from != "" && to != "" && from != to && !kubeblocks.Before1(edited) {
			f.add(finding(Fails, invalid, wording.FieldImmutable{Cluster: present, Field: field, From: from, To: to}))
		}
	}
	changed("clusterDef", present.Definition, edited.Definition)
	changed("topology", present.Topology, edited.Topology)
}

// noteUnseen says which of KubeBlocks's own checks berth could not repeat.
func (c *Checker) noteUnseen(f *Forecast, cluster *store.Cluster) {
	snap := c.view.Snap
	if cluster.Definition != "" && !kubeblocks.Sees[*store.ClusterDefinition](snap) {
		f.note(wording.ClusterDefinitionsUnseen{Definition: cluster.Definition})
	}
	for _, part := range cluster.Parts {
		if version := part.Spec.Version; version != "" && !kubeblocks.Sees[*store.ComponentVersion](snap) {
			f.note(wording.VersionsUnseen{Version: version})
		}
		if part.Spec.InlineDefinition != "" {
			f.note(wording.ClusterVersionsUnread)
		}
	}
}

// noteLostData warns of a component whose data is on no claim. KubeBlocks gives it an emptyDir, and says nothing.
func (c *Checker) noteLostData(f *Forecast, s *kubeblocks.Submission, component *store.Component) {
	var claimed []string
	for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component == component }) {
		claimed = append(claimed, lists.Map(g.ClaimTemplates(s.Cluster), func(t store.ClaimTemplate) string { return t.Name })...)
	}
	hasClaims := func(part store.Part) bool { return len(part.Spec.Claims) > 0 }
	definition := kubeblocks.DefinitionOf(c.view.Snap, component.Definition)
	switch {
	case len(component.SharedClaims) > 0:
	case len(claimed) == 0 && (definition == nil || definition.HasVolumes || !slices.ContainsFunc(s.Cluster.Parts, hasClaims)):
		f.note(wording.DataOnNoClaim{Part: component.Part()})
	case definition != nil && len(definition.Volumes) > 0 &&
		!slices.ContainsFunc(definition.Volumes, func(name string) bool { return slices.Contains(claimed, name) }):
		f.note(wording.DataOnNoClaim{Part: component.Part(), Volumes: definition.Volumes})
	}
}

// checkPointInTime finds why a Backup cannot give what is asked of it, and follows a log archive to its base.
func (c *Checker) checkPointInTime(f *Forecast, backup *store.Backup, at store.Seconds, namespace string) {
	snap := c.view.Snap
	switch o := kubeblocks.Misfit(snap, backup, at); {
	case o != nil:
		f.add(objected(Fails, o))
	case !backup.Continuous && at != 0:
		f.add(finding(CannotTell, model.DataNotRestored, wording.PointInTimeIgnored{Backup: backup}).also(wording.NameArchiveOrNoTime))
	case !backup.Continuous:
	case !kubeblocks.CoversKnownTime(backup):
		f.add(finding(CannotTell, model.FactsMissing, wording.ArchiveTimesUnknown{Archive: backup}).also(wording.ArchiveMayBeEmpty))
	default:
		if base := kubeblocks.BaseOf(snap, backup, at); base != nil && c.usableBackup(f, store.KeyOf(base), namespace, Sticks) != nil {
			f.note(wording.ReplayedOnBase{Archive: backup, Base: base})
		}
	}
}

// doubtUnreadTime covers the restores whose point in time berth does not read: spec.restore, and a scale-out from a Backup.
func doubtUnreadTime(f *Forecast, backup *store.Backup) {
	if backup != nil && backup.Continuous {
		f.add(finding(CannotTell, model.Unrecognised, wording.PointInTimeUnread{Archive: backup}))
	}
}
