//go:build data

package data

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

func (d *database) sentinelPods(t *testing.T) []*corev1.Pod {
	t.Helper()
	return list(t, kube.Pods, d.namespace, kb.LabelWorkload+"="+d.component()+"-sentinel")
}

func nodeWithout(pods []*corev1.Pod) string {
	return nodes[slices.IndexFunc(nodes, func(node string) bool {
		return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == node })
	})]
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	s := newSeries(t, shape{product: redisEngine{}})
	s.run("moved", func(t *testing.T, d *database) {
		d.move(t, d.sentinelPods(t)[0], nil)

		// The new Sentinel must be able to carry out a failover, for which it logs in to each replica.
		standby := d.standby(t)
		require.NoError(t, sentinels(t, d)[0].Failover(t.Context(), d.component()).Err())
		require.NoError(t, retry(settling, func() error { return unless(d.primary(t).Name == standby.Name, "%s is not promoted", standby.Name) }))
		d.requireRows(t)
	})
	s.run("plainly-rebuilt-monitors-nothing", func(t *testing.T, d *database) {
		pods := d.sentinelPods(t)

		d.rebuild(t, pods[0], nodeWithout(pods))

		monitored, err := sentinels(t, d)[0].Masters(t.Context()).Result()
		require.NoError(t, err)
		assert.Empty(t, monitored)
	})
}

func TestEtcd(t *testing.T) {
	t.Parallel()
	s := newSeries(t, shape{product: etcdProduct{}, replicas: 3})
	moveKeepingMajority := func(pick func(*database, *testing.T) *corev1.Pod) func(*testing.T, *database) {
		return func(t *testing.T, d *database) {
			outage := d.watchMajority(t)
			d.move(t, pick(d, t), nil)
			assert.Less(t, outage(), electionTime, "the longest time without a majority")
		}
	}
	s.run("follower-moved", moveKeepingMajority((*database).standby))
	s.run("leader-moved", moveKeepingMajority((*database).primary))
	s.run("plainly-rebuilt-never-starts", func(t *testing.T, d *database) {
		old := d.standby(t)

		d.submit(t, rebuildSpec(old, nodeWithout(d.pods(t))))

		require.NoError(t, retry(patience, func() error {
			return unless(slices.ContainsFunc(d.pods(t), func(pod *corev1.Pod) bool {
				return pod.Name == old.Name && pod.UID != old.UID &&
					slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount >= 3 })
			}), "%s has not failed three times", old.Name)
		}))
	})
}

func TestNodeOfVotersDeleted(t *testing.T) {
	members := order(t, shape{product: etcdProduct{}, replicas: 3, oneOn: victim()})
	redis := order(t, shape{product: redisEngine{}, onlyOn: nodes[:len(nodes)-1], sentinelOn: victim()})
	onVictim := func(pods []*corev1.Pod) *corev1.Pod {
		at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == victim() })
		require.NotEqual(t, -1, at, "the scheduler has put no replica on %s", victim())
		return pods[at]
	}
	losses := []*loss{
		{d: members, mover: members.mover(t, onVictim(members.load(t).pods(t)))},
		{d: redis, mover: redis.mover(t, onVictim(redis.load(t).sentinelPods(t)))},
	}
	for _, l := range losses {
		l.volume, l.before, l.writer = get(t, kube.Claims, l.d.namespace, claimOf(l.old)).Spec.VolumeName, l.d.observe(t), l.d.write(t)
	}

	kill(t, victim(), "wipe")
	kubectl(t, "", "delete", "node", victim())

	inEach(t, losses, (*loss).String, func(t *testing.T, l *loss) {
		require.True(t, soon(patience, func() bool { return l.at(online) }), "the pod has no successor")
		requireStuck(t, l.d.namespace, kb.LabelPodName+"="+l.old.Name)
		l.start(t).arrive(t)
		l.writer.stop(t)
		requireOnlyMoved(t, l.before, l.d.requireAsFound(t, l.before, l.volume), l.old)
	})
}
