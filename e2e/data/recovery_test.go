//go:build data

package data

import (
	"strings"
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
	together(t, losses, func(l *loss) {
		pod := l.d.load(t).arrange(t, false)
		l.volume = get(t, kube.Claims, l.d.namespace, claimOf(pod)).Spec.VolumeName
		l.mover, l.before, l.writer = l.d.mover(t, pod), l.d.observe(t), l.d.write(t)
	})

	kill(t, victim(), "wipe")
	kubectl(t, "", "delete", "node", victim())

	together(t, losses, func(l *loss) {
		require.True(t, soon(patience, func() bool { return l.at(online) }), "%s: the pod has no successor", l)
		requireStuck(t, l.d.namespace, kb.LabelPodName+"="+l.old.Name)
	})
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
		l.writer.stop(t)
		// Nothing can delete the volume of a machine that is gone.
		requireOnlyMoved(t, l.before, l.d.requireAsFound(t, l.before, l.volume), l.old)
	})
}
