package foresight_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// outcome is what happened to a submitted object.
type outcome string

const (
	endedWell     outcome = "ended well"
	endedTogether outcome = "ended with replicas together"
	misplaced     outcome = "ended on another node"
	stuck         outcome = "stuck"
	// repaired is stuck at first, and ended well once the daemon was started.
	repaired outcome = "stuck until the daemon ran"
	failed   outcome = "failed"
)

// observer follows every namespace through watches, since polling for many cases at once would slow the server.
type observer struct {
	pods     *kube.Table[corev1.Pod]
	claims   *kube.Table[corev1.PersistentVolumeClaim]
	clusters *kube.Table[kb.Cluster]
	requests *kube.Table[kb.OpsRequest]
	// quietLooks is how many looks without a change show that nothing more will happen.
	quietLooks int
}

const lookEvery = 250 * time.Millisecond

func observe(t *testing.T, l *lab.Lab) *observer {
	loop := kube.NewLoop(l.Config, slog.New(slog.DiscardHandler))
	o := &observer{
		pods: kube.Watch(loop, kube.Pods), claims: kube.Watch(loop, kube.Claims),
		clusters: kube.Watch(loop, kb.Clusters), requests: kube.Watch(loop, kb.OpsRequests), quietLooks: int(4 * time.Second / lookEvery),
	}
	if l.Real {
		// That outlasts the scheduler's longest backoff, and the minReadySeconds of Redis.
		o.quietLooks = int(15 * time.Second / lookEvery)
	}
	loop.Start(func() {})
	t.Cleanup(loop.Stop)
	return o
}

func (o *observer) podsIn(namespace string) []*corev1.Pod {
	return o.pods.Where(func(pod *corev1.Pod) bool {
		return pod.Namespace == namespace && !strings.HasPrefix(pod.Name, "tenant-")
	})
}

func (o *observer) databasePods(namespace, cluster string) []*corev1.Pod {
	return slices.DeleteFunc(o.podsIn(namespace), func(pod *corev1.Pod) bool {
		return pod.Labels[kb.LabelInstance] != cluster || kube.OwnerKind(pod) != kb.InstanceSets.Name
	})
}

// running reports whether a Cluster has done with its Backup and has all its pods, Ready.
func (o *observer) running(namespace, name string) bool {
	cluster := o.clusters.Get(namespace, name)
	if cluster == nil || cluster.Status.Phase != kb.Running || cluster.Status.ObservedGeneration != cluster.Generation {
		return false
	}
	var wanted int32
	for _, component := range cluster.Spec.ComponentSpecs {
		wanted += component.Replicas
	}
	for _, sharding := range cluster.Spec.Shardings {
		wanted += sharding.Shards * sharding.Template.Replicas
	}
	pods := o.databasePods(namespace, name)
	return cluster.Annotations[kb.AnnotationRestore] == "" && len(pods) == int(wanted) &&
		!slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return !kube.Ready(pod) || pod.DeletionTimestamp != nil })
}

// standstill returns a test that holds once a namespace has not changed for a while. With needsPod, a pod must be
// Unschedulable all that time, and none may be starting or stopping.
func (o *observer) standstill(namespace string, needsPod bool) func() bool {
	last, quiet := "", 0
	return func() bool {
		pods := o.podsIn(namespace)
		busy := func(pod *corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending && !kube.Unschedulable(pod)
		}
		quiet++
		if now := o.describe(namespace); now != last || needsPod &&
			(!slices.ContainsFunc(pods, kube.Unschedulable) || slices.ContainsFunc(pods, busy)) {
			last, quiet = now, 0
		}
		return quiet >= o.quietLooks
	}
}

// describe gives the state of a namespace's pods and claims.
func (o *observer) describe(namespace string) string {
	var lines []string
	for _, pod := range o.podsIn(namespace) {
		lines = append(lines, fmt.Sprintf("\n  pod %s %.8s on %q %s ready=%t %s", pod.Name, pod.UID, pod.Spec.NodeName, pod.Status.Phase,
			kube.Ready(pod), pod.Annotations[kb.AnnotationStopSidecar]))
	}
	for _, claim := range o.claims.Where(func(c *corev1.PersistentVolumeClaim) bool { return c.Namespace == namespace }) {
		lines = append(lines, fmt.Sprintf("\n  claim %s %s", claim.Name, claim.Status.Phase))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
