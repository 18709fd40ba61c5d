package actions

import (
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type right = authorizationv1.ResourceAttributes

var (
	deletePods = right{Verb: "delete", Resource: "pods"}

	// ledgerRights let every repair count its attempts. They also cover the rewrite of a Cluster and the pins.
	ledgerRights = []right{
		{Verb: "patch", Group: "apps.kubeblocks.io", Resource: "clusters"},
		{Verb: "patch", Group: "apps.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "patch", Group: "operations.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "patch", Group: "workloads.kubeblocks.io", Resource: "instancesets"},
		{Verb: "patch", Group: "dataprotection.kubeblocks.io", Resource: "backups"},
		{Verb: "patch", Group: "dataprotection.kubeblocks.io", Resource: "backuprepos"},
		{Verb: "patch", Group: "extensions.kubeblocks.io", Resource: "addons"},
	}

	// A WebSocket asks for get, and from Kubernetes 1.35 on for create too.
	execRights = []right{{Verb: "create", Resource: "pods", Subresource: "exec"}, {Verb: "get", Resource: "pods", Subresource: "exec"}}
	// moveRights also let the daemon finish a move that a person began.
	moveRights = []right{
		deletePods,
		{Verb: "patch", Resource: "persistentvolumes"},
		{Verb: "patch", Group: "workloads.kubeblocks.io", Resource: "instancesets"},
		{Verb: "patch", Group: "apps.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "patch", Group: "operations.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "patch", Group: "apps.kubeblocks.io", Resource: "clusters"},
		{Verb: "create", Group: "apps.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "create", Group: "operations.kubeblocks.io", Resource: "opsrequests"},
		{Verb: "create", Group: "dataprotection.kubeblocks.io", Resource: "backups"},
	}
	budgetRights = []right{
		{Verb: "create", Group: "policy", Resource: "poddisruptionbudgets"},
		{Verb: "update", Group: "policy", Resource: "poddisruptionbudgets"},
		{Verb: "delete", Group: "policy", Resource: "poddisruptionbudgets"},
	}

	rightsOf = map[model.Repair][]right{
		model.Place:    {{Verb: "create", Resource: "pods", Subresource: "binding"}, {Verb: "patch", Resource: "persistentvolumeclaims"}},
		model.Rewrite:  {{Verb: "delete", Group: "dataprotection.kubeblocks.io", Resource: "restores"}, deletePods},
		model.Repin:    {deletePods},
		model.Tolerate: {{Verb: "patch", Resource: "pods"}},
		model.Replace:  {deletePods, {Verb: "create", Resource: "pods"}},
	}
)

// Rights lists the writes that the settings can lead to. A right is for all namespaces, unless the settings name some.
func Rights(settings model.Settings) []authorizationv1.ResourceAttributes {
	everywhere := rightsAnywhere(settings)
	if len(settings.Namespaces) == 0 {
		return everywhere
	}
	var rights []right
	for _, r := range everywhere {
		namespaces := slices.Clone(settings.Namespaces)
		switch r.Resource {
		case "addons", "backuprepos", "persistentvolumes":
			namespaces = []string{metav1.NamespaceNone}
		case "events": // those of addons and repositories go there
			namespaces = append(namespaces, metav1.NamespaceDefault)
		}
		slices.Sort(namespaces)
		for _, r.Namespace = range slices.Compact(namespaces) {
			rights = append(rights, r)
		}
	}
	return rights
}

func rightsAnywhere(settings model.Settings) []right {
	rights := []right{{Verb: "create", Resource: "events"}}
	if settings.DryRun {
		return rights
	}
	need := func(more ...right) {
		for _, r := range more {
			if !slices.Contains(rights, r) {
				rights = append(rights, r)
			}
		}
	}
	for _, repair := range model.Repairs() {
		if slices.Contains(settings.Disabled, repair) {
			continue
		}
		need(slices.Concat(ledgerRights, rightsOf[repair])...)
		if repair == model.Repin && settings.MoveStarted {
			need(right{Verb: "create", Resource: "pods", Subresource: "eviction"})
			need(execRights...)
		}
	}
	if settings.RecoverAfter > 0 || settings.OnDrain != store.DrainOff {
		need(slices.Concat(moveRights, execRights)...)
	}
	if settings.OnDrain != store.DrainOff {
		need(budgetRights...)
	}
	return rights
}
