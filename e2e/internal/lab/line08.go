package lab

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/e2e/internal/kb"
)

// stateMachines became InstanceSets in 0.9.
var stateMachines = alpha(kb.InstanceSets.Resource).GroupVersion().WithResource("replicatedstatemachines")

// line08 has no schedulingPolicy, and no force or inPlace in a request: the API server drops them.
var line08 = &Line{
	Name:      "0.8",
	Detect:    func(crds CRDs) bool { return crds.Serve(stateMachines) },
	Resources: alphaResources(stateMachines),
	Labels:    alphaLabels,
	Translate: func(object *unstructured.Unstructured) {
		renameShardings(object)
		renameInSpec(object, "clusterName", "clusterRef")
		renameInSpec(object, "restore", "restoreSpec")
		if object.GetKind() == kb.Clusters.Name {
			referToClusterDefinition(object)
		}
	},
	Lacks: map[string]string{
		rolesScenarios: rolesUnwritten,
		"^Test(Restore|Rebuil|Pin|KubeBlocks|Healthy|DryRun)": "has no schedulingPolicy, no pin, and no forced rebuild",
	},
	Prepare: func(l *Lab) {
		l.Apply(clusterDefinition)
		l.applyDefinitions(strings.ReplaceAll(storageProviders, "dataprotection.kubeblocks.io", "storage.kubeblocks.io"))
	},
}

// referToClusterDefinition is needed for a rebuild, which 0.8 cannot do from a ComponentDefinition.
func referToClusterDefinition(cluster *unstructured.Unstructured) {
	spec, _ := cluster.Object["spec"].(map[string]any)
	spec["clusterDefinitionRef"] = "legacy"
	components, _ := spec["componentSpecs"].([]any)
	for _, item := range components {
		component, _ := item.(map[string]any)
		component["componentDefRef"] = Component
		delete(component, "componentDef")
	}
}

const clusterDefinition = `
apiVersion: apps.kubeblocks.io/v1alpha1
kind: ClusterDefinition
metadata: {name: legacy}
spec:
  connectionCredential: {username: admin, password: lab}
  componentDefs:
  - name: db
    workloadType: Stateful
    volumeTypes: [{name: data, type: data}]
    podSpec:
      containers:
      - name: db
        image: db
        ports: [{name: db, containerPort: 3306}]
        volumeMounts: [{name: data, mountPath: /data}]
`
