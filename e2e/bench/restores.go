package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// withRestores returns a source with stuck restores all over its namespaces, and a berth that has judged them.
// The repair is switched off, which berth finds only once it has proven it. So they stay blocked.
func (b *bench) withRestores(pods, restores int) (*source, *subject) {
	s := b.newSource(pods)
	s.add(zonalStorage()...)
	for i := range restores {
		s.add(stuckRestore(namespaceOf(i*podsPerNamespace%pods), i)...)
	}
	berth := s.serve(nil, "--disable=rewrite")
	berth.await("it has proven the repair of every restore", func() bool {
		return int(berth.metric(`berth_refusals_total{reason="RepairDisabled"}`)) == restores
	})
	return s, berth
}

func (b *bench) manyRestores() []row {
	pods, restores := b.sized(150_000, 4000), b.sized(200, 10)
	s, berth := b.withRestores(pods/10, restores/10)
	few := berth.cpuSeconds()
	berth.Kill()
	s.Close()

	s, berth = b.withRestores(pods, restores)
	many, nodes := berth.cpuSeconds(), s.fleet.nodes
	beside := s.timeRepairs(berth)
	berth.Kill()
	s.Close()

	s, berth = b.withRestores(pods, 0)
	alone := s.timeRepairs(berth)
	berth.Kill()
	s.Close()

	ninth := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)*9/10] }
	scaling := text("Processor time to sync %d nodes and their pods, and judge %d stuck restores", nodes, restores)
	return []row{
		bounded(12, scaling, duration, many, few, "a tenth of each"),
		bounded(2, text("An addon's repair while %d restores are blocked, median", restores), duration, median(beside), median(alone), "none"),
		compare("The same, 90th percentile", duration, ninth(beside), ninth(alone), "none"),
	}
}

// timeRepairs returns the seconds from each install's pod until its Binding. Meanwhile other pods are replaced all over
// the cluster, each of which is a reason to look at the restores of its namespace again.
func (s *source) timeRepairs(berth *subject) (seconds []float64) {
	const betweenReplacements, betweenInstalls = 20 * time.Millisecond, 130 * time.Millisecond
	ctx, stop := context.WithCancel(s.ctx)
	var churning sync.WaitGroup
	defer churning.Wait()
	defer stop()
	churning.Go(func() {
		for tick := time.Tick(betweenReplacements); ctx.Err() == nil; <-tick {
			s.replaceBystander()
			s.locked(func() { s.flush("pods") })
		}
	})
	for i := range s.sized(101, 1) {
		time.Sleep(betweenInstalls)
		in, began := newInstall(fmt.Sprint("addon-", i)), time.Now()
		s.begin(in)
		s.finish(berth, in)
		s.locked(func() { seconds = append(seconds, s.lastBinding.Sub(began).Seconds()) })
	}
	return seconds
}
