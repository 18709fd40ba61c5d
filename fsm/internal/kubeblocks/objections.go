package kubeblocks

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Objection is a reason for which KubeBlocks does not act on an object. berth works it out from the objects and not
// from a message, so it serves a manifest that is yet to be applied as well as one that has stuck.
type Objection struct {
	Reason model.Reason
	Cause  model.Phrase
	Advice model.Phrases
	// Next shows more. It changes nothing.
	Next model.Command
}

func objection(reason model.Reason, cause model.Phrase) *Objection {
	return &Objection{Reason: reason, Cause: cause}
}

func (o *Objection) also(advice ...model.Phrase) *Objection {
	o.Advice = append(o.Advice, advice...)
	return o
}

func (o *Objection) see(next model.Command) *Objection {
	o.Next = next
	return o
}

// Unavailable is the phase of a definition that KubeBlocks has found fault with.
const Unavailable = "Unavailable"

func missingDefinition(cause model.Phrase) *Objection {
	return objection(model.DefinitionMissing, cause).also(wording.EnableAddon).
		see(model.Command{"kubectl", "get", "addons.extensions.kubeblocks.io"})
}

// unusable returns nil for a definition that KubeBlocks has not refused.
func unusable(definition store.Fact, standing store.Usability) *Objection {
	if standing.Phase != Unavailable {
		return nil
	}
	return objection(model.DefinitionUnavailable, wording.DefinitionUnavailable{Definition: definition}).
		also(wording.DefinitionFault{Message: standing.Why}).see(kubectl.Describe(definition))
}

// unmarked finds a definition that KubeBlocks passes over. Where none has a phase, a dump may have left the statuses out.
func unmarked(snap *store.Snapshot, definition store.Fact, standing store.Usability) *Objection {
	if !standing.Unmarked || !showsPhases(snap, definition.Kind()) {
		return nil
	}
	return objection(model.DefinitionUnavailable, wording.DefinitionUnmarked{Definition: definition}).see(kubectl.Describe(definition)).
		also(wording.InstallMatchingAddon)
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
			found = append(found, objection(model.SpecRefused, wording.PartNamedTwice{Part: part.Name}))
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
		return missingDefinition(wording.NoClusterDefinition{Cluster: cluster})
	}
	return cmp.Or(unusable(definition, definition.Usability), unmarked(snap, definition, definition.Usability))
}

func objectionsToLayout(snap *store.Snapshot, cluster *store.Cluster) (found []*Objection) {
	definition, topology := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition), TopologyOf(snap, cluster)
	switch {
	case cluster.Definition == "" && cluster.Topology != "":
		return append(found, objection(model.SpecRefused, wording.TopologyWithoutDefinition{Cluster: cluster}).also(wording.RefsDropped))
	case definition == nil, Before1(cluster) && cluster.Topology == "":
		return nil
	}
	offered := wording.OnOffer(lists.Map(definition.Topologies, func(t store.Topology) string { return t.Name }))
	switch {
	case cluster.Topology == "" && (topology == nil || !topology.Default && definition.Served == "v1"):
		return append(found,
			objection(model.DefinitionMissing, wording.NoDefaultTopology{Definition: definition}).also(offered).see(kubectl.Describe(definition)))
	case topology == nil:
		return append(found, objection(model.DefinitionMissing, wording.NoSuchTopology{Cluster: cluster}).
			also(offered).see(kubectl.Describe(definition)))
	}
	for _, part := range cluster.Parts {
		if !InTopology(topology, part) {
			found = append(found, objection(model.SpecRefused, wording.PartNotInTopology{Topology: topology.Name, Part: part.Name}).
				also(wording.OnOffer(lists.Map(topology.Parts, func(p store.TopologyPart) string { return p.Name }))))
		}
	}
	// KubeBlocks makes what the Cluster leaves out, with no replicas.
	for _, entry := range topology.Parts {
		omitted := !entry.Prefix && !entry.Sharded && PartNamed(cluster, entry.Name).Name == ""
		if of := DefinitionOf(snap, entry.Definition); omitted && of != nil && of.MinReplicas > 0 {
			found = append(found, objection(model.SpecRefused, wording.PartOmitted{Topology: topology.Name, Part: entry.Name}))
		}
	}
	return found
}

func objectionToShards(snap *store.Snapshot, cluster *store.Cluster, part store.Part) *Objection {
	pattern, definition := shardingDefinitionOf(snap, cluster, part)
	switch {
	case pattern == "":
	case definition == nil && Sees[*store.ShardingDefinition](snap):
		return missingDefinition(wording.NoShardingDefinition{Pattern: pattern, Part: part.Name})
	case definition != nil && definition.MaxShards > 0 && (part.Shards < definition.MinShards || part.Shards > definition.MaxShards):
		return objection(model.SpecRefused, wording.ShardsOutOfRange{Part: part, Definition: definition})
	}
	return nil
}

func objectionToPart(snap *store.Snapshot, cluster *store.Cluster, part store.Part) *Objection {
	spec, pattern := part.Spec, writtenPattern(snap, cluster, part)
	if _, err := regexp.Compile(pattern); err != nil {
		return objection(model.SpecRefused, wording.PatternMalformed{Part: part.Name})
	}
	if cluster.Definition == "" && spec.Definition == "" && spec.ShardingDefinition == "" && ServedAs(snap) != "" {
		return objection(model.SpecRefused, wording.PartWithoutDefinition{Part: part.Name}).also(wording.GiveOneDefinition, wording.RefsDropped)
	}
	if parent := store.Get[*store.ClusterDefinition](snap, "", cluster.Definition); pattern == "" && parent != nil &&
		len(parent.Inline) > 0 && spec.InlineDefinition != "" && DefinitionOf(snap, inlinePattern(cluster, part)) == nil {
		return objection(model.DefinitionMissing,
			wording.NoInlineDefinition{Definition: parent.Name, Entry: spec.InlineDefinition, Part: part.Name}).see(kubectl.Describe(parent))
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
		return objection(model.SpecRefused, wording.ReplicasOutOfRange{Component: component, Definition: definition})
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
