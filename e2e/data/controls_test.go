//go:build data

package data

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

const opsRequest = `
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
metadata: {generateName: by-hand-}
spec: {clusterName: %s, %s}
`

func (d *database) submit(t *testing.T, spec string) (name string) {
	t.Helper()
	return kubectl(t, fmt.Sprintf(opsRequest, d.name, spec), "-n", d.namespace, "create", "-f", "-", "-o", "jsonpath={.metadata.name}")
}

func rebuildSpec(pod *corev1.Pod, node string) string {
	return fmt.Sprintf("type: RebuildInstance, force: true, rebuildFrom: [{componentName: %s, inPlace: true, "+
		"instances: [{name: %s, targetNodeName: %s}]}]", pod.Labels[kb.LabelComponent], pod.Name, node)
}

// request has KubeBlocks do something, and waits until it reports success.
func (d *database) request(t *testing.T, spec string) {
	t.Helper()
	name := d.submit(t, spec)
	var request *kb.OpsRequest
	require.NoError(t, retry(patience, func() error {
		request = get(t, kb.OpsRequests, d.namespace, name)
		return unless(request.Ended(), "%s is %s", name, request.Status.Phase)
	}))
	require.Equal(t, kb.Succeed, request.Status.Phase, request.Status)
}

// rebuild returns the pod that KubeBlocks has made in place of one.
func (d *database) rebuild(t *testing.T, pod *corev1.Pod, node string) *corev1.Pod {
	t.Helper()
	d.request(t, rebuildSpec(pod, node))
	rebuilt := get(t, kube.Pods, d.namespace, pod.Name)
	require.NotEqual(t, pod.UID, rebuilt.UID)
	return rebuilt
}

// These run no berth. They show that the suite sees a fault where there is one.
func TestControls(t *testing.T) {
	t.Parallel()
	s := newSeries(t, shape{product: redisEngine{}})
	s.run("a-rebuild-succeeds-while-empty", func(t *testing.T, d *database) {
		d.engine().slowCopies(t, d, slowCopy)

		rebuilt := d.rebuild(t, d.standby(t), d.freeNode(t))

		missing := len(d.missing(t, rebuilt, d.owed()))
		t.Logf("the request has succeeded, and %s lacks %d of %d rows", rebuilt.Name, missing, len(d.owed()))
		assert.True(t, kube.Ready(rebuilt))
		assert.Equal(t, firstRows, missing)
		d.engine().slowCopies(t, d, 0)
		require.NoError(t, retry(patience, func() error { return unless(len(d.missing(t, rebuilt, d.owed())) == 0, "it stays empty") }))
	})
	s.run("a-switchover-loses-rows", func(t *testing.T, d *database) {
		w := d.write(t)

		d.request(t, fmt.Sprintf("type: Switchover, switchover: [{componentName: redis, instanceName: %s, candidateName: %s}]",
			d.primary(t).Name, d.standby(t).Name))

		w.stop(t)
		lost := len(d.missing(t, d.primary(t), d.owed()))
		t.Logf("%d acknowledged rows are lost", lost)
		assert.Positive(t, lost)
	})
	s.run("a-missed-replica-stays-unknown", func(t *testing.T, d *database) {
		standby, missed := d.standby(t), d.component()+"-2"
		d.request(t, "type: HorizontalScaling, horizontalScaling: [{componentName: redis, scaleOut: {replicaChanges: 1}}]")

		hideBehind(t, d, missed, standby)

		d.waitRunning(t)
		for _, sentinel := range sentinels(t, d) {
			awaitDiscovery(t, d, sentinel)
			replicas, err := sentinel.Replicas(t.Context(), d.component()).Result()
			require.NoError(t, err)
			assert.Len(t, replicas, 1, "a Sentinel could promote %s", missed)
		}
		assert.Len(t, d.standbys(t), 2)
	})
}
