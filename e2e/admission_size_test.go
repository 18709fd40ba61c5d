package e2e_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/store"
)

func sizeOf(l *lab.Lab) store.Size {
	spec := l.Clusters.Get("a").Spec.ComponentSpecs[0]
	return store.Size{Replicas: spec.Replicas, Offline: spec.OfflineInstances}
}

func waitReplicas(l *lab.Lab, names ...string) {
	l.Eventually("the replicas are the expected ones, and Ready", func() bool {
		var ready []string
		for _, pod := range l.DatabasePods("a") {
			if !kube.Ready(pod) {
				return false
			}
			ready = append(ready, pod.Name)
		}
		slices.Sort(ready)
		return slices.Equal(names, ready)
	})
}

func TestAdmissionKeepsOfflineInstances(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	manifest := l.Clusters.Manifest(lab.Database("a", 2, sim.Local, nil))
	submit(t, l, manifest, "apply")
	waitReplicas(l, "a-db-0", "a-db-1")
	l.Clusters.Edit("a", func(c *kb.Cluster) { c.Spec.ComponentSpecs[0].OfflineInstances = []string{"a-db-1"} })
	waitReplicas(l, "a-db-0", "a-db-2")
	volume := l.Claims.Get("data-a-db-2").UID

	explained := l.Command("explain")
	assert.Zero(t, explained.ExitCode, explained)
	assert.Contains(t, explained.Stdout, "OfflineInstancesAtRisk")

	log := filepath.Join(l.Dir, "events.jsonl")
	b := l.StartAdmitting("--event-log", log)
	for _, way := range waysToApplyAgain {
		warnings := submit(t, l, manifest, way...)
		t.Log(warnings)
		assert.Contains(t, warnings, "`offlineInstances: [a-db-1]`", way)
		require.Equal(t, store.Size{Replicas: 2, Offline: []string{"a-db-1"}}, sizeOf(l), way)
	}
	l.WaitEvent("Cluster/a", "OfflineInstancesKept")
	l.Settle()
	assert.Equal(t, volume, l.Claims.Get("data-a-db-2").UID)
	requireReplays(t, l, b, log, "OfflineInstancesKept")

	t.Log("the control")
	submit(t, l, manifest, "apply")
	l.Eventually("the volume is deleted", func() bool { return l.Claims.Find("data-a-db-2") == nil })
}

func TestAdmissionKeepsWhatAMoveHasChanged(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{})
	l.Machines.SetAttachDelay(0)
	manifest := l.Clusters.Manifest(lab.Database("a", 2, sim.Local, nil))
	submit(t, l, manifest, "apply")
	waitReplicas(l, "a-db-0", "a-db-1")
	log := filepath.Join(l.Dir, "events.jsonl")
	b := l.StartAdmitting("--event-log", log)

	recorded := func() *store.Move {
		move, _ := store.ParseMove(l.Clusters.Get("a").Annotations[store.AnnotationMove])
		return move
	}
	record := func(move *store.Move) {
		l.Clusters.Edit("a", func(c *kb.Cluster) {
			metav1.SetMetaDataAnnotation(&c.ObjectMeta, store.AnnotationMove, move.Annotation())
			c.Spec.ComponentSpecs[0].Replicas, c.Spec.ComponentSpecs[0].OfflineInstances = move.Size().Replicas, move.Size().Offline
		})
	}
	record(&store.Move{Component: "a-db", Part: "db", Pod: "a-db-1", Way: store.Replace, Found: store.Size{Replicas: 2}, Spare: "a-db-2"})
	move := recorded()
	require.True(t, move.Kept, "the chart must send an update that leaves the spec alone")

	move.SpareAdded = true
	record(move)
	waitReplicas(l, "a-db-0", "a-db-1", "a-db-2")
	move.TakenOffline = true
	record(move)
	waitReplicas(l, "a-db-0", "a-db-2")
	for _, way := range append([][]string{{"replace"}}, waysToApplyAgain...) {
		assert.Contains(t, submit(t, l, manifest, way...), "Pod a-db-1 is being moved", way)
		require.Equal(t, move.Size(), sizeOf(l), way)
		require.Equal(t, move, recorded(), way)
	}

	t.Log("the mover's own updates pass")
	move.TakenOffline, move.SpareAdded = false, false
	record(move)
	require.Equal(t, move.Found, sizeOf(l))
	l.Clusters.Edit("a", func(c *kb.Cluster) { delete(c.Annotations, store.AnnotationMove) })
	assert.Nil(t, recorded())
	requireReplays(t, l, b, log, "MoveGuarded", "MoveKept")

	t.Log("the control")
	move.Kept, move.SpareAdded = false, true
	record(move)
	assert.False(t, recorded().Kept)
	submit(t, l, manifest, "apply")
	assert.Equal(t, move.Found, sizeOf(l))
}
