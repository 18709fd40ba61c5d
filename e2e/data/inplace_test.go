//go:build data

package data

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
)

// noHelpers keeps KubeBlocks from making the pod that a rebuild in place begins with.
const noHelpers = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "!object.metadata.name.startsWith('rebuild-')"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

func TestMovesInPlace(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := newSeries(t, shape{product: e, replicas: 3, templated: true})
		s.run("promoted-after-its-request", promotedAfterItsRequest)
		s.run("request-given-up", requestGivenUp)
	})
}

func promotedAfterItsRequest(t *testing.T, d *database) {
	pod, primary := d.standby(t), d.primary(t)
	if _, isRedis := d.product.(redisEngine); isRedis {
		configureRedis(t, d, pod, "replica-priority", "1") // Sentinel prefers it to the other standby, unless it is barred.
	}
	before, w := d.observe(t), d.write(t)
	m := d.mover(t, pod).start(t)
	m.await(t, requested)

	// A plain failover loses the writes that are made during it, whatever berth does. So none are made.
	w.halt()
	refusal := d.engine().promote(t, d, pod)
	t.Logf("the engine's refusal of the promotion: %v", refusal)
	if refusal == nil {
		require.NoError(t, retry(settling, func() error {
			still, err := ask(d, primary.Status.PodIP, server.isPrimary)
			return unless(err == nil && !still, "%s has not stepped down", primary.Name)
		}))
	}
	w = d.write(t)

	m.arrive(t)
	if _, isRedis := d.product.(redisEngine); isRedis {
		// berth may carry the setting over to the replacement.
		for _, replica := range d.pods(t) {
			if replica.Name == pod.Name && redisPriority(t, d, replica) == "1" {
				configureRedis(t, d, replica, "replica-priority", "100")
			}
		}
	}
	w.stop(t)
	d.requireMoved(t, before, pod)
}

func requestGivenUp(t *testing.T, d *database) {
	earlier := strings.Fields(kubectl(t, "", "-n", d.namespace, "get", "opsrequests", "-o", "jsonpath={.items[*].metadata.name}"))
	unblock := create(t, fmt.Sprintf(noHelpers, d.namespace))
	before, w := d.observe(t), d.write(t)
	m := d.mover(t, d.standby(t), "--timeout", setting("GIVE_UP_AFTER", "1m")).start(t)
	m.await(t, requested)

	assert.Equal(t, 1, m.exitCode(t), "berth's exit code")

	// KubeBlocks cannot end a request while each of its steps fails. It must do so before it replaces any volume.
	unblock()
	require.NoError(t, retry(settling, func() error {
		// Any change has KubeBlocks try again at once, and not after its backoff of many minutes.
		kubectl(t, "", "-n", d.namespace, "annotate", "opsrequests", "--all", "--overwrite", "tried="+time.Now().Format(time.RFC3339))
		for _, request := range list(t, kb.OpsRequests, d.namespace, "") {
			if request.Status.Phase != kb.Aborted && !slices.Contains(earlier, request.Name) {
				return fmt.Errorf("the request %s is %s", request.Name, request.Status.Phase)
			}
		}
		return nil
	}))
	m.flags = nil
	assert.Equal(t, 1, m.start(t).exitCode(t), "the exit code of the run that undoes the rest")
	w.stop(t)
	d.requireMoved(t, before)
}

func TestTwoMoversAtOnce(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		d := order(t, shape{product: e, replicas: 3, templated: true, mayShare: true}).load(t)
		e.slowCopies(t, d, slowCopy/2)
		pods := d.standbys(t)
		before, w := d.observe(t), d.write(t)
		first, second := d.mover(t, pods[0]), d.mover(t, pods[1])
		first.start(t)
		second.start(t)

		require.True(t, soon(patience, func() bool {
			return first.at(online) && second.at(online) || first.run.Exited() && second.run.Exited()
		}), "the replicas have not both been replaced")
		copies := 0
		for _, pod := range d.pods(t) {
			if lacks, err := d.lacking(pod, d.owed()[:firstRows]); err == nil && len(lacks) == 0 {
				copies++
			}
		}
		assert.GreaterOrEqual(t, copies, 2, "copies when the second replica had been wiped")

		first.arrive(t)
		second.arrive(t)
		w.stop(t)
		d.requireMoved(t, before, pods...)
	})
}
