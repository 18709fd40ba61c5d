package store

import (
	"slices"
	"strings"
)

// Kind is the Kubernetes kind that a fact was made from.
type Kind string

// The kinds of fact.
const (
	KindNamespace    Kind = "Namespace"
	KindNode         Kind = "Node"
	KindPod          Kind = "Pod"
	KindJob          Kind = "Job"
	KindClaim        Kind = "PersistentVolumeClaim"
	KindVolume       Kind = "PersistentVolume"
	KindStorageClass Kind = "StorageClass"
	KindCSIDriver    Kind = "CSIDriver"
	KindCSINode      Kind = "CSINode"
	KindCapacity     Kind = "CSIStorageCapacity"
	KindAttachment   Kind = "VolumeAttachment"
	KindCluster      Kind = "Cluster"
	KindComponent    Kind = "Component"
	KindWorkload     Kind = "InstanceSet"
	KindRequest      Kind = "OpsRequest"
	KindBackup       Kind = "Backup"
	KindBackupRepo   Kind = "BackupRepo"
	KindRestore      Kind = "Restore"
	KindAddon        Kind = "Addon"
	KindEvent        Kind = "Event"
	KindBudget       Kind = "PodDisruptionBudget"
	KindNodeClaim    Kind = "NodeClaim"

	KindComponentDefinition Kind = "ComponentDefinition"
	KindClusterDefinition   Kind = "ClusterDefinition"
	KindShardingDefinition  Kind = "ShardingDefinition"
	KindSidecarDefinition   Kind = "SidecarDefinition"
	KindComponentVersion    Kind = "ComponentVersion"
	KindActionSet           Kind = "ActionSet"
	KindParameter           Kind = "Parameter"
)

// declared is the one list of kinds. The tables, the informers, the rights and the command line all follow from it.
// Beside its row, a kind needs only its fact, and a converter in watchers.
var declared = []KindSpec{
	declare[Node]("nodes", core, fetched|nameable, "no"),
	declare[Namespace]("namespaces", core, fetched),
	declare[Pod]("pods", core, namespaced|fetched|nameable, "po"),
	declare[Job]("jobs", []string{"batch"}, namespaced|fetched|nameable),
	declare[Claim]("persistentvolumeclaims", core, namespaced|fetched),
	declare[Volume]("persistentvolumes", core, 0),
	declare[StorageClass]("storageclasses", storage, 0),
	declare[CSIDriver]("csidrivers", storage, 0),
	declare[CSINode]("csinodes", storage, 0),
	declare[Capacity]("csistoragecapacities", storage, namespaced),
	declare[Attachment]("volumeattachments", storage, 0),
	declare[Cluster]("clusters", apps, namespaced|fetched|nameable),
	declare[Component]("components", apps, namespaced|fetched),
	declare[Workload]("instancesets", []string{"workloads.kubeblocks.io"}, namespaced|fetched|nameable, "its"),
	declare[Request]("opsrequests", []string{"operations.kubeblocks.io", "apps.kubeblocks.io"}, namespaced|fetched|nameable, "ops"),
	declare[Backup]("backups", dataProtection, namespaced|fetched|nameable),
	declare[BackupRepo]("backuprepos", dataProtection, fetched|nameable),
	declare[Restore]("restores", dataProtection, namespaced|fetched|nameable),
	declare[Addon]("addons", []string{"extensions.kubeblocks.io"}, fetched|nameable),
	declare[ComponentDefinition]("componentdefinitions", apps, optional),
	declare[ClusterDefinition]("clusterdefinitions", apps, optional),
	declare[ShardingDefinition]("shardingdefinitions", apps, optional),
	declare[SidecarDefinition]("sidecardefinitions", apps, optional),
	declare[ComponentVersion]("componentversions", apps, optional),
	declare[ActionSet]("actionsets", dataProtection, optional),
	declare[Budget]("poddisruptionbudgets", []string{"policy"}, namespaced|fetched|optional|forDrains),
	declare[NodeClaim]("nodeclaims", []string{"karpenter.sh"}, optional|forDrains),
	declare[Parameter]("parameters", []string{"parameters.kubeblocks.io"}, namespaced|optional),
	declare[Event]("events", core, namespaced|optional),
}

var (
	core           = []string{""}
	storage        = []string{"storage.k8s.io"}
	apps           = []string{"apps.kubeblocks.io"}
	dataProtection = []string{"dataprotection.kubeblocks.io"}
)

// KindSpec says where the API server keeps a kind, and how berth uses it. Its slices are shared, and must not be changed.
type KindSpec struct {
	Kind     Kind
	Resource string
	// Groups is in order of preference. Only OpsRequest has two: it moved in KubeBlocks 1.0.
	Groups     []string
	ShortNames []string
	Namespaced bool
	// Custom kinds are KubeBlocks's, or Karpenter's: they may be absent, and their version varies.
	Custom bool
	// Fetched kinds are read one object at a time just before a write.
	Fetched bool
	// Nameable kinds can be the subject of a command.
	Nameable bool
	// Optional kinds are evidence that berth can do without.
	Optional bool
	// ForDrains kinds are optional ones that the daemon is given the right to read only with --on-drain.
	ForDrains bool

	blank func() Fact
}

type usage uint8

const (
	namespaced usage = 1 << iota
	fetched
	nameable
	optional
	forDrains
)

func declare[T any, F interface {
	*T
	Fact
}](resource string, groups []string, use usage, shortNames ...string) KindSpec {
	return KindSpec{
		Kind: F(nil).Kind(), Resource: resource, Groups: groups, ShortNames: shortNames,
		Custom:     strings.HasSuffix(groups[0], ".kubeblocks.io") || groups[0] == "karpenter.sh",
		Namespaced: use&namespaced != 0,
		Fetched:    use&fetched != 0,
		Nameable:   use&nameable != 0,
		Optional:   use&optional != 0,
		ForDrains:  use&forDrains != 0,
		blank:      func() Fact { return F(new(T)) },
	}
}

var specsByKind = func() map[Kind]*KindSpec {
	specs := map[Kind]*KindSpec{}
	for i := range declared {
		specs[declared[i].Kind] = &declared[i]
	}
	return specs
}()

// Kinds lists the kinds that berth keeps.
func Kinds() []KindSpec { return slices.Clone(declared) }

// Spec returns the declaration of a kind, or the zero KindSpec for one that berth does not keep.
func (k Kind) Spec() KindSpec {
	if k.kept() {
		return *specsByKind[k]
	}
	return KindSpec{}
}

func (k Kind) kept() bool { return specsByKind[k] != nil }

// Blank returns an empty fact of a kind to decode into, or nil for a kind that berth does not keep.
func Blank(kind Kind) Fact {
	if !kind.kept() {
		return nil
	}
	return specsByKind[kind].blank()
}
