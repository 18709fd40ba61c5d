package relocate_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

var poolDisks = map[string]func(s *site, node string){
	"local-path": func(*site, string) {},
	"published":  func(s *site, node string) { s.publish(node, 12*20) },
	"static": func(s *site, node string) {
		for range 12 {
			s.offer(node, 20)
		}
	},
}

// twoPools has ten replicas on each old node, and as many new nodes. Of each five replicas, two need a spare.
func twoPools(nodes int, disks string) (s *site, old []string) {
	var fresh []string
	for i := range nodes {
		old, fresh = append(old, fmt.Sprintf("a-old-%02d", i)), append(fresh, fmt.Sprintf("a-new-%02d", i))
	}
	s = newSite(slices.Concat(old, fresh)...)
	for _, node := range fresh {
		poolDisks[disks](s, node)
	}
	for i := range 2 * nodes {
		on := func(offset int) string { return old[(i+offset)%nodes] }
		s.database(fmt.Sprint("three-", i), corev1.LabelHostname, on(0), on(1), on(2))
		s.database(fmt.Sprint("two-", i), corev1.LabelHostname, on(3), on(4))
	}
	return s, old
}

func TestAPoolIsClearedEvenlyWithNoTwoReplicasTogether(t *testing.T) {
	for disks := range poolDisks {
		s, old := twoPools(10, disks)
		plan := s.planOn(t, s.snapshot(), old)
		require.Len(t, plan.Moves, 100, disks)
		load, together := map[string]int{}, map[string]bool{}
		for _, move := range plan.Moves {
			seat := move.Order.Cluster.Name + " on " + move.To
			assert.False(t, together[seat], seat)
			assert.NotContains(t, old, move.To)
			together[seat] = true
			load[move.To]++
		}
		for node, replicas := range load {
			assert.InDelta(t, 10, replicas, 1, node)
		}
	}
}

// processorTime counts the collector too, and not the time that other programs get.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPool plans the moves off 50 nodes with 500 replicas, and by turns ten times those off a tenth of that.
// The ratio should be at most 12.
func BenchmarkPool(b *testing.B) {
	for _, disks := range []string{"local-path", "published", "static"} {
		b.Run(disks, func(b *testing.B) {
			timer := func(nodes int) func() time.Duration {
				s, old := twoPools(nodes, disks)
				// Each plan has a store of its own, so that neither size finds more of its facts in the processor's cache.
				var snaps []*store.Snapshot
				for range 50 / nodes {
					snaps = append(snaps, s.snapshot())
				}
				return func() time.Duration {
					began := processorTime(b)
					for _, snap := range snaps {
						require.Len(b, s.planOn(b, snap, old).Moves, 10*nodes)
					}
					return (processorTime(b) - began) / time.Duration(len(snaps))
				}
			}
			timeTenth, timeWhole := timer(5), timer(50)
			var tenth, whole time.Duration
			for b.Loop() {
				tenth, whole = tenth+timeTenth(), whole+timeWhole()
			}
			b.ReportMetric(whole.Seconds()*1000/float64(b.N), "ms/pool")
			b.ReportMetric(float64(whole)/float64(tenth), "ratio")
		})
	}
}
