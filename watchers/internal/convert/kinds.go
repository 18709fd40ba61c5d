package convert

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// conversions has one row for each kind that store declares.
var conversions = map[store.Kind]conversion{
	store.KindNode:         builtIn((*Converter).node, nodeFields),
	store.KindNamespace:    builtIn((*Converter).namespace, fields{}),
	store.KindPod:          builtIn((*Converter).pod, podFields),
	store.KindJob:          builtIn((*Converter).job, jobFields),
	store.KindClaim:        builtIn((*Converter).claim, claimFields),
	store.KindVolume:       builtIn((*Converter).volume, volumeFields),
	store.KindStorageClass: builtIn((*Converter).storageClass, storageClassFields),
	store.KindCSIDriver:    builtIn((*Converter).driver, driverFields),
	store.KindCSINode:      builtIn((*Converter).csiNode, csiNodeFields),
	store.KindCapacity:     builtIn((*Converter).capacity, capacityFields),
	store.KindAttachment:   builtIn((*Converter).attachment, attachmentFields),
	store.KindEvent:        builtIn((*Converter).event, eventFields),
	store.KindBudget:       builtIn((*Converter).budget, budgetFields),
	store.KindNodeClaim:    custom((*nodeClaimObject).fact),
	store.KindCluster:      custom((*clusterObject).fact),
	store.KindComponent:    custom((*componentObject).fact),
	store.KindWorkload:     custom((*workloadObject).fact),
	store.KindRequest:      custom((*requestObject).fact),
	store.KindBackup:       custom((*backupObject).fact),
	store.KindBackupRepo:   custom((*repoObject).fact),
	store.KindRestore:      custom((*restoreObject).fact),
	store.KindAddon:        custom((*addonObject).fact),

	store.KindComponentDefinition: custom((*componentDefinitionObject).fact),
	store.KindClusterDefinition:   custom((*clusterDefinitionObject).fact),
	store.KindShardingDefinition:  custom((*shardingDefinitionObject).fact),
	store.KindSidecarDefinition:   custom((*sidecarDefinitionObject).fact),
	store.KindComponentVersion:    custom((*componentVersionObject).fact),
	store.KindParameter:           custom((*parameterObject).fact),
	store.KindActionSet:           custom((*actionSetObject).fact),
}

type conversion struct {
	// shape is the type that an object is decoded into, and fact takes a pointer to one.
	shape reflect.Type
	fact  func(c *Converter, object any) (store.Fact, error)
	// dumped is what a dump holds of the object beside its metadata.
	dumped rule
}

func builtIn[Object any, F store.Fact](fact func(*Converter, *Object) F, dumped fields) conversion {
	return conversion{
		dumped: dumped,
		shape:  reflect.TypeFor[Object](),
		fact:   func(c *Converter, object any) (store.Fact, error) { return fact(c, object.(*Object)), nil },
	}
}

// custom takes a shape that holds the part of a KubeBlocks object which berth reads, and that fits every version.
func custom[Shape any](fact func(*Shape) (store.Fact, error)) conversion {
	return conversion{
		dumped: fieldsOf(reflect.TypeFor[Shape]()),
		shape:  reflect.TypeFor[Shape](),
		fact: func(_ *Converter, object any) (store.Fact, error) {
			made, err := fact(object.(*Shape))
			if err != nil {
				return nil, err
			}
			return detached(made, store.Blank(made.Kind())), nil
		},
	}
}

// SpecOf returns the declaration of a kind. It checks the group too: other projects also have a Cluster and a Backup.
func SpecOf(name schema.GroupKind) (spec store.KindSpec, kept bool) {
	spec = store.Kind(name.Kind).Spec()
	return spec, slices.Contains(spec.Groups, name.Group)
}
