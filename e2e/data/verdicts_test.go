//go:build data

package data

import (
	"context"
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// nodeVerdict is what `berth check clusters` says that the loss of one node would do to a database.
type nodeVerdict struct {
	Verdict string
	Places  []string
}

func (d *database) nodeVerdict(t *testing.T) nodeVerdict {
	t.Helper()
	// The exit code is 1 in any case, since none of these databases has a Backup.
	out, _ := exec.Command(program, "check", "clusters", "-n", d.namespace, "-o", "json").Output()
	var report struct{ Clusters []struct{ Node nodeVerdict } }
	require.NoError(t, json.Unmarshal(out, &report), "%s", out)
	require.Len(t, report.Clusters, 1)
	return report.Clusters[0].Node
}

func (d *database) podsOn(t *testing.T, node string) []*corev1.Pod {
	t.Helper()
	return slices.DeleteFunc(d.pods(t), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node })
}

// newLopsidedEtcd has two of its three members on the victim.
func newLopsidedEtcd(t *testing.T) *database {
	t.Helper()
	d := order(t, shape{product: etcdProduct{}, replicas: 3, mayShare: true, onlyOn: []string{victim(), nodes[0]}, oneOn: victim()}).load(t)
	if members := d.podsOn(t, victim()); len(members) == 3 {
		d.mover(t, members[2], "--to", nodes[0]).start(t).arrive(t)
		d.waitRunning(t)
	}
	require.Len(t, d.podsOn(t, victim()), 2)
	return d
}

func TestNodeLostAsForeseen(t *testing.T) {
	pair := order(t, shape{product: postgresEngine{}, oneOn: victim()})
	sole := order(t, shape{product: postgresEngine{}, replicas: 1, oneOn: victim()})
	lopsided := newLopsidedEtcd(t)
	pair.load(t).arrange(t, true)
	require.Len(t, sole.load(t).podsOn(t, victim()), 1)
	require.Equal(t, "Outlives", pair.nodeVerdict(t).Verdict)
	require.Equal(t, nodeVerdict{"LosesMajority", []string{victim()}}, lopsided.nodeVerdict(t))
	require.Equal(t, nodeVerdict{"LosesLastCopy", []string{victim()}}, sole.nodeVerdict(t))
	survivor, w := lopsided.podsOn(t, nodes[0])[0], pair.write(t)

	struck := time.Now()
	revive := kill(t, victim(), "wipe")
	dead := time.Now()

	pair.excuseUndelivered(t, victim(), struck, dead)
	t.Run("outlives-it", func(t *testing.T) {
		require.True(t, soon(2*settling, func() bool { return pair.lastWrite().After(dead.Add(writeTimeout)) }), "no failover")
		w.halt()
		stayed := slices.DeleteFunc(pair.pods(t), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == victim() })
		assert.Empty(t, pair.missing(t, stayed[0], pair.owed()))
	})
	t.Run("loses-its-majority", func(t *testing.T) {
		_, err := ask(lopsided, survivor.Status.PodIP, func(s server, ctx context.Context) (bool, error) {
			return true, s.insert(ctx, lopsided.nextNumber())
		})
		require.Error(t, err, "the last member takes writes")
		assert.Empty(t, lopsided.missing(t, survivor, lopsided.owed()), "the verdict is that a copy remains")
	})
	t.Run("loses-its-last-copy", func(t *testing.T) {
		revive()
		sole.requireNoRows(t)
	})
}

// requireNoRows gives the replicas a minute in which to show any of the first rows.
func (d *database) requireNoRows(t *testing.T) {
	t.Helper()
	require.Error(t, retry(time.Minute, func() error {
		return unless(slices.ContainsFunc(d.pods(t), func(pod *corev1.Pod) bool {
			lacks, err := d.lacking(pod, d.owed())
			return err == nil && len(lacks) < firstRows
		}), "no replica has any row")
	}), "some rows have outlived their disks")
}
