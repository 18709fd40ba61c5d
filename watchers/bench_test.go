package watchers

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/berth/berth/store"
)

const replicasPerApp = 10

// realisticPod is a running bystander of about 4 KB. One app in ten has an anti-affinity rule.
func realisticPod(i int) *corev1.Pod {
	app := fmt.Sprintf("service-%05d", i/replicasPerApp)
	asked := corev1.ResourceList{"cpu": resource.MustParse("250m"), "memory": resource.MustParse("256Mi")}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprintf("team-%03d", i/1000), Name: fmt.Sprintf("%s-6d4cf56db6-%05d", app, i), ResourceVersion: fmt.Sprint(1_000_000 + i),
			UID:           types.UID(fmt.Sprintf("00000000-0000-0000-0000-%012d", i)),
			Labels:        map[string]string{"app.kubernetes.io/name": app, "pod-template-hash": "6d4cf56db6", "tier": "backend"},
			ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "kubelet", FieldsV1: metav1.NewFieldsV1(`{"f:` + strings.Repeat("x", 1500) + `":{}}`)}},
		},
		Spec:   corev1.PodSpec{NodeName: fmt.Sprintf("node-%04d.compute.internal", i%5000)},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}
	for _, name := range []string{"app", "proxy"} {
		container := corev1.Container{Name: name, Image: "example.com/" + name, Resources: corev1.ResourceRequirements{Requests: asked, Limits: asked}}
		for v := range 20 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", v), Value: strings.Repeat("v", 40)})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: name, AllocatedResources: asked, Resources: &container.Resources})
	}
	if i/replicasPerApp%10 == 0 {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": app}}},
		}}}
	}
	return pod
}

func BenchmarkPod(b *testing.B) {
	pod, converter := realisticPod(replicasPerApp), newTestConverter()
	wire, err := pod.Marshal()
	require.NoError(b, err)
	b.Run("baseline: decode", func(b *testing.B) {
		for b.Loop() {
			if err := new(corev1.Pod).Unmarshal(wire); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("convert", func(b *testing.B) {
		for b.Loop() {
			converter.pod(pod)
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// peakHeap returns the largest live heap that any collection finds while work runs. A concurrent collection also
// counts the garbage made while it marks; GODEBUG=gcstoptheworld=1 gives the exact figure.
func peakHeap(work func()) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	sample, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
	for tick := time.Tick(time.Millisecond); ; {
		select {
		case <-tick:
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
		case <-done:
			return float64(peak)
		}
	}
}

func (s *podServer) syncPlainInformer(b *testing.B) (stop func()) {
	client, err := corev1client.NewForConfig(s.config)
	require.NoError(b, err)
	plain := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (kruntime.Object, error) {
			return client.Pods("").List(ctx, options)
		},
		WatchFuncWithContext: client.Pods("").Watch,
	}, &corev1.Pod{}, 0)
	ctx, cancel := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() { plain.RunWithContext(ctx) })
	<-plain.HasSyncedChecker().Done()
	return func() {
		cancel()
		running.Wait()
	}
}

const benchmarkPods = 30_000

// BenchmarkFirstSync compares the time to sync with a plain informer's, from an in-process server.
func BenchmarkFirstSync(b *testing.B) {
	for mode, streams := range listModes {
		b.Run(mode, func(b *testing.B) {
			server := newPodServer(b, streams, realisticPods(benchmarkPods)...)
			timed := func(sync func() (stop func())) time.Duration {
				runtime.GC()
				start := time.Now()
				defer sync()()
				return time.Since(start)
			}
			var plain, trimming time.Duration
			for b.Loop() {
				plain += timed(func() func() { return server.syncPlainInformer(b) })
				trimming += timed(func() func() {
					_, stop := server.watchPods(b, func(store.Change) {})
					return stop
				})
			}
			b.ReportMetric(float64(trimming)/float64(plain), "time/plain")
		})
	}
}

// BenchmarkHeap compares the informer and the store with a plain informer, and their peaks with their steady size.
func BenchmarkHeap(b *testing.B) {
	for mode, streams := range listModes {
		b.Run(mode, func(b *testing.B) {
			server := newPodServer(b, streams, realisticPods(benchmarkPods)...)
			for b.Loop() {
				base := liveHeap()
				stop := server.syncPlainInformer(b)
				plain := liveHeap() - base
				<-server.watching
				stop()

				base = liveHeap()
				tables, pending := store.New(), []store.Change(nil)
				first := peakHeap(func() {
					_, stop = server.watchPods(b, func(change store.Change) {
						if pending = append(pending, change); len(pending) == 1000 {
							tables.Apply(pending)
							pending = nil
						}
					})
				}) - base
				<-server.watching
				steady := liveHeap() - base
				relist := peakHeap(func() {
					for range 2 { // the second expiry is heard only after the first relist has been taken in
						server.expire <- struct{}{}
						<-server.watching
					}
				}) - base
				stop()
				b.ReportMetric(steady/benchmarkPods, "B/pod")
				b.ReportMetric(steady/plain, "steady/plain")
				b.ReportMetric(first/steady, "first-peak/steady")
				b.ReportMetric(relist/steady, "relist-peak/steady")
			}
		})
	}
}
