package standin

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const crdTemplate = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  names: {kind: %[4]s, plural: %[1]s}
  scope: %[5]s
  versions:
  - name: %[3]s
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns: [{name: Status, type: string, jsonPath: .status.phase}]
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// CRDs defines the kinds of KubeBlocks 1.0 that the scenarios use. They accept any field.
func CRDs() []*unstructured.Unstructured {
	const namespaced, global = "Namespaced", "Cluster"
	return []*unstructured.Unstructured{
		define(kb.ComponentDefinitions, global),
		define(kb.ClusterDefinitions, global),
		define(kb.Clusters, namespaced),
		define(kb.Components, namespaced),
		define(kb.InstanceSets, namespaced),
		define(kb.OpsRequests, namespaced),
		define(kb.ActionSets, global),
		define(kb.BackupPolicies, namespaced),
		define(kb.BackupRepos, global),
		define(kb.Backups, namespaced),
		define(kb.Restores, namespaced),
		define(kb.Addons, global),
		crd(kb.Backups.Resource.GroupVersion().WithResource("storageproviders"), "StorageProvider", global),
	}
}

// OpenClusterCRD is OpenCRD for a kind that has no namespace.
func OpenClusterCRD(resource schema.GroupVersionResource, kind string) *unstructured.Unstructured {
	return crd(resource, kind, "Cluster")
}

// OpenCRD defines a kind that accepts any field.
func OpenCRD(resource schema.GroupVersionResource, kind string) *unstructured.Unstructured {
	return crd(resource, kind, "Namespaced")
}

func define[T any](kind kube.Kind[T], scope string) *unstructured.Unstructured {
	return crd(kind.Resource, kind.Name, scope)
}

func crd(r schema.GroupVersionResource, kind, scope string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(fmt.Appendf(nil, crdTemplate, r.Resource, r.Group, r.Version, kind, scope), object); err != nil {
		panic(err) // The template is constant.
	}
	return object
}
