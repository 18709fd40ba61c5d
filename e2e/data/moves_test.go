//go:build data

package data

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// slowCopy outlasts the time that a Redis replica needs to count as available.
const slowCopy = 45 * time.Second

func TestHealthyMoves(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := newSeries(t, shape{product: e})
		for run := 1; run <= healthyRuns; run++ {
			role, pick := "standby", (*database).standby
			if run%2 == 0 {
				role, pick = "primary", (*database).primary
			}
			s.run(fmt.Sprintf("%02d-%s", run, role), func(t *testing.T, d *database) {
				assert.Less(t, d.move(t, pick(d, t), nil), e.longestPause(), "the longest pause of writes")
			})
		}
	})
}

func TestLongFirstCopy(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		d := order(t, shape{product: e}).load(t)
		e.slowCopies(t, d, longCopy)
		d.move(t, d.standby(t), func(m *mover) {
			began := time.Now()
			require.True(t, m.reaches(spareFilled, longCopy+patience), "berth did not wait for the copy")
			t.Logf("the first copy took %s", time.Since(began).Round(time.Second))
			assert.GreaterOrEqual(t, time.Since(began), longCopy)
			e.slowCopies(t, d, 0)
		})
	})
}

// moveBoth moves the standby and at once the primary, and checks nothing in between that would give a copy time to finish.
func moveBoth(t *testing.T, d *database) []*corev1.Pod {
	t.Helper()
	pods := []*corev1.Pod{d.standby(t), d.primary(t)}
	for _, pod := range pods {
		d.mover(t, pod).start(t).arrive(t)
	}
	return pods
}

func TestBothReplicasMoved(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := newSeries(t, shape{product: e})
		s.run("then-manifest-applied", func(t *testing.T, d *database) {
			before, w := d.observe(t), d.write(t)
			moved := moveBoth(t, d)
			arrived := d.observe(t)
			e.slowCopies(t, d, slowCopy)

			d.apply(t)

			require.NoError(t, retry(settling, func() error {
				cluster := get(t, kb.Clusters, d.namespace, d.name)
				return unless(cluster.Status.ObservedGeneration == cluster.Generation, "KubeBlocks has not seen the manifest")
			}))
			d.waitRunning(t)
			w.stop(t)
			after := d.requireAsFound(t, before)
			requireOnlyMoved(t, before, after, moved...)
			assert.Subset(t, arrived.claims, after.claims, "the manifest has replaced a claim")
		})
		s.run("with-slow-first-copies", func(t *testing.T, d *database) {
			e.slowCopies(t, d, slowCopy)
			before, w := d.observe(t), d.write(t)
			moved := moveBoth(t, d)
			w.stop(t)
			d.requireMoved(t, before, moved...)
		})
	})
}

func TestInterruptedMoves(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		s := newSeries(t, shape{product: e})
		s.run("berth-killed-at-each-step", func(t *testing.T, d *database) {
			d.move(t, d.primary(t), func(m *mover) {
				for _, at := range []step{recorded, spareAdded, spareFilled, handover, barred, offline, online, refilled, spareGone} {
					m.await(t, at)
					m.run.Kill()
					require.Contains(t, get(t, kb.Clusters, d.namespace, d.name).Annotations, annotationMove, "the kill came too late")
					m.start(t)
				}
			})
		})
		// A sync sets a move back, so each move is struck only at steps that lie well apart.
		for _, steps := range [][]step{{recorded, barred, refilled}, {spareAdded, handover, online}, {spareFilled, offline, spareGone}} {
			s.run(fmt.Sprintf("manifest-applied-at-%s,%s,%s", steps[0].name, steps[1].name, steps[2].name), func(t *testing.T, d *database) {
				pick := d.standby
				if steps[1].name == handover.name {
					pick = d.primary
				}
				d.move(t, pick(t), func(m *mover) {
					for _, at := range steps {
						m.await(t, at)
						m.freeze() // kubectl takes longer to start than some steps last.
						d.apply(t)
						m.thaw()
					}
				})
			})
		}
	})
}

func TestSoleReplica(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		d := order(t, shape{product: e, replicas: 1}).load(t)
		assert.Less(t, d.move(t, d.primary(t), nil), e.longestPause(), "the longest pause of writes")
	})
}

// No webhook is installed, so the manifest removes the spare while that has the only copy. KubeBlocks removes a Redis at once,
// and berth must bring it back. It keeps a PostgreSQL until the new replica is Ready, which may then take over.
func TestSoleReplicaLosesItsSpare(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		d := order(t, shape{product: e, replicas: 1}).load(t)
		before, w := d.observe(t), d.write(t)
		m := d.mover(t, d.primary(t)).start(t)
		m.await(t, offline)
		m.freeze()
		require.NoError(t, retry(settling, func() error { return unless(len(d.pods(t)) == 1, "%s has not gone", m.old.Name) }))
		sparesVolume := get(t, kube.Claims, d.namespace, claimOf(d.pods(t)[0])).Spec.VolumeName

		d.apply(t)

		m.thaw()
		code := m.exitCode(t)
		w.stop(t)
		if _, isRedis := e.(redisEngine); isRedis || code == 0 {
			assert.Zero(t, code, "berth's exit code")
			assert.Contains(t, m.run.Log(), "Reserved the volume "+sparesVolume)
			d.requireMoved(t, before, m.old)
			return
		}
		assert.Contains(t, m.run.Log(), "only on its volume "+sparesVolume)
		requireOnlyMoved(t, before, d.requireAsFound(t, before, sparesVolume), m.old)
	})
}

// A failover leaves a spare with the old primary only within seconds of its start, so that outcome is arranged by hand.
func TestSpareThatAFailoverHasMissed(t *testing.T) {
	t.Parallel()
	d := order(t, shape{product: redisEngine{}}).load(t)
	standby, spare := d.standby(t), d.component()+"-2"

	d.move(t, standby, func(m *mover) {
		m.await(t, spareAdded)
		m.freeze()
		hideBehind(t, d, spare, standby)
		m.thaw()
		m.await(t, offline)
		assert.Contains(t, m.run.Log(), "Corrected what pod "+spare+" knows")
	})
}

// The suite's own client insists on TLS here, so the trial cannot pass on a database that lacks it.
func TestPostgreSQLWithTLS(t *testing.T) {
	t.Parallel()
	d := order(t, shape{product: postgresEngine{}, tls: true}).load(t)
	assert.Less(t, d.move(t, d.primary(t), nil), d.engine().longestPause(), "the longest pause of writes")
}
