package live

import (
	"fmt"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

func TestARelistEmitsOnlyWhatDiffers(t *testing.T) {
	for mode, streams := range listModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			pods := realisticPods(2*pageSize + 1)
			server := newPodServer(t, streams, pods...)
			changes := make(chan store.Change, 2*len(pods))
			informer, stop := server.watchPods(t, func(change store.Change) { changes <- change })
			defer stop()
			require.Len(t, changes, len(pods), "synced means delivered")
			first := map[string]store.Fact{}
			for range pods {
				change := <-changes
				first[change.Key.Name] = change.Fact
			}

			gone, reborn, finished, touched := &pods[0], &pods[1], &pods[2], &pods[3]
			reborn.UID = "new"
			finished.Status.Phase = corev1.PodSucceeded
			touched.Status.PodIP = "10.0.0.1"
			for _, pod := range []*corev1.Pod{reborn, finished, touched} {
				pod.ResourceVersion = "1999999"
			}
			server.set(t, pods[1:]...)
			server.expire <- struct{}{}

			got := map[string][]string{}
			for range 4 {
				change, state := <-changes, "gone"
				if pod, present := change.Fact.(*store.Pod); present {
					state = fmt.Sprint(pod.UID, " ", pod.Phase)
				}
				got[change.Key.Name] = append(got[change.Key.Name], state)
			}
			assert.Equal(t, map[string][]string{
				gone.Name:     {"gone"},
				reborn.Name:   {"gone", "new Running"},
				finished.Name: {string(finished.UID) + " Succeeded"},
			}, got)
			stop()
			assert.Empty(t, changes)
			trimmed := &entry{fact: informer.held.get(touched.Namespace, touched.Name)}
			assert.Same(t, first[touched.Name], trimmed.fact, "the cache and the store share one fact")

			again, err := informer.trim(trimmed)
			require.NoError(t, err)
			assert.Same(t, trimmed, again)
		})
	}
}

func TestAReplacementSharesTheLabelsOfAPodListedLongAgo(t *testing.T) {
	informer, stop := newPodServer(t, true, *realisticPod(0)).watchPods(t, func(store.Change) {})
	defer stop()
	labelsOf := func(pod *corev1.Pod) *byte {
		trimmed, err := informer.trim(pod)
		require.NoError(t, err)
		return unsafe.StringData(string(trimmed.fact.(*store.Pod).Labels))
	}
	listed := labelsOf(realisticPod(0))
	for app := range 5000 { // More than the converter remembers.
		labelsOf(realisticPod((app + 1) * replicasPerApp))
	}

	leaving := realisticPod(0)
	leaving.Status.Phase = corev1.PodFailed
	labelsOf(leaving)

	assert.Same(t, listed, labelsOf(realisticPod(1)))
}

func TestABurstOfEqualVersionsLeavesOneFactInMemory(t *testing.T) {
	w, err := New(newPodServer(t, true).config, Options{})
	require.NoError(t, err)
	var stored []store.Fact
	pods := w.newInformer(store.KindPod, nil, "", func(change store.Change) { stored = append(stored, change.Fact) })
	for i := range 3 {
		pod := realisticPod(0)
		pod.ResourceVersion = fmt.Sprint(i)
		require.NoError(t, pods.Update(pod))
	}

	require.Len(t, stored, 1)
	assert.Same(t, stored[0], pods.held.get(realisticPod(0).Namespace, realisticPod(0).Name))
}

func TestNothingIsSyncedWhileAKindIsListedAgain(t *testing.T) {
	for mode, streams := range listModes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			pods := realisticPods(2)
			server := newPodServer(t, streams, pods...)
			var watching atomic.Pointer[informer]
			syncedAtChange := make(chan bool, 1)
			informer, stop := server.watchPods(t, func(store.Change) {
				if i := watching.Load(); i != nil {
					syncedAtChange <- i.Synced()
				}
			})
			defer stop()
			informer.mu.Lock()
			informer.running = true
			informer.mu.Unlock()
			watching.Store(informer)
			require.True(t, informer.Synced())

			server.set(t, pods[1:]...)
			server.expire <- struct{}{}

			assert.False(t, <-syncedAtChange, "while the new list is emitted")
			for !informer.Synced() {
				<-informer.SyncChanged()
			}
		})
	}
}
