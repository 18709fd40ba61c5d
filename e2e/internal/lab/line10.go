package lab

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

var line10 = &Line{
	Name: "1.0",
	Detect: func(crds CRDs) bool {
		instances := kb.InstanceSets.Resource.GroupVersion().WithResource("instances") // New in 1.1.
		return crds.Serve(kb.Clusters.Resource) && !crds.Serve(instances)
	},
	Prepare: func(l *Lab) {
		l.Apply(fmt.Sprintf(componentDefinition, ParallelDatabase, "Parallel"))
		l.Apply(fmt.Sprintf(componentDefinition, OrderedDatabase, "OrderedReady"))
		l.applyDataProtectionDefinitions()
		for _, name := range []string{ParallelDatabase, OrderedDatabase} {
			Of(l, kb.ComponentDefinitions, metav1.NamespaceNone).WaitPhase(name, "Available")
		}
	},
}

const componentDefinition = `
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata:
  name: %s
  annotations: {kubeblocks.io/crd-api-version: apps.kubeblocks.io/v1}
spec:
  serviceVersion: 1.0.0
  podManagementPolicy: %s
  volumes: [{name: data}]
  runtime:
    containers:
    - name: db
      image: db
      ports: [{name: db, containerPort: 3306}]
      volumeMounts: [{name: data, mountPath: /data}]
`
