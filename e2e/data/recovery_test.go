//go:build data

package data

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// loss is a database whose standby is on the victim.
type loss struct {
	*mover
	d        *database
	alsoMove bool
	volume   string
	before   state
	writer   *writer
}

func (l *loss) String() string {
	if l.alsoMove {
		return l.d.product.name() + "-beside-berth-move"
	}
	return l.d.product.name() + "-alone"
}

func (l *loss) prepare(t *testing.T) {
	t.Helper()
	pod := l.d.load(t).arrange(t, false)
	l.volume = get(t, kube.Claims, l.d.namespace, claimOf(pod)).Spec.VolumeName
	l.mover, l.before, l.writer = l.d.mover(t, pod), l.d.observe(t), l.d.write(t)
}

// deleteVictim is also the control: each standby stays stuck while no berth is at work.
func deleteVictim(t *testing.T, losses []*loss) {
	t.Helper()
	kill(t, victim(), "wipe")
	kubectl(t, "", "delete", "node", victim())
	together(t, losses, func(l *loss) {
		require.True(t, soon(patience, func() bool { return l.at(online) }), "%s: the pod has no successor", l)
		requireStuck(t, l.d.namespace, kb.LabelPodName+"="+l.old.Name)
	})
}

// requireMended leaves the old volume out, since nothing can delete that of a machine that is gone.
func (l *loss) requireMended(t *testing.T) {
	t.Helper()
	l.writer.stop(t)
	requireOnlyMoved(t, l.before, l.d.requireAsFound(t, l.before, l.volume), l.old)
}

func TestNodeDeletedAndRecovered(t *testing.T) {
	var losses []*loss
	var namespaces []string
	for _, e := range engines {
		for _, alsoMove := range []bool{false, true} {
			d := order(t, shape{
				product: e, oneOn: victim(), sentinelsOn: nodes[:len(nodes)-1], annotations: map[string]string{"berth/recover": "true"},
			})
			losses, namespaces = append(losses, &loss{d: d, alsoMove: alsoMove}), append(namespaces, d.namespace)
		}
	}
	together(t, losses, func(l *loss) { l.prepare(t) })

	deleteVictim(t, losses)
	startDaemon(t, "--recover-after=10s", "--namespaces="+strings.Join(namespaces, ","))
	together(t, losses, func(l *loss) {
		require.True(t, soon(patience, func() bool { return l.at(recorded) || l.at(requested) }), "%s: no recovery has begun", l)
		if l.alsoMove {
			l.start(t)
		}
	})

	inEach(t, losses, (*loss).String, func(t *testing.T, l *loss) {
		if l.alsoMove {
			l.arrive(t)
		}
		l.d.waitRunning(t)
		assert.True(t, soon(patience, func() bool { return !l.at(recorded) }), "the recovery has not ended")
		l.requireMended(t)
	})
}

// The standby's node goes in the middle of its move, and the command is interrupted. The spare is then the only standby.
func TestNodeDeletedBeforeAnUndo(t *testing.T) {
	var losses []*loss
	for _, e := range engines {
		losses = append(losses, &loss{d: order(t, shape{product: e, oneOn: victim(), sentinelsOn: nodes[:len(nodes)-1]})})
	}
	together(t, losses, func(l *loss) {
		l.prepare(t)
		l.start(t).await(t, spareAdded)
		l.freeze()
		require.NoError(t, retry(patience, func() error { return unless(len(l.d.pods(t)) == 3, "%s: there is no spare", l) }))
		l.d.waitRunning(t)
		l.d.requireRows(t)
	})

	deleteVictim(t, losses)

	inEach(t, losses, (*loss).String, func(t *testing.T, l *loss) {
		spare := get(t, kube.Pods, l.d.namespace, l.d.component()+"-2")
		l.run.Signal(syscall.SIGINT)
		l.thaw()
		l.await(t, givenUp)
		waits := func() bool { return strings.Contains(l.run.Log(), "beside the spare "+spare.Name) }
		require.True(t, soon(settling, waits), "the undo does not wait")
		l.run.Kill()
		require.True(t, soon(settling, func() bool { return l.at(leaseEnded) }))
		require.Equal(t, spare.UID, get(t, kube.Pods, l.d.namespace, spare.Name).UID)
		assert.Empty(t, l.d.missing(t, spare, l.d.owed()[:firstRows]))

		l.start(t).arrive(t)
		l.requireMended(t)
	})
}
