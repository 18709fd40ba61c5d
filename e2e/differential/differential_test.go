// Package differential compares fsm/placement with the real kube-scheduler on seeded random clusters.
package differential

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const (
	pairsVariable   = "BERTH_DIFFERENTIAL_PAIRS"
	pairsPerCluster = probesPerCluster * nodesPerCluster
	defaultPairs    = 2 * pairsPerCluster
)

var (
	// cautions are berth's own: the scheduler has no such filters, so they are set aside.
	cautions = []placement.Reason{placement.NodeNotReady, placement.AttachedElsewhere}
	// filters are the other reasons that a node that exists can have.
	filters = []placement.Reason{
		placement.NodeSelector, placement.NodeCordoned, placement.Taint,
		placement.ClaimMissing, placement.ClassMissing, placement.ClaimUnbound, placement.StaticVolume, placement.VolumeElsewhere,
		placement.ClaimSelected, placement.ClassTopology, placement.StorageCapacity, placement.AttachLimit, placement.ClaimInUse,
		placement.Insufficient, placement.HostPort,
		placement.PodAffinity, placement.PodAntiAffinity, placement.RepelledByPod, placement.TopologySpread, placement.Unmodelled,
	}
)

type tally struct {
	pairs, fit, disagreements int
	// decided counts the pairs in which a reason stood alone: only there would a fault in it change the answer.
	decided map[placement.Reason]int
	// matched counts, by the answer, the pairs that turned on matching Available volumes.
	matched map[bool]int
}

func TestPlacementAgreesWithTheScheduler(t *testing.T) {
	wanted := defaultPairs
	if text := os.Getenv(pairsVariable); text != "" {
		asked, err := strconv.Atoi(text)
		require.NoError(t, err, pairsVariable)
		wanted = max(wanted, asked)
	}
	// No controller runs, so none would take away the finalizers that this admission plugin adds.
	cp := controlplane.ForTest(t, controlplane.Options{APIServerFlags: []string{"--disable-admission-plugins=StorageObjectInUseProtection"}})
	createNamespaces(t, cp.Client)

	total := &tally{decided: map[placement.Reason]int{}, matched: map[bool]int{}}
	for seed := uint64(1); total.pairs < wanted; seed++ {
		c := randomCluster(seed)
		c.create(t, cp.Client)
		feasible := askScheduler(t, cp, c)
		total.compare(t, seed, c, readFacts(t, cp.Client), feasible)
		c.remove(t, cp.Client)
	}

	t.Logf("%d pairs, %d fit, %d do not, %d disagreements; decided alone by: %v",
		total.pairs, total.fit, total.pairs-total.fit, total.disagreements, total.decided)
	t.Logf("Available volumes matched in %d pairs, and lacked in %d", total.matched[true], total.matched[false])
	assert.Positive(t, min(total.matched[true], total.matched[false]))
	assert.Greater(t, min(total.fit, total.pairs-total.fit), total.pairs/5, "both answers must be common")
	for _, reason := range slices.Concat(filters, cautions) {
		assert.Positive(t, total.decided[reason], "no pair turned on %s alone", reason)
	}
}

func (total *tally) compare(t *testing.T, seed uint64, c *cluster, facts []store.Fact, feasible map[pair]bool) {
	snap := store.New(facts...).Snapshot()
	require.Len(t, slices.Collect(snap.NominatedPods()), len(c.nominees), "the nominations must last")
	stored, imagined := placement.On(snap), whatIf(c, facts)

	for _, probe := range c.probes {
		// The API server has defaulted the one and merged its label keys; the other is as a template would give it.
		pod, fromTemplate := store.Get[*store.Pod](snap, probe.Namespace, probe.Name), factOf(t, probe).(*store.Pod)
		require.Equal(t, []placement.Reason{placement.NodeMissing}, reasons(stored.Check(pod, goneNode)))
		fits := stored.Diagnose(pod)
		require.Len(t, fits, len(c.nodes))
		for _, fit := range fits {
			found, theirs := reasons(fit), feasible[pair{pod.Name, fit.Node.Name}]
			about := fmt.Sprintf("seed %d, %s on %s", seed, pod.Name, fit.Node.Name)
			assert.Equal(t, found, reasons(imagined.Check(fromTemplate, fit.Node.Name)), "%s: a what-if differs from the same thing stored", about)

			fit.Blockers = slices.DeleteFunc(fit.Blockers, func(b placement.Blocker) bool { return b.Summed || slices.Contains(cautions, b.Reason) })
			blocking := reasons(fit)
			if ours := len(blocking) == 0; ours != theirs {
				total.disagreements++
				t.Errorf("%s: the scheduler says fits=%t, but berth finds %v", about, theirs, found)
			}
			total.pairs++
			if theirs {
				total.fit++
			}
			if c.matched[pod.Name] && (theirs || slices.Equal(blocking, []placement.Reason{placement.StorageCapacity})) {
				total.matched[theirs]++
			}
			if len(blocking) == 1 {
				total.decided[blocking[0]]++
			} else if len(found) == 1 {
				total.decided[found[0]]++
			}
		}
	}
}

// whatIf returns the same cluster, with most residents hypothetical instead of stored.
func whatIf(c *cluster, facts []store.Fact) placement.World {
	var added []*store.Pod
	kept := slices.DeleteFunc(slices.Clone(facts), func(f store.Fact) bool {
		pod, isPod := f.(*store.Pod)
		imagined := isPod && slices.ContainsFunc(c.residents, func(r resident) bool { return r.Name == pod.Name && !r.relabelled })
		if imagined {
			added = append(added, pod)
		}
		return imagined
	})
	return placement.On(store.New(kept...).Snapshot()).With(added...)
}

// reasons returns each reason once.
func reasons(fit placement.Fit) []placement.Reason {
	var found []placement.Reason
	for _, blocker := range fit.Blockers {
		found = append(found, blocker.Reason)
	}
	return slices.Compact(found)
}
