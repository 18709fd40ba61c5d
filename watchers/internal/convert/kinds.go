package convert

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// conversions has one row for each kind that store declares.
var conversions = map[store.Kind]conversion{
	store.KindNode:         builtIn((*Converter).node),
	store.KindNamespace:    builtIn((*Converter).namespace),
	store.KindPod:          builtIn((*Converter).pod),
	store.KindJob:          builtIn((*Converter).job),
	store.KindClaim:        builtIn((*Converter).claim),
	store.KindVolume:       builtIn((*Converter).volume),
	store.KindStorageClass: builtIn((*Converter).storageClass),
	store.KindCSIDriver:    builtIn((*Converter).driver),
	store.KindCSINode:      builtIn((*Converter).csiNode),
	store.KindCapacity:     builtIn((*Converter).capacity),
	store.KindAttachment:   builtIn((*Converter).attachment),
	store.KindEvent:        builtIn((*Converter).event),
	store.KindCluster:      custom((*clusterObject).fact),
	store.KindComponent:    custom((*componentObject).fact),
	store.KindWorkload:     custom((*workloadObject).fact),
	store.KindRequest:      custom((*requestObject).fact),
	store.KindBackup:       custom((*backupObject).fact),
	store.KindBackupRepo:   custom((*repoObject).fact),
	store.KindRestore:      custom((*restoreObject).fact),
	store.KindAddon:        custom((*addonObject).fact),
}

type conversion struct {
	// shape is the type that an object is decoded into, and fact takes a pointer to one.
	shape reflect.Type
	fact  func(c *Converter, object any) (store.Fact, error)
}

func builtIn[Object any, F store.Fact](fact func(*Converter, *Object) F) conversion {
	return conversion{
		shape: reflect.TypeFor[Object](),
		fact:  func(c *Converter, object any) (store.Fact, error) { return fact(c, object.(*Object)), nil },
	}
}

// custom takes a shape that holds the part of a KubeBlocks object which berth reads, and that fits every version.
func custom[Shape any](fact func(*Shape) (store.Fact, error)) conversion {
	return conversion{
		shape: reflect.TypeFor[Shape](),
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
