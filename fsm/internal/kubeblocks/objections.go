package kubeblocks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Objection is a reason for which KubeBlocks does not act on an object. berth works it out from the objects and not
// from a message, so it serves a manifest that is yet to be applied as well as one that has stuck.
type Objection struct {
	Reason        model.Reason
	Cause, Advice string
	// Next shows more. It changes nothing.
	Next model.Command
}

func objection(reason model.Reason, cause string, args ...any) *Objection {
	return &Objection{Reason: reason, Cause: fmt.Sprintf(cause, args...)}
}

func (o *Objection) also(advice string, args ...any) *Objection {
	o.Advice = strings.TrimSpace(o.Advice + " " + fmt.Sprintf(advice, args...))
	return o
}

func (o *Objection) see(next model.Command) *Objection {
	o.Next = next
	return o
}

// Unavailable is the phase of a definition that KubeBlocks has found fault with.
const Unavailable = "Unavailable"

func missingDefinition(cause string, args ...any) *Objection {
	return objection(model.DefinitionMissing, cause, args...).
		also("See whether its addon is enabled, and enable it or correct the name.").
		see(model.Command{"kubectl", "get", "addons.extensions.kubeblocks.io"})
}

// unusable returns nil for a definition that KubeBlocks has not refused.
func unusable(definition store.Fact, standing store.Usability) *Objection {
	if standing.Phase != Unavailable {
		return nil
	}
	o := objection(model.DefinitionUnavailable, "%s is Unavailable.", store.KeyOf(definition)).see(kubectl.Describe(definition))
	if standing.Why != "" {
		o.also("Its status says: %s.", standing.Why)
	}
	o.also("KubeBlocks applies no change to what uses it, and leaves running pods as they are.")
	if strings.Contains(standing.Why, "immutable") {
		return o.also("It was edited in place, as an upgrade of its addon can do. Put the earlier version of the addon back. " +
			"Do not delete the definition while Clusters use it.")
	}
	return o.also("Correct it, or install its addon again.")
}

// unmarked finds a definition that KubeBlocks passes over. Where none has a phase, a dump may have left the statuses out.
func unmarked(snap *store.Snapshot, definition store.Fact, standing store.Usability) *Objection {
	if !standing.Unmarked || !showsPhases(snap, definition.Kind()) {
		return nil
	}
	return objection(model.DefinitionUnavailable, "%s never becomes Available, because it lacks the annotation %s.",
		store.KeyOf(definition), store.AnnotationAPI).see(kubectl.Describe(definition)).
		also("Install a release of its addon that is made for this KubeBlocks. If you wrote it for v1 yourself, " +
			"set that annotation to apps.kubeblocks.io/v1.")
}

func showsPhases(snap *store.Snapshot, kind store.Kind) bool {
	if kind == store.KindClusterDefinition {
		return slices.ContainsFunc(slices.Collect(store.All[*store.ClusterDefinition](snap)),
			func(d *store.ClusterDefinition) bool { return d.Phase != "" })
	}
	return slices.ContainsFunc(slices.Collect(store.All[*store.ComponentDefinition](snap)),
		func(d *store.ComponentDefinition) bool { return d.Phase != "" })
}

// ObjectionsTo lists what KubeBlocks finds wrong with a Cluster before it makes or changes any Component.
func ObjectionsTo(snap *store.Snapshot, cluster *store.Cluster) []*Objection {
	if o := ObjectionToDefinition(snap, cluster); o != nil {
		return []*Objection{o}
	}
	found := objectionsToLayout(snap, cluster)
	for i, part := range cluster.Parts {
		if slices.ContainsFunc(cluster.Parts[:i], func(other store.Part) bool { return other.Name == part.Name }) {
			found = append(found, objection(model.SpecRefused, "The Cluster has two components or shardings named %s.", part.Name))
		}
		if part.Spec != nil {
			found = append(found, objectionToShards(snap, cluster, part), objectionToPart(snap, cluster, part))
		}
	}
	return lists.Filter(found, func(o *Objection) bool { return o != nil })
}

// ObjectionToDefinition covers a Cluster's ClusterDefinition, which KubeBlocks needs even to delete it.
func ObjectionToDefinition(snap *store.Snapshot, cluster *store.Cluster) *Objection {
	if cluster.Definition == "" || !Sees[*store.ClusterDefinition](snap) {
		return nil
	}
	definition := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition)
	if definition == nil {
		return missingDefinition("ClusterDefinition %s does not exist.", cluster.Definition)
	}
	return cmp.Or(unusable(definition, definition.Usability), unmarked(snap, definition, definition.Usability))
}

// droppedRef names the usual way in which a Cluster comes to have no definition.
const droppedRef = "A manifest that is written for v1alpha1 loses its clusterDefinitionRef and componentDefRef on KubeBlocks 1.0 and later."

