package lab

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/kb"
)

var line09 = &Line{
	Name: "0.9",
	Detect: func(crds CRDs) bool {
		return crds.Serve(alpha(kb.InstanceSets.Resource)) && !crds.Serve(kb.InstanceSets.Resource)
	},
	Resources: alphaResources(alpha(kb.InstanceSets.Resource)),
	Labels:    alphaLabels,
	Translate: func(object *unstructured.Unstructured) {
		renameShardings(object)
		omitInPlaceFalse(object)
	},
	Lacks: map[string]string{
		rolesScenarios: rolesUnwritten,
		"RebuildHelperRepelledByTheOldPod|KubeBlocksRestoresShards": "does not fill in a shard's name in a rule",
		"RestoreSiblings|KubeBlocksHoldsRestorePodsOpen":            "neither corrects a restored rule nor holds restore pods open",
	},
	Prepare: func(l *Lab) { l.applyDefinitions(storageProviders) },
}

var alphaLabels = map[string]string{kb.LabelOps: "ops.kubeblocks.io/ops-name"}

func alpha(resource schema.GroupVersionResource) schema.GroupVersionResource {
	resource.Version = "v1alpha1"
	return resource
}

// alphaResources is where the releases before 1.0 keep things.
func alphaResources(workloads schema.GroupVersionResource) map[schema.GroupVersionResource]schema.GroupVersionResource {
	apps := alpha(kb.Clusters.Resource).GroupVersion()
	moved := map[schema.GroupVersionResource]schema.GroupVersionResource{kb.InstanceSets.Resource: workloads}
	for _, resource := range []schema.GroupVersionResource{
		kb.Clusters.Resource, kb.Components.Resource, kb.ComponentDefinitions.Resource, kb.OpsRequests.Resource,
	} {
		moved[resource] = apps.WithResource(resource.Resource)
	}
	return moved
}

func renameShardings(object *unstructured.Unstructured) {
	renameInSpec(object, "shardings", "shardingSpecs")
}

// omitInPlaceFalse keeps a request from halting: the manager drops the field, and is told that it may not change it.
func omitInPlaceFalse(object *unstructured.Unstructured) {
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "rebuildFrom")
	items, _ := field.([]any)
	for _, item := range items {
		if from, _ := item.(map[string]any); from["inPlace"] == false {
			delete(from, "inPlace")
		}
	}
}

func renameInSpec(object *unstructured.Unstructured, from, to string) {
	spec, _ := object.Object["spec"].(map[string]any)
	if value, has := spec[from]; has {
		spec[to] = value
		delete(spec, from)
	}
}
