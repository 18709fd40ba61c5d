package wording

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const NoParts Fixed = "The Cluster has no componentSpecs and no shardings."
const UseCredentialsForDefinitions Fixed = "Use credentials that may list KubeBlocks's definitions, or a new dump that was taken with " +
	"such credentials."
const RoomToGrowUnseen Fixed = "berth cannot see whether the storage system has room for the larger volumes."
const ServesOnlyOldAPI Fixed = "The manifest is for apps.kubeblocks.io/v1, and this KubeBlocks serves only v1alpha1."
const WriteForV1 Fixed = "From 1.0 KubeBlocks converts nothing unless its conversion webhook was switched on, which berth cannot see. " +
	"Write the Cluster for apps.kubeblocks.io/v1, with clusterDef, componentDef and shardings."
const OldFieldsUncompared Fixed = "The Cluster is written for v1alpha1. This KubeBlocks keeps only the fields that v1 has too, and berth " +
	"has not compared them all."
const DefinitionsMixed Fixed = "Some of the componentSpecs have a componentDef and some have none, which the API server refuses."
const DefineAllOrNone Fixed = "Give one to all of them, or to none."
const NeedsOldControllers Fixed = "Nothing happens unless the controllers of 0.9 are still running. `kbcli cluster upgrade-to-v1` " +
	"converts a Cluster."

func quantity(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }

type SpecUnmodelled struct {
	Fields []string
	Part   string
}

func (f SpecUnmodelled) String() string {
	return fmt.Sprintf("berth does not work out what %s does to the pods of %s.", model.List(f.Fields), f.Part)
}

type TemplatesExceedReplicas struct {
	Part                string
	Templated, Replicas int32
}

func (f TemplatesExceedReplicas) String() string {
	return fmt.Sprintf("The instance templates of %s have %d replicas, and the component has only %d.", f.Part, f.Templated, f.Replicas)
}

type DefinitionUnmodelled struct {
	Fields     []string
	Definition *store.ComponentDefinition
}

func (f DefinitionUnmodelled) String() string {
	return fmt.Sprintf("berth does not work out what %s in ComponentDefinition %s does to a pod.", model.List(f.Fields), f.Definition.Name)
}

type DefinitionAmbiguous struct{ Pattern string }

func (f DefinitionAmbiguous) String() string {
	return fmt.Sprintf("Several ComponentDefinitions match %s, and their pods differ.", f.Pattern)
}

type GiveFullDefinitionName struct{ Part string }

func (f GiveFullDefinitionName) String() string {
	return fmt.Sprintf("Give the component %s the full name of one as its componentDef.", f.Part)
}

type PodsUnknown struct{ Part string }

func (f PodsUnknown) String() string {
	return fmt.Sprintf("berth sees no ComponentDefinition for %s and no pod like its own, so it does not know their other containers and "+
		"ports.", f.Part)
}

type ClaimUsedAgain struct{ Claim *store.Claim }

func (f ClaimUsedAgain) String() string {
	return fmt.Sprintf("The claim %s is left from an earlier cluster of this name, and KubeBlocks uses it again without wiping it.",
		f.Claim.Name)
}

type NoDefaultClass struct{ Volume, Part string }

func (f NoDefaultClass) String() string {
	return fmt.Sprintf("The volume %s of %s names no StorageClass, and none is the default. berth does not check whether volumes that were "+
		"made by hand match it.", f.Volume, f.Part)
}

type CannotShrink struct {
	Volume          string
	Capacity, Bytes int64
}

func (f CannotShrink) String() string {
	return fmt.Sprintf("The volume %s has %s, and cannot shrink to %s.", f.Volume, quantity(f.Capacity), quantity(f.Bytes))
}

type ExpansionUnseen struct{ Class string }

func (f ExpansionUnseen) String() string {
	return fmt.Sprintf("The dump does not show that the StorageClass %s allows expansion.", f.Class)
}

type CannotGrow struct {
	Volume, Class string
	Bytes         int64
}

func (f CannotGrow) String() string {
	return fmt.Sprintf("The volume %s cannot grow to %s, because its StorageClass %s does not allow expansion.", f.Volume, quantity(f.Bytes),
		f.Class)
}

type RestoreHasBegun struct{ Cluster *store.Cluster }

func (f RestoreHasBegun) String() string {
	return fmt.Sprintf("The restore of Cluster %s has begun already.", f.Cluster.Name)
}

type SeeExplainCluster struct{ Cluster *store.Cluster }

func (f SeeExplainCluster) String() string {
	return fmt.Sprintf("`berth explain cluster/%s` says how it is getting on.", f.Cluster.Name)
}

// DataOnNoClaim has no Volumes if the component has no claims at all.
type DataOnNoClaim struct {
	Part    string
	Volumes []string
}

func (f DataOnNoClaim) String() string {
	const lost = "so its data goes with its pods: a pod that is deleted, evicted or restarted by a request comes back empty."
	if len(f.Volumes) == 0 {
		return fmt.Sprintf("The component %s has no volumeClaimTemplates, %s", f.Part, lost)
	}
	return fmt.Sprintf("The component %s keeps its data in the volume %s and has no volumeClaimTemplate of that name, %s", f.Part,
		model.List(f.Volumes), lost)
}

type OldFieldsDropped struct{ Fields []string }

func (f OldFieldsDropped) String() string {
	return fmt.Sprintf("The Cluster is written for v1alpha1, and this KubeBlocks drops its %s.", model.List(f.Fields))
}

type RequestOverLimit struct{ Part, Resource string }

func (f RequestOverLimit) String() string {
	return fmt.Sprintf("The component %s would request more %s than its limit, which no pod may.", f.Part, f.Resource)
}

type LeftToOldControllers struct{ Object store.Key }

func (f LeftToOldControllers) String() string {
	return fmt.Sprintf("%s has the annotation %s set to v1alpha1, so KubeBlocks 1.0 and later ignore the Cluster.", f.Object,
		store.AnnotationAPI)
}

type FieldImmutable struct {
	Cluster         *store.Cluster
	Field, From, To string
}

func (f FieldImmutable) String() string {
	return fmt.Sprintf("Cluster %s has the %s %s, which cannot be changed to %s.", f.Cluster.Name, f.Field, f.From, f.To)
}
