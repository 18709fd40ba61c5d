package lab

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/sim"
)

const (
	// A wait asks less often as it goes on, though still several times within the attach delay.
	firstPoll, slowestPoll = 100 * time.Millisecond, 300 * time.Millisecond
	// quietPeriod outlasts the controllers' one-second polls and the attach delay.
	quietPeriod = sim.DefaultAttachDelay + time.Second
	quietLooks  = 3
)

// Eventually waits until a condition holds. It gives up after two minutes, or
// BERTH_E2E_TIMEOUT, and at once if a program of the lab has died.
func (l *Lab) Eventually(described string, holds func() bool) {
	l.t.Helper()
	limit, err := time.ParseDuration(cmp.Or(os.Getenv("BERTH_E2E_TIMEOUT"), "2m"))
	l.must(err)
	deadline := time.After(limit)
	for pause := firstPoll; !holds(); pause = min(pause*5/4, slowestPoll) {
		if err := l.casualty(); err != nil {
			l.t.Fatalf("while waiting until %s: %v", described, err)
		}
		select {
		case <-time.After(pause):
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
	// Looks are counted, not timed, so that a machine that stalls for the whole period does not pass for a quiet cluster.
	last, quiet := "", 0
	l.Eventually("the cluster settles", func() bool {
		if now := l.versions(); now == last {
			quiet++
		} else {
			last, quiet = now, 0
		}
		if quiet == quietLooks {
			return true
		}
		time.Sleep(quietPeriod/quietLooks - firstPoll)
		return false
	})
}

// versions changes whenever an object of a tracked kind does. A kind that cannot be listed counts as empty.
func (l *Lab) versions() string {
	var text strings.Builder
	for _, resource := range l.kinds {
		list, err := l.Metadata.Resource(resource).List(l.ctx(), metav1.ListOptions{})
		if err != nil {
			continue
		}
		for _, object := range list.Items {
			version := object.ResourceVersion
			if object.Annotations[annotationMove] != "" {
				version = l.contentBesideLease(resource, &object)
			}
			fmt.Fprintln(&text, object.UID, version)
		}
	}
	return text.String()
}

const annotationMove = "berth/move"

var leaseRenewal = regexp.MustCompile(`"renewed":\d+`)

// contentBesideLease stands for the version of a Cluster with a move. A move that only waits still renews its lease there,
// about once in a quiet period.
func (l *Lab) contentBesideLease(resource schema.GroupVersionResource, listed metav1.Object) string {
	cluster, err := l.Dynamic.Resource(resource).Namespace(listed.GetNamespace()).Get(l.ctx(), listed.GetName(), metav1.GetOptions{})
	if err != nil {
		return listed.GetResourceVersion()
	}
	cluster.SetResourceVersion("")
	cluster.SetManagedFields(nil)
	return leaseRenewal.ReplaceAllString(fmt.Sprint(cluster.Object), "")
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
