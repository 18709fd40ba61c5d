package lab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/sim"
)

const (
	pollInterval = 100 * time.Millisecond
	// quietPeriod outlasts the controllers' one-second polls and the attach delay.
	quietPeriod = sim.DefaultAttachDelay + 500*time.Millisecond
)

// Eventually waits until a condition holds. It gives up after two minutes, or
// BERTH_E2E_TIMEOUT, and at once if a program of the lab has died.
func (l *Lab) Eventually(described string, holds func() bool) {
	l.t.Helper()
	limit, err := time.ParseDuration(cmp.Or(os.Getenv("BERTH_E2E_TIMEOUT"), "2m"))
	l.must(err)
	deadline := time.After(limit)
	for !holds() {
		if err := l.casualty(); err != nil {
			l.t.Fatalf("while waiting until %s: %v", described, err)
		}
		select {
		case <-time.After(pollInterval):
		case <-deadline:
			l.t.Fatalf("gave up after %s waiting until %s", limit, described)
		case <-l.t.Context().Done():
			l.t.Fatalf("interrupted while waiting until %s", described)
		}
	}
}

func (l *Lab) casualty() error {
	for _, p := range l.managers {
		if p.Exited() {
			return fmt.Errorf("KubeBlocks exited; %s ends:\n%s", filepath.Base(p.LogPath), p.Tail(20))
		}
	}
	for _, b := range l.berths {
		if b.died() {
			return fmt.Errorf("berth exited with code %d", b.ExitCode())
		}
	}
	return l.Err()
}

// Settle waits until nobody has anything more to do: no pod, claim, Job or KubeBlocks
// object has changed for a while. Call it before asserting that something did not happen.
func (l *Lab) Settle() {
	l.t.Helper()
	var (
		last    string
		changed time.Time
	)
	l.Eventually("the cluster settles", func() bool {
		var now strings.Builder
		for _, object := range l.everything() {
			fmt.Fprintln(&now, object.GetUID(), object.GetResourceVersion())
		}
		if now.String() != last {
			last, changed = now.String(), time.Now()
		}
		time.Sleep(4 * pollInterval) // Listing everything is dear.
		return time.Since(changed) > quietPeriod+4*pollInterval
	})
}

// WaitUnschedulable returns a pod, matching a label selector, for which the scheduler has found no node.
func (l *Lab) WaitUnschedulable(selector string) *corev1.Pod {
	l.t.Helper()
	return l.Pods.WaitAny(selector, "is Unschedulable", kube.Unschedulable)
}

// RequireStuck fails unless this very pod is still Unschedulable once the cluster has settled.
func (l *Lab) RequireStuck(pod *corev1.Pod) {
	l.t.Helper()
	l.Settle()
	if now := l.Pods.Find(Key(pod)); !kube.Unschedulable(now) || now.UID != pod.UID {
		l.t.Fatalf("pod %s did not stay stuck", Key(pod))
	}
}
