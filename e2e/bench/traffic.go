package main

import (
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/berth/berth/e2e/internal/kb"
)

// serve starts berth, and returns once it has synced and hears what the source sends.
func (s *source) serve(env []string, flags ...string) *subject {
	berth := s.startBerth(s.kubeconfig, env, flags...)
	s.awaitWatches(berth)
	return berth
}

func (s *source) awaitWatches(berth *subject) {
	berth.await("its watches are open", func() (open bool) {
		s.locked(func() { open = s.watches["pods"] != nil && s.watches["jobs"] != nil && s.watches["addons"] != nil })
		return open
	})
}

// eventsPerReplacement is how many events tell that a pod has been replaced. berth keeps nothing of two of them.
const eventsPerReplacement = 6

// churn replaces bystanders all over the cluster, as rollouts do, until about so many events have been sent.
func (s *source) churn(events int) (sent int) {
	for ; sent < events; sent += eventsPerReplacement {
		s.replaceBystander()
		check(s.ctx.Err())
	}
	return sent
}

func (s *source) replaceBystander() {
	const stride = 7919 // A prime, so that every pod has its turn.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replaced++
	i := s.replaced * stride % s.fleet.pods
	old, running := s.fleet.pod(i, s.generations[i]), s.fleet.pod(i, s.generations[i]+1)
	s.generations[i]++
	pending := *running
	pending.Status = corev1.PodStatus{Phase: corev1.PodPending}
	unbound := pending
	unbound.Spec.NodeName = ""

	s.send("pods", watch.Modified, s.stamp(readdressed(old)))
	s.send("pods", watch.Deleted, s.stamp(old))
	s.send("pods", watch.Added, s.stamp(&unbound))
	s.send("pods", watch.Modified, s.stamp(&pending))
	s.send("pods", watch.Modified, s.stamp(readdressed(running)))
	s.bystanders[i] = s.stamp(running)
	s.send("pods", watch.Modified, s.bystanders[i])
}

// readdressed differs from a pod in nothing that berth keeps.
func readdressed(pod *corev1.Pod) *corev1.Pod {
	changed := *pod
	changed.Status.PodIP = "10.64.0.2"
	return &changed
}

// murmur sends changes to nothing that berth keeps.
func (s *source) murmur(events int) {
	s.locked(func() {
		for i := range events {
			i %= s.fleet.pods
			s.send("pods", watch.Modified, s.stamp(readdressed(s.fleet.pod(i, s.generations[i]))))
		}
		s.flush("pods")
	})
}

// drain returns once berth has taken in every pod event so far, which shows when it follows a pod sent after them.
// Other operations must not come or go meanwhile.
func (s *source) drain(berth *subject) {
	before := berth.operations()
	marker := stuckPod(metaOf(kb.Namespace, "marker", map[string]string{kb.LabelManagedBy: "kubeblocks"}), controllerSpec())
	s.locked(func() { s.put("pods", marker) })
	berth.await("it follows the marker", func() bool { return berth.operations() == before+1 })
	s.locked(func() { s.remove("pods", marker) })
	berth.await("it forgets the marker", func() bool { return berth.operations() == before })
}

// relist expires the watch on pods, and returns once berth has taken in a new list.
func (s *source) relist(berth *subject) {
	s.locked(func() {
		format := wires["pods"]
		format.Kind = "Status"
		gone := &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusGone, Reason: metav1.StatusReasonExpired}
		open := s.watches["pods"]
		_, _ = open.Write(format.event(watch.Error, encode(gone)))
		open.flush()
		delete(s.watches, "pods")
		close(open.end)
		// After a watch has been down for long, no pod has the version that it had.
		for i := range s.bystanders {
			s.bystanders[i] = s.stamp(s.fleet.pod(i, s.generations[i]))
		}
	})
	s.awaitWatches(berth)
	s.drain(berth)
}

// settledHeap keeps berth allocating until its collector has run twice, and returns the heap that was live.
func (s *source) settledHeap(berth *subject) float64 {
	const collections = "go_gc_duration_seconds_count"
	enough := berth.metric(collections) + 2
	berth.await("it has collected garbage", func() bool {
		s.murmur(200)
		return berth.metric(collections) >= enough
	})
	return berth.liveHeap()
}

func (s *source) begin(in install) {
	s.locked(func() {
		s.put("addons", in.addon)
		s.put("jobs", in.job)
		s.put("pods", in.pod)
	})
}

// finish waits until berth has placed an install's pod, and deletes the install.
func (s *source) finish(berth *subject, in install) {
	berth.await("it has placed "+in.pod.Name, func() (placed bool) {
		s.locked(func() { placed = in.pod.Spec.NodeName != "" })
		return placed
	})
	s.locked(func() {
		s.remove("pods", in.pod)
		s.remove("jobs", in.job)
		s.remove("addons", in.addon)
	})
}
