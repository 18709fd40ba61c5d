//go:build data

package data

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kube"
)

// The trials named TestNode… disturb the whole cluster, so they are not parallel.

func victim() string { return nodes[len(nodes)-1] }

func nodeCommand(t *testing.T, action, node string) {
	t.Helper()
	command := strings.Fields(os.Getenv("BERTH_NODE_COMMAND"))
	if len(command) == 0 {
		command = []string{"cluster", "node"}
	}
	out, err := exec.Command(command[0], append(command[1:], action, node)...).CombinedOutput()
	require.NoError(t, err, "BERTH_NODE_COMMAND %s %s: %s", action, node, out)
}

// kill cuts a machine's power. It comes back by the given action, when revive is called or the test ends.
func kill(t *testing.T, node, comeback string) (revive func()) {
	t.Helper()
	revive = sync.OnceFunc(func() { nodeCommand(t, comeback, node) })
	t.Cleanup(revive)
	nodeCommand(t, "kill", node)
	return revive
}

// arrange makes the replica on the victim the primary, or a standby. Nothing may be writing.
func (d *database) arrange(t *testing.T, asPrimary bool) (onVictim *corev1.Pod) {
	t.Helper()
	d.waitRunning(t)
	pods := d.pods(t)
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == victim() })
	require.NotEqual(t, -1, i, "the scheduler has put no replica on %s", victim())
	if (d.primary(t).Name == pods[i].Name) == asPrimary {
		return pods[i]
	}
	standby := d.standby(t)
	require.NoError(t, retry(settling, func() error { return d.engine().promote(t, d, standby) }))
	require.NoError(t, retry(settling, func() error { return unless(d.primary(t).Name == standby.Name, "%s is not promoted", standby.Name) }))
	d.requireRows(t)
	d.waitRunning(t)
	return pods[i]
}

// inEach runs a function for each item at the same time, as subtests.
func inEach[T any](t *testing.T, items []T, name func(T) string, do func(*testing.T, T)) {
	t.Helper()
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { t.Run(name(item), func(t *testing.T) { do(t, item) }) })
	}
	running.Wait()
}

// strike is a move whose primary is to die at a step.
type strike struct {
	*mover
	step   step
	before state
	writer *writer
}

// TestNodeOfPrimaryKilled lets one death serve several databases, each at a step of its own.
func TestNodeOfPrimaryKilled(t *testing.T) {
	// The handover comes last, since it takes the replica off the victim.
	steps := []step{recorded, spareAdded, spareFilled, barred, offline, online, refilled, spareGone, handover}
	if only := setting("STEPS", ""); only != "" {
		steps = slices.DeleteFunc(steps, func(s step) bool { return !slices.Contains(strings.Split(only, ","), s.name) })
		require.Len(t, steps, strings.Count(only, ",")+1, "BERTH_DATA_STEPS names an unknown step")
	}
	var databases []*database
	for round := range slices.Chunk(steps, lanes) {
		var names []string
		for _, s := range round {
			names = append(names, s.name)
		}
		passed := t.Run(strings.Join(names, ","), func(sub *testing.T) {
			for len(databases) < len(round)*len(engines) {
				e := engines[len(databases)%len(engines)]
				databases = append(databases, order(sub, shape{product: e, namespace: newNamespace(t), oneOn: victim()}))
			}
			killPrimaries(sub, databases[:len(round)*len(engines)], round)
		})
		if !passed {
			for _, d := range databases {
				kubectl(t, "", "-n", d.namespace, "delete", "clusters.apps.kubeblocks.io", "--all", "--wait=false")
			}
			databases = nil
		}
	}
}

func killPrimaries(t *testing.T, databases []*database, steps []step) {
	together(t, databases, func(d *database) {
		if d.service == "" {
			d.load(t)
		}
		d.arrange(t, true)
	})
	var strikes []*strike
	for i, d := range databases {
		s, pod := &strike{step: steps[i/len(engines)], before: d.observe(t)}, d.standby(t)
		switch s.step.name {
		case handover.name:
			pod = d.primary(t)
		case spareAdded.name:
			d.engine().slowCopies(t, d, slowCopy) // The spare is to be empty, and the moving standby the only copy.
		}
		s.mover, s.writer = d.mover(t, pod), d.write(t)
		strikes = append(strikes, s)
	}
	lineUp(t, strikes)

	struck := time.Now()
	revive := kill(t, victim(), "start")
	dead := time.Now()
	t.Logf("%s: %s is dead", dead.Format(time.TimeOnly), victim())
	together(t, strikes, func(s *strike) { s.d.excuseUndelivered(t, victim(), struck, dead) })
	together(t, strikes, func(s *strike) {
		assert.True(t, soon(2*settling, func() bool { return s.d.lastWrite().After(dead.Add(writeTimeout)) }), "%s: no failover", s)
	})
	revive()

	inEach(t, strikes, (*strike).String, func(t *testing.T, s *strike) {
		s.arrive(t)
		s.d.engine().slowCopies(t, s.d, 0)
		s.writer.stop(t)
		s.d.requireMoved(t, s.before, s.old)
		t.Logf("%d rows that replication had not delivered are lost in this database so far",
			len(s.d.missing(t, s.d.primary(t), s.d.acknowledged())))
	})
}

