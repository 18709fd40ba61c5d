//go:build data

package data

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/e2e/internal/kb"
)

// allButExec lets a user write all that a move writes, so that only berth's own check can stop it.
const allButExec = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims, events, resourcequotas, limitranges, configmaps]
    verbs: ["*"]
  - apiGroups: [apps, batch, policy, storage.k8s.io, scheduling.k8s.io, node.k8s.io, events.k8s.io, coordination.k8s.io,
      admissionregistration.k8s.io, apiextensions.k8s.io, snapshot.storage.k8s.io, apps.kubeblocks.io, workloads.kubeblocks.io,
      operations.kubeblocks.io, dataprotection.kubeblocks.io, extensions.kubeblocks.io]
    resources: ["*"]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]
`

func requireRefusal(t *testing.T, d *database, cause string, flags ...string) {
	t.Helper()
	var written atomic.Bool
	cluster, set := get(t, kb.Clusters, d.namespace, d.name), get(t, kb.InstanceSets, d.namespace, d.component())
	follow(t, kb.Clusters, d.namespace, func(now *kb.Cluster) {
		if now.Generation != cluster.Generation || !assert.ObjectsAreEqual(cluster.Annotations, now.Annotations) {
			written.Store(true)
		}
	})
	follow(t, kb.InstanceSets, d.namespace, func(now *kb.InstanceSet) {
		if now.Name == set.Name && now.Annotations[kb.AnnotationPins] != "" {
			written.Store(true)
		}
	})
	before, w := d.observe(t), d.write(t)
	m := d.mover(t, d.pods(t)[0], flags...).start(t)

	assert.Equal(t, 1, m.exitCode(t), "berth's exit code")
	assert.Contains(t, m.run.Log(), cause)

	w.stop(t)
	d.requireMoved(t, before)
	assert.False(t, written.Load(), "the Cluster or its InstanceSet was written")
	assert.Empty(t, list(t, kb.OpsRequests, d.namespace, ""))
}

func TestRefusesARedisWithoutSentinel(t *testing.T) {
	t.Parallel()
	requireRefusal(t, order(t, shape{product: redisEngine{}, replicas: 1, standalone: true}).load(t), "kbcli cluster backup")
}

func TestRefusesAUserWithoutExec(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		d := order(t, shape{product: e}).load(t)
		create(t, fmt.Sprintf(allButExec, d.namespace))
		requireRefusal(t, d, "pods/exec", "--as", d.namespace)
	})
}