func objectionsToLayout(snap *store.Snapshot, cluster *store.Cluster) (found []*Objection) {
	definition, topology := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition), TopologyOf(snap, cluster)
	switch {
	case cluster.Definition == "" && cluster.Topology != "":
		return append(found, objection(model.SpecRefused, "The Cluster has the topology %s, and no clusterDef in which to find it.",
			cluster.Topology).also(droppedRef))
	case definition == nil, Before1(cluster) && cluster.Topology == "":
		return nil
	}
	offered := model.List(lists.Map(definition.Topologies, func(t store.Topology) string { return t.Name }))
	switch {
	case cluster.Topology == "" && (topology == nil || !topology.Default && definition.Served == "v1"):
		return append(found, objection(model.DefinitionMissing, "The Cluster names no topology, and ClusterDefinition %s has no default one.",
			definition.Name).also("It has %s.", offered).see(kubectl.Describe(definition)))
	case topology == nil:
		return append(found, objection(model.DefinitionMissing, "ClusterDefinition %s has no topology %s.", definition.Name, cluster.Topology).
			also("It has %s.", offered).see(kubectl.Describe(definition)))
	}
	for _, part := range cluster.Parts {
		if !InTopology(topology, part) {
			found = append(found, objection(model.SpecRefused, "The topology %s has no component %s.", topology.Name, part.Name).
				also("It has %s.", model.List(lists.Map(topology.Parts, func(p store.TopologyPart) string { return p.Name }))))
		}
	}
	// KubeBlocks makes what the Cluster leaves out, with no replicas.
	for _, entry := range topology.Parts {
		omitted := !entry.Prefix && !entry.Sharded && PartNamed(cluster, entry.Name).Name == ""
		if of := DefinitionOf(snap, entry.Definition); omitted && of != nil && of.MinReplicas > 0 {
			found = append(found, objection(model.SpecRefused, "The topology %s has the component %s, and the Cluster gives it no replicas.",
				topology.Name, entry.Name))
		}
	}
	return found
}

func objectionToShards(snap *store.Snapshot, cluster *store.Cluster, part store.Part) *Objection {
	pattern, definition := shardingDefinitionOf(snap, cluster, part)
	switch {
	case pattern == "":
	case definition == nil && Sees[*store.ShardingDefinition](snap):
		return missingDefinition("No ShardingDefinition matches %s, which the sharding %s needs.", pattern, part.Name)
	case definition != nil && definition.MaxShards > 0 && (part.Shards < definition.MinShards || part.Shards > definition.MaxShards):
		return objection(model.SpecRefused, "The sharding %s asks for %s, and ShardingDefinition %s allows from %d to %d.",
			part.Name, model.Count(int(part.Shards), "shard"), definition.Name, definition.MinShards, definition.MaxShards)
	}
	return nil
}

func objectionToPart(snap *store.Snapshot, cluster *store.Cluster, part store.Part) *Objection {
	spec, pattern := part.Spec, writtenPattern(snap, cluster, part)
	if _, err := regexp.Compile(pattern); err != nil {
		return objection(model.SpecRefused, "The componentDef of %s is neither a name nor a regular expression.", part.Name)
	}
	if cluster.Definition == "" && spec.Definition == "" && spec.ShardingDefinition == "" && ServedAs(snap) != "" {
		return objection(model.SpecRefused, "The component %s has no componentDef, and the Cluster has no clusterDef.", part.Name).
			also("Give it one of the two. " + droppedRef)
	}
	if parent := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition); pattern == "" && parent != nil &&
		len(parent.Inline) > 0 && spec.InlineDefinition != "" && DefinitionOf(snap, inlinePattern(cluster, part)) == nil {
		return objection(model.DefinitionMissing, "ClusterDefinition %s has no componentDefs entry %s, which the component %s needs.",
			parent.Name, spec.InlineDefinition, part.Name).see(kubectl.Describe(parent))
	}
	if only := Matching[*store.ComponentDefinition](snap, pattern); len(only) == 1 {
		if o := unmarked(snap, only[0], only[0].Usability); o != nil {
			return o
		}
	}
	return objectionToEngine(snap, part.Name, pattern, spec.Version)
}

// ObjectionToComponent returns what keeps KubeBlocks from applying a Component, or nil.
func ObjectionToComponent(snap *store.Snapshot, component *store.Component) *Objection {
	definition := DefinitionOf(snap, component.Definition)
	if definition == nil {
		return objectionToEngine(snap, component.Part(), component.Definition, "")
	}
	if o := cmp.Or(unusable(definition, definition.Usability), unmarked(snap, definition, definition.Usability)); o != nil {
		return o
	}
	if definition.MaxReplicas > 0 && (component.Replicas < definition.MinReplicas || component.Replicas > definition.MaxReplicas) {
		return objection(model.SpecRefused, "The component %s would have %s, and ComponentDefinition %s allows from %d to %d.", component.Part(),
			model.Count(int(component.Replicas), "replica"), definition.Name, definition.MinReplicas, definition.MaxReplicas)
	}
	return objectionToVersions(snap, definition, false)
}

// ServedAs is the API version in which KubeBlocks's definitions were read, or "" if none is in view.
func ServedAs(snap *store.Snapshot) string {
	served := ""
	for definition := range store.All[*store.ComponentDefinition](snap) {
		if served = definition.Served; served == "v1" {
			break
		}
	}
	return served
}
