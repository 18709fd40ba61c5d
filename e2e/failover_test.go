package e2e_test

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
)

// No test lasts as long as endlessLease, so under it a change of leader is never due to expiry.
const (
	endlessLease = "1h"
	shortLease   = "6s"
)

// metricSum adds up the series whose name and labels begin with a prefix. It is -1 if berth does not answer.
func metricSum(b *lab.Berth, prefix string) (sum float64) {
	status, body := b.Get("/metrics")
	if status != http.StatusOK {
		return -1
	}
	for line := range strings.Lines(body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, _ := strconv.ParseFloat(fields[len(fields)-1], 64)
			sum += value
		}
	}
	return sum
}

func openOperations(b *lab.Berth) float64 { return metricSum(b, "berth_operations{") }

func leads(b *lab.Berth) bool { return metricSum(b, "berth_leader ") == 1 }

func startReplica(l *lab.Lab, lease string) *lab.Berth {
	return l.StartBerth("--leader-elect", "--leader-elect-lease-duration", lease)
}

func waitLeader(l *lab.Lab, replicas ...*lab.Berth) (leader *lab.Berth, others []*lab.Berth) {
	at := -1
	l.Eventually("a replica leads", func() bool {
		at = slices.IndexFunc(replicas, leads)
		return at >= 0
	})
	return replicas[at], slices.Delete(slices.Clone(replicas), at, at+1)
}

func waitDeposed(l *lab.Lab, b *lab.Berth) {
	l.Eventually("the leader stands down", func() bool { return metricSum(b, "berth_leader ") == 0 })
}

// writesAndEvents lists all that a replica has tried to write, but for the Lease.
func writesAndEvents(b *lab.Berth) []proxy.Request {
	return b.Proxy.Requests(func(r proxy.Request) bool { return r.IsWrite() && r.Resource.Resource != "leases" })
}

func installAddon(l *lab.Lab, name string) {
	l.EnableAddon(name)
	l.Addons.WaitPhase(name, kb.Enabled)
}

func TestFailoverOneOfThreeWritesAndHandsOverWhenStopped(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	jamAddon(t, l, "waiting")
	l.Addons.Annotate("waiting", "berth/ignore", "true")
	leader, followers := waitLeader(l, startReplica(l, endlessLease), startReplica(l, endlessLease), startReplica(l, endlessLease))

	installAddon(l, "first")

	l.WaitEvent("Addon/first", "PodBound")
	assert.Len(t, leader.Did(writeBinding), 1)
	watches := map[*lab.Berth]int{}
	for _, follower := range followers {
		follower.WaitReady()
		watches[follower] = len(podWatches(follower))
		l.Eventually("a follower knows which operation is left", func() bool { return openOperations(follower) == 1 })
		assert.False(t, leads(follower))
		assert.Empty(t, writesAndEvents(follower))
	}

	leader.Stop()

	heir, rest := waitLeader(l, followers...)
	l.Addons.Edit("waiting", func(addon *kb.Addon) { delete(addon.Annotations, "berth/ignore") })
	l.Addons.WaitPhase("waiting", kb.Enabled)
	assert.Len(t, heir.Did(writeBinding), 1)
	assert.Len(t, podWatches(heir), watches[heir], "its store was warm")
	assert.Empty(t, writesAndEvents(rest[0]))
}

func TestFailoverLeaderWhoseLeaseIsTakenStopsInMidRepair(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	leases := l.Client.CoordinationV1().Leases(lab.BerthNamespace)
	giveLeaseTo := func(holder string) {
		_, err := leases.Patch(
			t.Context(),
			"berth",
			types.MergePatchType,
			[]byte(`{"spec":{"holderIdentity":"`+holder+`"}}`),
			metav1.PatchOptions{},
		)
		require.NoError(t, err)
	}
	b, _ := waitLeader(l, startReplica(l, endlessLease))
	deposed := make(chan struct{})
	b.Proxy.After(func(r proxy.Request) int {
		if writeOf(r) == writeLedger {
			select {
			case <-deposed:
			case <-t.Context().Done():
			}
		}
		return proxy.Pass
	})
	l.EnableAddon("redis")
	l.Eventually("the attempt is counted", func() bool { return len(b.Did("patch addons")) > 0 })

	giveLeaseTo("another")

	waitDeposed(l, b)
	before := len(writesAndEvents(b))
	close(deposed)
	l.RequireStuck(l.WaitUnschedulable(lab.AddonPods("redis")))
	assert.Len(t, writesAndEvents(b), before)
	assert.Len(t, b.Repairs(), 1)
	lease, err := leases.Get(t.Context(), "berth", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "another", *lease.Spec.HolderIdentity)

	t.Log("it stands again once the Lease is free")
	giveLeaseTo("")
	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Len(t, b.Did(writeBinding), 1)
}

func TestFailoverLeaderThatCannotRenewWritesNothingMore(t *testing.T) {
	t.Parallel()
	l := lab.New(t, crowded())
	cutOff, _ := waitLeader(l, startReplica(l, shortLease))

	cutOff.Proxy.Before(func(r proxy.Request) int {
		if r.Resource.Resource == "leases" {
			return http.StatusInternalServerError
		}
		return proxy.Pass
	})

	waitDeposed(l, cutOff)
	l.EnableAddon("redis")
	l.RequireStuck(l.WaitUnschedulable(lab.AddonPods("redis")))
	l.Eventually("it still follows the operation", func() bool { return openOperations(cutOff) == 1 })
	heir := startReplica(l, shortLease)
	l.Addons.WaitPhase("redis", kb.Enabled)
	assert.Len(t, heir.Did(writeBinding), 1)
	assert.Empty(t, writesAndEvents(cutOff))
}

func TestFailoverFinishesTheRepairOfAKilledLeader(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	backupBesideItsSource(l)
	replicas := []*lab.Berth{startReplica(l, shortLease), startReplica(l, shortLease)}
	var once sync.Once
	killed := make(chan int, 1)
	for i, b := range replicas {
		b.Proxy.After(func(r proxy.Request) int {
			if writeOf(r) == writePolicy && r.Accepted() {
				once.Do(func() {
					b.Kill()
					killed <- i
				})
			}
			return proxy.Pass
		})
	}

	l.Clusters.Create(l.RestoredCluster("new", l.Backups.Get("nightly"), kb.Parallel))

	requireRestored(t, l, "new")
	require.Len(t, killed, 1)
	at := <-killed
	assert.Empty(t, replicas[at].Did(writeDeleteRestore))
	heir := replicas[1-at]
	assert.Len(t, heir.Did(writeDeleteRestore), 1)
	assert.Empty(t, heir.Proxy.Requests(func(r proxy.Request) bool { return writeOf(r) == writePolicy && r.Accepted() }))
}
