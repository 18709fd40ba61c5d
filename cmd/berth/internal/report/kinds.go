package report

import (
	"slices"
	"strings"

	"github.com/berth/berth/store"
)

// kindNames is how kubectl knows a kind.
type kindNames struct {
	kind store.Kind
	// resource is unambiguous where other projects have a kind of the same name.
	resource string
	aliases  []string
	// nameable kinds can be given as KIND/NAME.
	nameable, clusterScoped bool
}

var kinds = []kindNames{
	{kind: store.KindNode, resource: "nodes", clusterScoped: true},
	{kind: store.KindNamespace, resource: "namespaces", clusterScoped: true},
	{kind: store.KindPod, resource: "pods", aliases: []string{"po"}, nameable: true},
	{kind: store.KindJob, resource: "jobs", nameable: true},
	{kind: store.KindClaim, resource: "pvc"},
	{kind: store.KindVolume, resource: "pv", clusterScoped: true},
	{kind: store.KindStorageClass, resource: "storageclasses", clusterScoped: true},
	{kind: store.KindCSIDriver, resource: "csidrivers", clusterScoped: true},
	{kind: store.KindCSINode, resource: "csinodes", clusterScoped: true},
	{kind: store.KindCapacity, resource: "csistoragecapacities"},
	{kind: store.KindAttachment, resource: "volumeattachments", clusterScoped: true},
	{kind: store.KindCluster, resource: "clusters.apps.kubeblocks.io", nameable: true},
	{kind: store.KindComponent, resource: "components.apps.kubeblocks.io"},
	{kind: store.KindWorkload, resource: "instancesets", aliases: []string{"its"}, nameable: true},
	{kind: store.KindRequest, resource: "opsrequests", aliases: []string{"ops"}, nameable: true},
	{kind: store.KindBackup, resource: "backups.dataprotection.kubeblocks.io", nameable: true},
	{kind: store.KindBackupRepo, resource: "backuprepos", nameable: true, clusterScoped: true},
	{kind: store.KindRestore, resource: "restores.dataprotection.kubeblocks.io", nameable: true},
	{kind: store.KindAddon, resource: "addons.extensions.kubeblocks.io", nameable: true, clusterScoped: true},
}

func (k kindNames) singular() string { return strings.ToLower(string(k.kind)) }

// NameableKinds lists the words for KIND in KIND/NAME.
func NameableKinds() []string {
	var words []string
	for _, k := range kinds {
		if k.nameable {
			words = append(words, k.singular())
		}
	}
	slices.Sort(words)
	return words
}

// KindNamed reads KIND as kubectl does: singular, plural or short, in any case, with or without its group.
func KindNamed(word string) (store.Kind, bool) {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range kinds {
		if k.nameable && (word == k.singular() || word == k.singular()+"s" || slices.Contains(k.aliases, word)) {
			return k.kind, true
		}
	}
	return "", false
}

// Namespaced reports whether the objects of a kind live in namespaces.
func Namespaced(kind store.Kind) bool {
	return slices.ContainsFunc(kinds, func(k kindNames) bool { return k.kind == kind && !k.clusterScoped })
}
