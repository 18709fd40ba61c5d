// Package watchers turns Kubernetes objects into facts: from informers, from live reads and from dumps.
// It is the only package that knows the versions of KubeBlocks's API.
package watchers

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/store"
)

// keptKind says where the API server keeps a kind.
type keptKind struct {
	kind     store.Kind
	resource string
	// groups is in order of preference. Only OpsRequest has two: it moved in KubeBlocks 1.0.
	groups []string
	traits trait
}

type trait uint8

const (
	namespaced trait = 1 << iota
	// custom kinds are KubeBlocks's: they may be absent, and their version varies.
	custom
	// fetched kinds are read one at a time just before a write.
	fetched
)

func (k keptKind) is(t trait) bool { return k.traits&t != 0 }

var (
	coreGroup       = []string{""}
	storageGroup    = []string{"storage.k8s.io"}
	appsGroup       = []string{"apps.kubeblocks.io"}
	protectionGroup = []string{"dataprotection.kubeblocks.io"}
)

var keptKinds = []keptKind{
	{store.KindNamespace, "namespaces", coreGroup, fetched},
	{store.KindNode, "nodes", coreGroup, fetched},
	{store.KindPod, "pods", coreGroup, namespaced | fetched},
	{store.KindJob, "jobs", []string{"batch"}, namespaced | fetched},
	{store.KindClaim, "persistentvolumeclaims", coreGroup, namespaced | fetched},
	{store.KindVolume, "persistentvolumes", coreGroup, 0},
	{store.KindStorageClass, "storageclasses", storageGroup, 0},
	{store.KindCSIDriver, "csidrivers", storageGroup, 0},
	{store.KindCSINode, "csinodes", storageGroup, 0},
	{store.KindCapacity, "csistoragecapacities", storageGroup, namespaced},
	{store.KindAttachment, "volumeattachments", storageGroup, 0},
	{store.KindCluster, "clusters", appsGroup, custom | namespaced | fetched},
	{store.KindComponent, "components", appsGroup, custom | namespaced | fetched},
	{store.KindWorkload, "instancesets", []string{"workloads.kubeblocks.io"}, custom | namespaced | fetched},
	{store.KindRequest, "opsrequests", []string{"operations.kubeblocks.io", "apps.kubeblocks.io"}, custom | namespaced | fetched},
	{store.KindBackup, "backups", protectionGroup, custom | namespaced | fetched},
	{store.KindBackupRepo, "backuprepos", protectionGroup, custom | fetched},
	{store.KindRestore, "restores", protectionGroup, custom | namespaced | fetched},
	{store.KindAddon, "addons", []string{"extensions.kubeblocks.io"}, custom | fetched},
}

// knownVersions is in order of preference. KubeBlocks 1.0 serves both with conversion off, and only v1 is whole.
var knownVersions = []string{"v1", "v1alpha1"}

var definitionResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

func keptKindOf(kind store.Kind) (keptKind, bool) {
	for _, kept := range keptKinds {
		if kept.kind == kind {
			return kept, true
		}
	}
	return keptKind{}, false
}

// keptKindIn checks the group too: other projects also have kinds named Cluster, Backup and Restore.
func keptKindIn(name schema.GroupKind) (keptKind, bool) {
	kept, known := keptKindOf(store.Kind(name.Kind))
	return kept, known && slices.Contains(kept.groups, name.Group)
}

// candidates lists the resources that may serve the kind, best first. A built-in kind is served by its first.
func (k keptKind) candidates() []schema.GroupVersionResource {
	var resources []schema.GroupVersionResource
	for _, group := range k.groups {
		for _, version := range knownVersions {
			resources = append(resources, schema.GroupVersionResource{Group: group, Version: version, Resource: k.resource})
		}
	}
	return resources
}

// Rights lists what Run, Get and List need to be allowed, in all namespaces.
func Rights() []authorizationv1.ResourceAttributes {
	var rights []authorizationv1.ResourceAttributes
	grant := func(group, resource, name string, verbs ...string) {
		for _, verb := range verbs {
			rights = append(rights, authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Name: name})
		}
	}
	for _, kept := range keptKinds {
		for _, group := range kept.groups {
			if kept.is(fetched) {
				grant(group, kept.resource, "", "get")
			}
			grant(group, kept.resource, "", "list", "watch")
			if kept.is(custom) {
				grant(definitionResource.Group, definitionResource.Resource, kept.resource+"."+group, "list", "watch")
			}
		}
	}
	return rights
}