func (s *strike) String() string { return s.d.product.name() + "-" + s.step.name }

// together runs a function for each item at the same time, and then stops the test if it has failed.
func together[T any](t *testing.T, items []T, do func(T)) {
	t.Helper()
	var running sync.WaitGroup
	var finished atomic.Int32
	for _, item := range items {
		running.Go(func() {
			do(item)
			finished.Add(1)
		})
	}
	if running.Wait(); int(finished.Load()) < len(items) {
		t.FailNow()
	}
}

// lineUp returns when each move is at its step. It stops those that get there first with SIGSTOP. A step that would pass even
// so, as a new pod fills itself, is approached last, from the step before it.
func lineUp(t *testing.T, strikes []*strike) {
	t.Helper()
	hold := func(s *strike, at step) {
		require.True(t, s.reaches(at, patience), "%s: the move did not come to the step %s", s, at.name)
		s.freeze()
	}
	together(t, strikes, func(s *strike) {
		switch s.step.name {
		case spareAdded.name:
		case online.name:
			s.start(t)
			hold(s, offline)
		default:
			s.start(t)
			hold(s, s.step)
		}
	})
	together(t, strikes, func(s *strike) {
		switch s.step.name {
		case spareAdded.name:
			s.start(t)
			hold(s, spareAdded)
		case online.name:
			s.thaw()
			hold(s, online)
		}
	})
	var handingOver []*database
	for _, s := range strikes {
		if s.step.name == handover.name {
			s.thaw()
			handingOver = append(handingOver, s.d)
		}
	}
	if len(handingOver) > 0 {
		awaitPause(t, handingOver...)
	}
	for _, s := range strikes {
		s.thaw()
	}
}

func cordon(t *testing.T, node string) {
	t.Helper()
	t.Cleanup(func() { kubectl(t, "", "uncordon", node) })
	kubectl(t, "", "cordon", node)
}

func TestNodeCordonedInMidMove(t *testing.T) {
	require.GreaterOrEqual(t, len(nodes), 5, "two replicas, a spare and two targets need five nodes")
	for _, e := range engines {
		t.Run(e.name(), func(t *testing.T) {
			s := newSeries(t, shape{product: e})
			cordonTarget := func(t *testing.T, m *mover) string {
				m.await(t, spareAdded)
				m.freeze()
				defer m.thaw()
				cordon(t, m.target())
				return m.target()
			}
			s.run("another-target-is-chosen", func(t *testing.T, d *database) {
				var cordoned string
				pod := d.standby(t)
				d.move(t, pod, func(m *mover) { cordoned = cordonTarget(t, m) })
				assert.NotEqual(t, cordoned, get(t, kube.Pods, d.namespace, pod.Name).Spec.NodeName)
			})
			s.run("a-named-target-is-not-changed", func(t *testing.T, d *database) {
				before, w := d.observe(t), d.write(t)
				m := d.mover(t, d.standby(t), "--to", d.freeNode(t)).start(t)
				cordonTarget(t, m)
				assert.Equal(t, 1, m.exitCode(t), "berth's exit code")
				w.stop(t)
				d.requireMoved(t, before)
			})
		})
	}
}

// freeNode returns a node with no replica, in another zone than the primary if there is one.
func (d *database) freeNode(t *testing.T) string {
	t.Helper()
	zone := func(node string) string { return get(t, kube.Nodes, "", node).Labels[corev1.LabelTopologyZone] }
	free := slices.Clone(nodes)
	for _, pod := range d.pods(t) {
		free = slices.DeleteFunc(free, func(node string) bool { return node == pod.Spec.NodeName })
	}
	taken := zone(d.primary(t).Spec.NodeName)
	return free[max(0, slices.IndexFunc(free, func(node string) bool { return zone(node) != taken }))]
}
