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
	RestoringPhase: kb.Creating,
	Prepare:        func(l *Lab) { l.applyDefinitions(storageProviders) },
}

// applyDefinitions installs what the fixtures refer to, given the line's form of storageProviders.
func (l *Lab) applyDefinitions(providers string) {
	l.t.Helper()
	version := l.Line.Served(kb.ComponentDefinitions.Resource).GroupVersion()
	l.Apply(fmt.Sprintf(componentDefinition, version, ParallelDatabase, "Parallel"))
	l.Apply(fmt.Sprintf(componentDefinition, version, OrderedDatabase, "OrderedReady"))
	l.Apply(fmt.Sprintf(actionSet, BackupBeside, true))
	l.Apply(fmt.Sprintf(actionSet, BackupAnywhere, false))
	l.Apply(providers)
	for _, name := range []string{ParallelDatabase, OrderedDatabase} {
		Of(l, kb.ComponentDefinitions, metav1.NamespaceNone).WaitPhase(name, kb.Available)
	}
}

// ReadyHoldsData is the annotation without which berth moves no replica of an engine that it cannot ask.
const ReadyHoldsData = "berth/ready-holds-data"

const componentDefinition = `
apiVersion: %[1]s
kind: ComponentDefinition
metadata:
  name: %[2]s
  annotations: {kubeblocks.io/crd-api-version: %[1]s, ` + ReadyHoldsData + `: "true"}
spec:
  serviceVersion: 1.0.0
  podManagementPolicy: %[3]s
  volumes: [{name: data}]
  runtime:
    containers:
    - name: db
      image: db
      ports: [{name: db, containerPort: 3306}]
      volumeMounts: [{name: data, mountPath: /data}]
`
