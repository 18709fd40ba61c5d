package main

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/berth/berth/e2e/internal/kb"
)

func realManager() (programs, crds string) {
	programs, crds = os.Getenv("KUBEBLOCKS_BIN"), os.Getenv("KUBEBLOCKS_CRDS")
	if (programs == "") != (crds == "") {
		check(errors.New("set both KUBEBLOCKS_BIN and KUBEBLOCKS_CRDS to compare with the real manager, or neither"))
	}
	return programs, crds
}

func waitingPods(shape podShape) func(*bench) []row {
	return func(b *bench) []row {
		programs, crds := realManager()
		c, f := b.newCluster(crds), newFleet(b.sized(10_000, 30))
		defer c.Stop()
		f.shape = shape
		growth := c.residentGrowth(f, programs)[1]
		growth.measure += ", each Pending, mounting a claim, " + string(shape)
		return []row{growth}
	}
}

// crowdedAPIServer takes the measures that need many pods on the real API server, since making them is slow.
func (b *bench) crowdedAPIServer() []row {
	programs, crds := realManager()
	c, f := b.newCluster(crds), newFleet(b.sized(10_000, 30))
	defer c.Stop()
	rows := c.residentGrowth(f, programs)

	var own, plain []float64
	for range b.sized(3, 1) {
		plain = append(plain, b.startPlainInformer(c.Kubeconfig).timeToSync())
		own = append(own, b.startBerth(c.Kubeconfig, nil).timeToSync())
	}
	sync := text("Time to first sync at %d pods, real API server", f.pods)
	rows = append(rows, bounded(1.2, sync, duration, median(own), median(plain), "plain informer"))
	return append(rows, c.reactionRows(5, text("%d pods", f.pods), b.sized(21, 1))...)
}

func (c *cluster) residentGrowth(f *fleet, programs string) []row {
	subjects := []*subject{c.startBerth(c.Kubeconfig, nil)}
	if programs != "" {
		subjects = append(subjects, c.startManager(programs))
	}
	resident := func() (sizes []float64) {
		for _, s := range subjects {
			s.rest()
			sizes = append(sizes, s.residentData())
		}
		return sizes
	}
	for _, s := range subjects {
		defer s.Kill()
	}
	// The garbage of starting up would hide growth. An idle Go program collects it after two minutes, and then gives it back.
	time.Sleep(time.Duration(c.sized(150, 0)) * time.Second)
	before := resident()
	c.fill(f)
	time.Sleep(time.Duration(c.sized(30, 0)) * time.Second)
	after := resident()

	const limit = 1.0 / 10
	measure := text("Resident growth while %d pods are created, 30 s after", f.pods)
	empty := row{measure: "Resident data in an empty cluster", figure: memory(before[0])}
	if programs == "" {
		return []row{
			empty,
			{
				measure:  measure,
				figure:   memory(after[0] - before[0]),
				baseline: "needs KUBEBLOCKS_BIN and KUBEBLOCKS_CRDS",
				target:   "≤ " + times(limit),
				verdict:  notRun,
			},
		}
	}
	return []row{
		compare(empty.measure, memory, before[0], before[1], "real manager"),
		bounded(limit, measure, memory, after[0]-before[0], after[1]-before[1], "real manager"),
	}
}

func (c *cluster) startManager(programs string) *subject {
	address := freeAddress()
	env := []string{"KUBECONFIG=" + c.Kubeconfig, "CM_NAMESPACE=" + kb.Namespace, "ENABLE_RBAC_MANAGER=false"}
	manager := c.start("manager", address, env, filepath.Join(programs, "manager"),
		"--health-probe-bind-address="+address, "--metrics-bind-address="+freeAddress())
	// It is ready before its informers have started.
	manager.await("it watches pods", func() bool {
		return count(c.requests("KubeBlocks "), func(r request) bool { return r.Verb == "watch" && r.ObjectRef.Resource == "pods" }) > 0
	})
	return manager
}
