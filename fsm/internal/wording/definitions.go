package wording

import (
	"fmt"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RefsDropped Fixed = "A manifest that is written for v1alpha1 loses its clusterDefinitionRef and componentDefRef on KubeBlocks 1.0 " +
	"and later."
const GiveOneDefinition Fixed = "Give it one of the two."
const EnableAddon Fixed = "See whether its addon is enabled, and enable it or correct the name."
const InstallMatchingAddon Fixed = "Install a release of its addon that is made for this KubeBlocks. If you wrote it for v1 yourself, " +
	"set that annotation to apps.kubeblocks.io/v1."
const AskForInstalledVersion Fixed = "Ask for a version that is installed, or install a release of the addon that has this one."

type DefinitionUnavailable struct{ Definition store.Fact }

func (f DefinitionUnavailable) String() string {
	return store.KeyOf(f.Definition).String() + " is Unavailable."
}

// DefinitionFault has what the status of an Unavailable definition says, if anything.
type DefinitionFault struct{ Message string }

func (f DefinitionFault) String() string {
	text := "KubeBlocks applies no change to what uses it, and leaves running pods as they are."
	if f.Message != "" {
		text = "Its status says: " + f.Message + ". " + text
	}
	if strings.Contains(f.Message, "immutable") {
		return text + " It was edited in place, as an upgrade of its addon can do. Put the earlier version of the addon back. " +
			"Do not delete the definition while Clusters use it."
	}
	return text + " Correct it, or install its addon again."
}

// OnOffer names what a definition has in place of what was asked for.
type OnOffer []string

func (f OnOffer) String() string { return "It has " + model.List(f) + "." }

type DefinitionUnmarked struct{ Definition store.Fact }

func (f DefinitionUnmarked) String() string {
	return fmt.Sprintf("%s never becomes Available, because it lacks the annotation %s.", store.KeyOf(f.Definition), store.AnnotationAPI)
}

type PartNamedTwice struct{ Part string }

func (f PartNamedTwice) String() string {
	return fmt.Sprintf("The Cluster has two components or shardings named %s.", f.Part)
}

type NoClusterDefinition struct{ Cluster *store.Cluster }

func (f NoClusterDefinition) String() string {
	return fmt.Sprintf("ClusterDefinition %s does not exist.", f.Cluster.Definition)
}

type TopologyWithoutDefinition struct{ Cluster *store.Cluster }

func (f TopologyWithoutDefinition) String() string {
	return fmt.Sprintf("The Cluster has the topology %s, and no clusterDef in which to find it.", f.Cluster.Topology)
}

type NoDefaultTopology struct{ Definition *store.ClusterDefinition }

func (f NoDefaultTopology) String() string {
	return fmt.Sprintf("The Cluster names no topology, and ClusterDefinition %s has no default one.", f.Definition.Name)
}

type NoSuchTopology struct{ Cluster *store.Cluster }

func (f NoSuchTopology) String() string {
	return fmt.Sprintf("ClusterDefinition %s has no topology %s.", f.Cluster.Definition, f.Cluster.Topology)
}

type PartNotInTopology struct{ Topology, Part string }

func (f PartNotInTopology) String() string {
	return fmt.Sprintf("The topology %s has no component %s.", f.Topology, f.Part)
}

type PartOmitted struct{ Topology, Part string }

func (f PartOmitted) String() string {
	return fmt.Sprintf("The topology %s has the component %s, and the Cluster gives it no replicas.", f.Topology, f.Part)
}

type NoShardingDefinition struct{ Pattern, Part string }

func (f NoShardingDefinition) String() string {
	return fmt.Sprintf("No ShardingDefinition matches %s, which the sharding %s needs.", f.Pattern, f.Part)
}

type ShardsOutOfRange struct {
	Part       store.Part
	Definition *store.ShardingDefinition
}

func (f ShardsOutOfRange) String() string {
	return fmt.Sprintf("The sharding %s asks for %s, and ShardingDefinition %s allows from %d to %d.", f.Part.Name,
		model.Count(int(f.Part.Shards), "shard"), f.Definition.Name, f.Definition.MinShards, f.Definition.MaxShards)
}

type PatternMalformed struct{ Part string }

func (f PatternMalformed) String() string {
	return fmt.Sprintf("The componentDef of %s is neither a name nor a regular expression.", f.Part)
}

type PartWithoutDefinition struct{ Part string }

func (f PartWithoutDefinition) String() string {
	return fmt.Sprintf("The component %s has no componentDef, and the Cluster has no clusterDef.", f.Part)
}

type NoInlineDefinition struct{ Definition, Entry, Part string }

func (f NoInlineDefinition) String() string {
	return fmt.Sprintf("ClusterDefinition %s has no componentDefs entry %s, which the component %s needs.", f.Definition, f.Entry, f.Part)
}

type ReplicasOutOfRange struct {
	Component  *store.Component
	Definition *store.ComponentDefinition
}

func (f ReplicasOutOfRange) String() string {
	return fmt.Sprintf("The component %s would have %s, and ComponentDefinition %s allows from %d to %d.", f.Component.Part(),
		model.Count(int(f.Component.Replicas), "replica"), f.Definition.Name, f.Definition.MinReplicas, f.Definition.MaxReplicas)
}

type NoComponentDefinition struct{ Pattern, Part string }

func (f NoComponentDefinition) String() string {
	return fmt.Sprintf("No ComponentDefinition matches %s, which the component %s needs.", f.Pattern, f.Part)
}

type VersionMalformed struct{ Version, Part string }

func (f VersionMalformed) String() string {
	return fmt.Sprintf("The serviceVersion %q of the component %s is not three numbers, such as 16.4.0.", f.Version, f.Part)
}

type VersionNotInstalled struct{ Part, Version, Pattern string }

func (f VersionNotInstalled) String() string {
	return fmt.Sprintf("The component %s asks for the serviceVersion %s, and no ComponentDefinition that matches %s has it.", f.Part,
		f.Version, f.Pattern)
}

// VersionsInstalled has all of an addon's versions, or those of one Major version.
type VersionsInstalled struct {
	Versions []string
	Major    string
}

func (f VersionsInstalled) String() string {
	switch {
	case len(f.Versions) == 0:
		return ""
	case f.Major != "":
		return "Of version " + f.Major + ", the addon has " + model.List(f.Versions) + "."
	}
	return "The addon has " + model.List(f.Versions) + "."
}
