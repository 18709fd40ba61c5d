package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

func (b *bench) reaction() []row {
	c := b.newCluster("")
	defer c.Stop()
	return []row{c.reactionRow("Unschedulable to first write, real API server, median", b.sized(101, 1))}
}

func (c *cluster) reactionRow(measure string, samples int) row {
	check(c.StartScheduler())
	stop := c.startBareLoop()
	defer stop()
	baseline := c.reactionOf(byBareLoop, "bare", samples)
	stop()
	berth := c.startBerth(c.Kubeconfig, nil)
	defer berth.Kill()
	return bounded(3, measure, duration, c.reactionOf(byBerth, "addon", samples), baseline, "bare loop")
}

// reactionOf returns the median seconds from the answer to the scheduler's verdict until the answer to a client's
// first write, which is to the Addon.
func (c *cluster) reactionOf(client, name string, samples int) float64 {
	var installs []install
	for i := range samples {
		in := newInstall(fmt.Sprint(name, "-", i))
		c.begin(in)
		c.awaitBound(in)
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
	var seconds []float64
	for _, in := range installs {
		seconds = append(
			seconds,
			first(writes, "addons", in.addon.GetName()).Answered.Sub(first(verdicts, "pods", in.pod.Name).Answered).Seconds(),
		)
	}
	return median(seconds)
}

const byBareLoop = "bare-loop/"

// startBareLoop makes berth's two writes for each unschedulable pod that it sees, and proves nothing.
func (c *cluster) startBareLoop() (stop func()) {
	config := rest.CopyConfig(c.Config)
	config.UserAgent = byBareLoop
	pods, addons := must(
		kubernetes.NewForConfig(config),
	).CoreV1().
		Pods(kb.Namespace),
		must(
			dynamic.NewForConfig(config),
		).Resource(kb.Addons.Resource)
	ctx, cancel := context.WithCancel(c.ctx)
	events := must(pods.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
	var running sync.WaitGroup
	running.Go(func() {
		for event := range events.ResultChan() {
			if pod, isPod := event.Object.(*corev1.Pod); isPod && kube.Unschedulable(pod) {
				// A failure shows as a pod that is never bound, or as a write that the audit log lacks.
				_, _ = addons.Patch(
					ctx,
					pod.Labels[kb.LabelAddon],
					types.MergePatchType,
					[]byte(`{"metadata":{"annotations":{"seen":"1"}}}`),
					metav1.PatchOptions{},
				)
				_ = pods.Bind(
					ctx,
					&corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "system-0"}},
					metav1.CreateOptions{},
				)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// burst starts berth when all the operations are blocked already.
func (b *bench) burst() []row {
	c := b.newCluster("")
	defer c.Stop()
	check(c.StartScheduler())
	repair := func(operations int) (writes int, seconds float64) {
		var installs []install
		for i := range operations {
			installs = append(installs, newInstall(fmt.Sprint("of-", operations, "-", i)))
			c.begin(installs[i])
		}
		for _, in := range installs {
			b.await(in.pod.Name+" is unschedulable", func() bool { return kube.Unschedulable(c.podOf(in)) })
		}
		earlier := len(c.requests(byBerth))
		berth := b.startBerth(c.Kubeconfig, nil)
		defer berth.Kill()
		seconds = timed(func() {
			for _, in := range installs {
				c.awaitBound(in)
			}
		})
		berth.await("it has told of every repair", func() bool {
			return int(berth.metric("berth_time_to_repair_seconds_count")) == operations && berth.metric("berth_queue_depth") == 0
		})
		berth.rest()
		writes = count(c.requests(byBerth)[earlier:], request.isWrite)
		berth.Kill()
		for _, in := range installs {
			c.end(in)
		}
		return writes, seconds
	}
	few, many := b.sized(20, 2), b.sized(200, 20)
	baseline, _ := repair(few)
	writes, seconds := repair(many)
	linear := bounded(1.1, "Writes for each of them, Events included", func(n float64) string { return text("%.2f", n) },
		float64(writes)/float64(many), float64(baseline)/float64(few), text("with %d at once", few))
	linear.counted = true
	return []row{
		// One that is not repaired stops the measure.
		{
			measure: text("%d blocked operations at once, rate cap lifted", many),
			figure:  "all repaired in " + duration(seconds),
			target:  "all repaired",
			verdict: met,
		},
		linear,
	}
}

// idle leaves one operation blocked, and counts for as long as some renewals of the Lease take.
func (b *bench) idle() []row {
	c := b.newCluster("")
	defer c.Stop()
	check(c.StartScheduler())
	c.begin(newOversizedInstall("addon"))
	berth := b.startBerth(c.Kubeconfig, nil, "--leader-elect", "--leader-elect-namespace", kb.Namespace)
	defer berth.Kill()
	on := func(resource string) func(request) bool {
		return func(r request) bool { return r.ObjectRef.Resource == resource }
	}
	var quiet []request
	berth.await("it has told of the operation and renewed its Lease", func() bool {
		requests := c.requests(byBerth)
		if told := slices.IndexFunc(requests, func(r request) bool { return on("events")(r) && r.isWrite() }); told >= 0 {
			quiet = requests[told+1:]
		}
		return count(quiet, on("leases")) >= b.sized(8, 2)
	})
	others := count(quiet, func(r request) bool { return r.Verb != "watch" && !on("leases")(r) })
	return []row{{
		measure: "API requests when idle, but for watches and the Lease", figure: text("%d", others),
		baseline: text("%d, for the Lease", count(quiet, on("leases"))), target: "0", verdict: judge(others == 0), counted: true,
	}}
}
