package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

func (b *bench) reaction() []row {
	c := b.newCluster("")
	defer c.Stop()
	return c.reactionRows(3, "no other pods", b.sized(101, 1))
}

// largestAPIServer writes its pods straight into etcd, and leaves out their bulk so that they fit one machine.
func (b *bench) largestAPIServer() []row {
	c, f := b.newCluster(""), newFleet(b.mostPods())
	defer c.Stop()
	values := map[string][]byte{}
	var last *corev1.Pod
	for i := range f.pods {
		last = f.pod(i, 0)
		last.ManagedFields, last.Status.ContainerStatuses = nil, nil
		last.Spec.Containers = []corev1.Container{{Name: "app", Image: "app", Resources: last.Spec.Containers[0].Resources}}
		values["/registry/pods/"+last.Namespace+"/"+last.Name] = wires["pods"].object(encode(last))
	}
	check(c.StoreInEtcd(b.ctx, values))
	c.createMarkerAndAwaitCache()
	return c.reactionRows(5, text("%d pods", f.pods), b.sized(21, 1))
}

// createMarkerAndAwaitCache returns once the API server's cache holds all pods so far.
func (c *cluster) createMarkerAndAwaitCache() {
	pods := c.Client.CoreV1().Pods(kb.Namespace)
	marker := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "marker"}, Spec: controllerSpec()}
	marker.Spec.NodeName = nodeName(0)
	must(pods.Create(c.ctx, marker, metav1.CreateOptions{}))
	c.await("the API server's cache has caught up", func() bool {
		_, err := pods.Get(c.ctx, marker.Name, metav1.GetOptions{ResourceVersion: "0"})
		return err == nil
	})
}

func (c *cluster) reactionRows(limit float64, among string, samples int) []row {
	check(c.StartScheduler())
	stop := c.startBareLoop()
	defer stop()
	bareWrite, bareBinding := c.reactionOf(byBareLoop, "bare", samples)
	stop()
	berth := c.startBerth(c.Kubeconfig, nil)
	defer berth.Kill()
	berth.rest()
	earlier := len(c.requests(byBerth))
	write, binding := c.reactionOf(byBerth, "addon", samples)
	lists := slices.DeleteFunc(c.requests(byBerth)[earlier:], func(r request) bool { return r.Verb != "list" })
	scans := count(lists, request.mayReadEveryPod)
	return []row{
		bounded(limit, "Unschedulable to first write, among "+among+", median", duration, write, bareWrite, "bare loop"),
		compare("The same, to the Binding", duration, binding, bareBinding, "bare loop"),
		{
			measure: "Lists by those repairs for which etcd may read every pod", figure: text("%d", scans),
			baseline: text("%d lists in all", len(lists)), target: "0", verdict: judge(scans == 0 && len(lists) > 0), counted: true,
		},
	}
}

// mayReadEveryPod holds for a list across namespaces that is paged or names no version, which the cache need not serve.
func (r request) mayReadEveryPod() bool {
	cached := strings.Contains(r.RequestURI, "resourceVersion=") && !strings.Contains(r.RequestURI, "limit=")
	return strings.HasPrefix(r.RequestURI, "/api/v1/pods") && !cached
}

// reactionOf returns the median seconds from the answer to the scheduler's verdict until the answers to a client's
// first write, which is to the Addon, and to its Binding.
func (c *cluster) reactionOf(client, name string, samples int) (toWrite, toBinding float64) {
	var installs []install
	for i := range samples {
		in := newInstall(fmt.Sprint(name, "-", i))
		c.beginAndAwaitBound(in)
		c.end(in)
		installs = append(installs, in)
	}
	verdicts, writes := c.requests("kube-scheduler/"), c.requests(client)
	first := func(requests []request, resource, name string) request {
		at := slices.IndexFunc(requests, func(r request) bool {
			return r.isWrite() && r.ObjectRef.Resource == resource && r.ObjectRef.Name == name
		})
		if at < 0 {
			check(fmt.Errorf("the audit log has no write to %s/%s", resource, name))
		}
		return requests[at]
	}
	var toWrites, toBindings []float64
	for _, in := range installs {
		verdict := first(verdicts, "pods", in.pod.Name).Answered
		toWrites = append(toWrites, first(writes, "addons", in.addon.GetName()).Answered.Sub(verdict).Seconds())
		toBindings = append(toBindings, first(writes, "pods", in.pod.Name).Answered.Sub(verdict).Seconds())
	}
	return median(toWrites), median(toBindings)
}

// beginAndAwaitBound watches, since to poll would take the processor from what is being timed.
func (c *cluster) beginAndAwaitBound(in install) {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + in.pod.Name + ",spec.nodeName!=", ResourceVersion: "0"}
	options.TimeoutSeconds = new(int64(patience.Seconds()))
	bound := must(c.Client.CoreV1().Pods(kb.Namespace).Watch(c.ctx, options))
	defer bound.Stop()
	c.begin(in)
	if event := <-bound.ResultChan(); event.Type != watch.Added {
		check(fmt.Errorf("%s was not seen bound", in.pod.Name))
	}
}

const byBareLoop = "bare-loop/"

// startBareLoop makes berth's two writes for each unschedulable pod that it sees, and proves nothing.
func (c *cluster) startBareLoop() (stop func()) {
	config := rest.CopyConfig(c.Config)
	config.UserAgent = byBareLoop
	pods := must(kubernetes.NewForConfig(config)).CoreV1().Pods(kb.Namespace)
	addons := must(dynamic.NewForConfig(config)).Resource(kb.Addons.Resource)
	ctx, cancel := context.WithCancel(c.ctx)
	events := must(pods.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
	var running sync.WaitGroup
	running.Go(func() {
		for event := range events.ResultChan() {
			if pod, isPod := event.Object.(*corev1.Pod); isPod && kube.Unschedulable(pod) {
				// A failure shows as a pod that is never bound, or as a write that the audit log lacks.
				patch := []byte(`{"metadata":{"annotations":{"seen":"1"}}}`)
				_, _ = addons.Patch(ctx, pod.Labels[kb.LabelAddon], types.MergePatchType, patch, metav1.PatchOptions{})
				binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "system-0"}}
				_ = pods.Bind(ctx, binding, metav1.CreateOptions{})
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
