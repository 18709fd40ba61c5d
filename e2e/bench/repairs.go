package main

import (
	"fmt"
	"slices"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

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
