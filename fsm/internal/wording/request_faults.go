package wording

import (
	"cmp"
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const NoClusterName Fixed = "The request has no clusterName."
const GiveAnotherName Fixed = "Give this one another name."
const NoRestoreSpec Fixed = "The request has no spec.restore."
const RestoreByManifest Fixed = "Restore it with a Cluster manifest instead."
const ForceOverrides Fixed = "spec.force overrides that."
const StoppedSizeUnread Fixed = "This release of KubeBlocks keeps the size of a stopped cluster where berth does not read it."
const ShardsBesideReplicas Fixed = "it has shards beside scaleIn or scaleOut"
const NamesShardInstances Fixed = "it names instances of a sharding"
const ShardingFromBackup Fixed = "a sharding cannot be scaled out from a Backup"
const NamesTooManyInstances Fixed = "it names more instances than its replicaChanges"
const OfflineAndOnline Fixed = "it takes one instance both offline and online"

type ItHas struct{ Names []string }

func (f ItHas) String() string { return "It has " + model.List(f.Names) + "." }

// What a component may lack.
const (
	APod               Fixed = "pod"
	AnInstance         Fixed = "instance"
	AnInstanceTemplate Fixed = "instance template"
	AClaimTemplate     Fixed = "volumeClaimTemplate"
)

type PartLacks struct {
	Part, Name string
	Kind       Fixed
}

func (f PartLacks) String() string {
	return fmt.Sprintf("The component %s has no %s %s.", f.Part, f.Kind, f.Name)
}

type RequestExists struct{ Request *store.Request }

func (f RequestExists) String() string {
	return fmt.Sprintf("OpsRequest %s exists already, and KubeBlocks does not run a request twice.", f.Request.Name)
}

type ClusterBeingDeleted struct{ Cluster *store.Cluster }

func (f ClusterBeingDeleted) String() string {
	return fmt.Sprintf("Cluster %s is being deleted.", f.Cluster.Name)
}

type RestoreTargetExists struct{ Cluster string }

func (f RestoreTargetExists) String() string {
	return fmt.Sprintf("Cluster %s exists already, and a restore makes a new one.", f.Cluster)
}

type BackupLacksSpec struct{ Backup *store.Backup }

func (f BackupLacksSpec) String() string {
	return fmt.Sprintf("Backup %s holds no copy of its Cluster's spec, which a request needs.", f.Backup.Name)
}

type NothingForType struct{ Type string }

func (f NothingForType) String() string {
	return fmt.Sprintf("The request is of type %s, and its spec has nothing for that type.", f.Type)
}

type NoSuchPart struct {
	Cluster *store.Cluster
	Part    string
}

func (f NoSuchPart) String() string {
	return fmt.Sprintf("Cluster %s has no component %s.", f.Cluster.Name, f.Part)
}

type ScalesOnlyStarted struct{ Cluster *store.Cluster }

func (f ScalesOnlyStarted) String() string {
	return fmt.Sprintf("Cluster %s is %s, and KubeBlocks scales only a cluster that has been started.", f.Cluster.Name, f.Cluster.Phase)
}

type WouldQueue struct{ Ahead []string }

func (f WouldQueue) String() string {
	return fmt.Sprintf("The request would wait for OpsRequest %s, which may change what it finds.", model.List(f.Ahead))
}

type PhaseBarsRequest struct {
	Cluster *store.Cluster
	Type    string
	Phases  []string
}

func (f PhaseBarsRequest) String() string {
	return fmt.Sprintf("Cluster %s is %s, and KubeBlocks takes a request of the type %s only when it is %s.", f.Cluster.Name,
		cmp.Or(f.Cluster.Phase, "New"), f.Type, model.AnyOf(f.Phases))
}

type GrowsOnlyMounted struct{ Cluster *store.Cluster }

func (f GrowsOnlyMounted) String() string {
	return fmt.Sprintf("Cluster %s is stopped, and most volumes finish growing only once a pod mounts them.", f.Cluster.Name)
}

type TemplateExists struct{ Name string }

func (f TemplateExists) String() string {
	return "the instance template " + f.Name + " exists already"
}

type ScalingRefused struct {
	Part string
	Why  model.Phrase
}

func (f ScalingRefused) String() string {
	return fmt.Sprintf("KubeBlocks refuses the scaling of %s, because %s.", f.Part, f.Why)
}

type ShardsMisplaced struct {
	Part   string
	Shards int32
}

func (f ShardsMisplaced) String() string {
	return fmt.Sprintf("The request gives %s %d shards, but only a sharding has any, and it has at least one.", f.Part, f.Shards)
}

type NotOffline struct{ Instance string }

func (f NotOffline) String() string {
	return fmt.Sprintf("The instance %s is not offline.", f.Instance)
}

type RemovesTooMany struct{ Part string }

func (f RemovesTooMany) String() string {
	return fmt.Sprintf("The request removes more replicas than %s has.", f.Part)
}
