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
	},
	Prepare: func(l *Lab) {
		l.applyDefinitions(strings.ReplaceAll(storageProviders, "dataprotection.kubeblocks.io", "storage.kubeblocks.io"))
	},
}
